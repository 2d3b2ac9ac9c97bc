import { basename, dirname } from "node:path";
import * as vscode from "vscode";
import { isInside, realPath } from "../platform/files";
import type { ContextEntry, HeldWrite, Problem } from "../protocol/context";
import { type HubLink, workspaceFolders } from "./hub-link";

const RULE_FILES = "**/AGENTS.{yaml,yml}";
const TOP = new vscode.Range(0, 0, 0, 0);

export function diagnosticOfProblem({ line, message, severity }: Problem): vscode.Diagnostic {
  const range = new vscode.Range(Math.max(0, line - 1), 0, Math.max(0, line - 1), Number.MAX_SAFE_INTEGER);
  const level = severity === "error" ? vscode.DiagnosticSeverity.Error : vscode.DiagnosticSeverity.Warning;
  return Object.assign(new vscode.Diagnostic(range, message, level), { source: "Handbell" });
}

/** The hub speaks of real paths, while the editor knows a file by the path through which the workspace was opened. */
export function uriInWorkspace(path: string): vscode.Uri | undefined {
  const folder = workspaceFolders().find((candidate) => isInside(realPath(candidate), path));
  return folder ? vscode.Uri.file(folder + path.slice(realPath(folder).length)) : undefined;
}

/** Shows the rules of each open file, and of each file that an agent is about to write. */
export class RuleDiagnostics {
  private readonly collection = vscode.languages.createDiagnosticCollection("handbell.rules");
  private readonly listeners: vscode.Disposable;
  /** By URI. An entry is dropped when rule files change. */
  private readonly ofOpenFiles = new Map<string, vscode.Diagnostic[]>();

  constructor(private readonly hub: HubLink) {
    const update = hub.follow("heldWrites", () => this.update());
    const reread = () => {
      this.ofOpenFiles.clear();
      return update();
    };
    const watcher = vscode.workspace.createFileSystemWatcher(RULE_FILES);
    this.listeners = vscode.Disposable.from(
      ...[
        this.collection,
        watcher,
        watcher.onDidChange(reread),
        watcher.onDidCreate(reread),
        watcher.onDidDelete(reread),
      ],
      vscode.window.tabGroups.onDidChangeTabs(({ opened, closed }) => opened.length + closed.length > 0 && update()),
      vscode.workspace.onDidSaveTextDocument(({ uri }) => basename(uri.fsPath).startsWith("AGENTS.") && reread()),
    );
  }

  dispose(): void {
    this.listeners.dispose();
  }

  private async update(): Promise<void> {
    const shown = new Map<string, vscode.Diagnostic[]>();
    for (const uri of openFiles()) {
      const key = uri.toString();
      shown.set(key, this.ofOpenFiles.get(key) ?? (await this.diagnosticsOf(uri)));
    }
    for (const key of this.ofOpenFiles.keys()) if (!shown.has(key)) this.ofOpenFiles.delete(key);
    for (const [key, diagnostics] of shown) this.ofOpenFiles.set(key, diagnostics);

    const held = Map.groupBy(await this.hub.request("heldWrites", {}), ({ path }) => uriInWorkspace(path)?.toString());
    for (const [key, writes] of held) {
      if (!key) continue;
      const given = writes.flatMap((write) => write.context.map((entry) => diagnosticOfRule(entry, write)));
      const isGiven = ({ code }: vscode.Diagnostic) =>
        given.some((other) => JSON.stringify(other.code) === JSON.stringify(code));
      shown.set(key, [...given, ...(shown.get(key) ?? []).filter((diagnostic) => !isGiven(diagnostic))]);
    }
    this.collection.forEach((uri) => void (shown.has(uri.toString()) || this.collection.delete(uri)));
    for (const [key, diagnostics] of shown) this.collection.set(vscode.Uri.parse(key), diagnostics);
  }

  private async diagnosticsOf(uri: vscode.Uri): Promise<vscode.Diagnostic[]> {
    const folder = vscode.workspace.getWorkspaceFolder(uri)?.uri.fsPath ?? dirname(uri.fsPath);
    const { context, problems } = await this.hub.request("context", { path: uri.fsPath, folder });
    return [...problems.map(diagnosticOfProblem), ...context.map((entry) => diagnosticOfRule(entry))];
  }
}

/** Those in tabs: other extensions open documents that the user never sees. */
function openFiles(): vscode.Uri[] {
  const inputs = vscode.window.tabGroups.all.flatMap(({ tabs }) => tabs.map(({ input }) => input));
  const uris = inputs.flatMap((input) =>
    input instanceof vscode.TabInputText ? input.uri : input instanceof vscode.TabInputTextDiff ? input.modified : [],
  );
  return uris.filter(({ scheme }) => scheme === "file");
}

function diagnosticOfRule({ content, source, line, kind }: ContextEntry, held?: HeldWrite): vscode.Diagnostic {
  const text = kind === "decision" ? `Decision: ${content.trim()}` : content.trim();
  const diagnostic = new vscode.Diagnostic(
    TOP,
    held ? `${text}\nGiven to ${held.writer} before it writes here.` : text,
    vscode.DiagnosticSeverity.Information,
  );
  const file = uriInWorkspace(source) ?? vscode.Uri.file(source);
  diagnostic.source = "Handbell";
  diagnostic.code = {
    value: `${vscode.workspace.asRelativePath(file)}:${line}`,
    target: file.with({ fragment: `L${line}` }),
  };
  return diagnostic;
}
