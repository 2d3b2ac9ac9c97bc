import * as vscode from "vscode";
import { realPath, statOf } from "../../platform/files";
import type { ContextEntry, UpcomingWrite, WriteActivity } from "../../protocol/context";
import { diagnosticOfProblem, noteOwnDiagnostics, SOURCE, uriInWorkspace } from "../diagnostics";
import type { EditorServices } from "../editor-services";
import { TOP_OF_FILE, textTabs } from "../workspace";
import type { FileContexts } from "./file-contexts";

const MAX_MESSAGE_CHARACTERS = 1000;
const MAX_DIAGNOSTICS_OF_A_FILE = 200;

/** Where a rule is written: as the user reads it, and as a link to its line. */
export function placeOfRule({ source, line }: { source: string; line: number }): { value: string; target: vscode.Uri } {
  const file = uriInWorkspace(source) ?? vscode.Uri.file(source);
  return { value: `${vscode.workspace.asRelativePath(file)}:${line}`, target: file.with({ fragment: `L${line}` }) };
}

/** Shows the rules of each open file and of each file that an agent is about to write, and collisions. */
export class RuleDiagnostics implements vscode.CodeActionProvider {
  private readonly collection = vscode.languages.createDiagnosticCollection("handbell.rules");
  private readonly update: () => Promise<void>;
  private activity: Pick<WriteActivity, "upcoming" | "collisions"> = { upcoming: [], collisions: [] };
  /** Each file's diagnostics as last set, in JSON. */
  private readonly published = new Map<string, string>();

  constructor(
    { hub, context }: EditorServices,
    private readonly contexts: FileContexts,
  ) {
    this.update = hub.follow(undefined, () => this.publish());
    context.subscriptions.push(
      this.collection,
      contexts.onDidChange(this.update),
      vscode.window.tabGroups.onDidChangeTabs(
        ({ opened, closed }) => opened.length + closed.length > 0 && this.update(),
      ),
      vscode.languages.registerCodeActionsProvider({ scheme: "file" }, this, {
        providedCodeActionKinds: [vscode.CodeActionKind.QuickFix],
      }),
    );
  }

  show(activity: WriteActivity): Promise<void> {
    this.activity = activity;
    return this.update();
  }

  provideCodeActions(_: unknown, __: unknown, { diagnostics }: vscode.CodeActionContext): vscode.CodeAction[] {
    return diagnostics.flatMap((diagnostic) => {
      const { source, code } = diagnostic;
      if (source !== SOURCE || typeof code !== "object") return [];
      const title = `Open the rule in ${code.value}`;
      const command = { title, command: "vscode.open", arguments: [code.target] };
      return { title, command, kind: vscode.CodeActionKind.QuickFix, diagnostics: [diagnostic] };
    });
  }

  private async publish(): Promise<void> {
    const { upcoming, collisions } = this.activity;
    const shown = new Map<string, vscode.Diagnostic[]>();
    const add = (uri: vscode.Uri | undefined, diagnostics: vscode.Diagnostic[]) =>
      uri && shown.set(uri.toString(), [...(shown.get(uri.toString()) ?? []), ...diagnostics]);

    for (const { path, message } of collisions) {
      const warning = new vscode.Diagnostic(TOP_OF_FILE, message, vscode.DiagnosticSeverity.Warning);
      add(uriInWorkspace(path), [Object.assign(warning, { source: SOURCE })]);
    }
    for (const write of upcoming) {
      const uri = uriInWorkspace(write.path);
      for (const entry of uri ? write.context : []) {
        if (statOf(write.path)) add(uri, [diagnosticOfRule(entry, `${write.writer} is about to write this file.`)]);
        else add(placeOfRule(entry).target.with({ fragment: "" }), [diagnosticOfCreation(entry, write)]);
      }
    }
    for (const uri of openFiles()) {
      const { context, problems } = await this.contexts.of(uri);
      const announced = upcoming.filter(({ path }) => path === realPath(uri.fsPath)).flatMap((write) => write.context);
      const isAnnounced = ({ source, line }: ContextEntry) =>
        announced.some((one) => one.source === source && one.line === line);
      const rules = context
        .slice(0, MAX_DIAGNOSTICS_OF_A_FILE)
        .filter((entry) => !entry.general && !isAnnounced(entry));
      add(uri, [
        ...problems.slice(0, MAX_DIAGNOSTICS_OF_A_FILE).map(diagnosticOfProblem),
        ...rules.map((entry) => diagnosticOfRule(entry)),
      ]);
    }
    this.setChanged(shown);
  }

  /** Setting a file's diagnostics, even to the same, rebuilds its rows in Problems under the user's hand. */
  private setChanged(shown: Map<string, vscode.Diagnostic[]>): void {
    for (const key of this.published.keys()) {
      if (shown.has(key)) continue;
      this.published.delete(key);
      noteOwnDiagnostics(vscode.Uri.parse(key));
      this.collection.delete(vscode.Uri.parse(key));
    }
    for (const [key, diagnostics] of shown) {
      const json = JSON.stringify(diagnostics);
      if (this.published.get(key) === json) continue;
      this.published.set(key, json);
      noteOwnDiagnostics(vscode.Uri.parse(key));
      this.collection.set(vscode.Uri.parse(key), diagnostics);
    }
  }
}

/** Those in tabs, each once: other extensions open documents that the user never sees. */
function openFiles(): Iterable<vscode.Uri> {
  const files = textTabs().filter(({ uri }) => uri.scheme === "file");
  return new Map(files.map(({ uri }) => [uri.toString(), uri])).values();
}

/** A problem opens its file, so that of a file which is not there yet stands at the rule. */
function diagnosticOfCreation(entry: ContextEntry, { writer, path }: UpcomingWrite): vscode.Diagnostic {
  const name = vscode.workspace.asRelativePath(uriInWorkspace(path) ?? path);
  const line = Math.max(0, entry.line - 1);
  const range = new vscode.Range(line, 0, line, 0);
  return Object.assign(diagnosticOfRule(entry, `${writer} is about to create ${name}.`), { range });
}

function diagnosticOfRule(entry: ContextEntry, news?: string): vscode.Diagnostic {
  const whole = `${entry.kind === "decision" ? "Decision: " : ""}${entry.content.trim()}`;
  const text = whole.length > MAX_MESSAGE_CHARACTERS ? `${whole.slice(0, MAX_MESSAGE_CHARACTERS)}…` : whole;
  const message = news ? `${text}\n${news}` : text;
  const diagnostic = new vscode.Diagnostic(TOP_OF_FILE, message, vscode.DiagnosticSeverity.Information);
  return Object.assign(diagnostic, { source: SOURCE, code: placeOfRule(entry) });
}
