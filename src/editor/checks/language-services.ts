import * as vscode from "vscode";
import { statOf } from "../../platform/files";
import { fieldsOf, listOf } from "../../platform/json";
import { poll } from "../../platform/scheduling";
import { isEchoOfOwnDiagnostics, SOURCE } from "../diagnostics";

const RELOAD_MS = 5000;
const REPORT_MS = 8000;
/** A service may report one kind of problem after another. */
const QUIET_MS = 500;
const MAX_REMEMBERED_FILES = 5000;
const OF_TYPESCRIPT = /^(type|java)script(react)?$/;
const PROSE = ["plaintext", "markdown", "log", "ignore"];
const PICTURE_OR_TABLE = /\.(svg|csv|tsv)$/i;

export interface Reported {
  line: number;
  message: string;
  level: "error" | "warning";
}

/** Why a file could not be looked at. */
export type Blindness = string;

/** What the editor's language services say of files, which need not be open. It shows no editor, and takes no focus. */
export class LanguageServices {
  private readonly reportedAt = new Map<string, number>();

  constructor({ subscriptions }: vscode.ExtensionContext) {
    subscriptions.push(
      vscode.languages.onDidChangeDiagnostics(({ uris }) => {
        if (this.reportedAt.size > MAX_REMEMBERED_FILES) this.reportedAt.clear();
        for (const uri of uris) if (!isEchoOfOwnDiagnostics(uri)) this.reportedAt.set(uri.toString(), Date.now());
      }),
    );
  }

  /** All are loaded before any is asked about, since one may import another. */
  async lookAt(uris: vscode.Uri[]): Promise<(Reported[] | Blindness)[]> {
    const documents = await Promise.all(uris.map(loadAsOnDisk));
    return Promise.all(documents.map((one) => (typeof one === "object" ? this.problemsIn(one) : (one ?? []))));
  }

  private async problemsIn({ uri, languageId }: vscode.TextDocument): Promise<Reported[] | Blindness> {
    if (PROSE.includes(languageId) || PICTURE_OR_TABLE.test(uri.path)) return known(uri);
    const ofTypeScript = OF_TYPESCRIPT.test(languageId) ? await askTypeScript(uri) : undefined;
    const changedAt = statOf(uri.fsPath)?.mtimeMs ?? 0;
    const hasReported = () => (this.reportedAt.get(uri.toString()) ?? 0) > changedAt;
    if (ofTypeScript) return [...ofTypeScript, ...(hasReported() ? known(uri, "ts") : [])];
    const isSettled = () => hasReported() && Date.now() - (this.reportedAt.get(uri.toString()) ?? 0) > QUIET_MS;
    await poll(async () => isSettled() || undefined, REPORT_MS);
    return hasReported() ? known(uri) : "No language service has reported on it.";
  }
}

/** Those that are in the Problems panel now, less Handbell's own. */
export function known(uri: vscode.Uri, exceptSource?: string): Reported[] {
  const { Error: error, Warning: warning } = vscode.DiagnosticSeverity;
  return vscode.languages
    .getDiagnostics(uri)
    .filter(({ severity, source = "" }) => severity <= warning && source !== SOURCE && source !== exceptSource)
    .map(({ range, message, severity }) => ({
      line: range.start.line + 1,
      message,
      level: severity === error ? "error" : "warning",
    }));
}

/** Nothing for a file that is not text. */
async function loadAsOnDisk(uri: vscode.Uri): Promise<vscode.TextDocument | Blindness | undefined> {
  const document = await vscode.workspace.openTextDocument(uri).then(undefined, () => undefined);
  if (!document) return undefined;
  if (document.isDirty) return "It has unsaved changes in the editor.";
  const lines = (text: string) => text.replace(/\r\n?/g, "\n");
  // The editor reads a file again only once its watcher has told it of the change.
  const isCurrent = async () => {
    const onDisk = await vscode.workspace.decode(await vscode.workspace.fs.readFile(uri), {
      encoding: document.encoding,
    });
    return lines(onDisk) === lines(document.getText()) || undefined;
  };
  return (await poll(isCurrent, RELOAD_MS).catch(() => false)) ? document : "The editor has not read its new text.";
}

/** It reports by itself only on files in tabs, but answers for any that is loaded. Nothing if it is not there. */
async function askTypeScript(file: vscode.Uri): Promise<Reported[] | undefined> {
  const reported: Reported[] = [];
  try {
    await vscode.extensions.getExtension("vscode.typescript-language-features")?.activate();
    for (const kind of ["syntacticDiagnosticsSync", "semanticDiagnosticsSync"]) {
      const { body } = fieldsOf(await vscode.commands.executeCommand("typescript.tsserverRequest", kind, { file }));
      if (!Array.isArray(body)) return undefined;
      for (const { start, text, category, reportsUnnecessary } of listOf(body)) {
        // As the editor itself shows unused code.
        const level = category === "error" && !reportsUnnecessary ? "error" : "warning";
        reported.push({ line: Number(fieldsOf(start).line), message: String(text), level });
      }
    }
    return reported;
  } catch {
    return undefined;
  }
}
