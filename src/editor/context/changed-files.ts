import * as vscode from "vscode";
import type { HubClient } from "../../protocol/client";
import type { WriteActivity } from "../../protocol/context";
import { uriInWorkspace } from "../diagnostics";
import type { EditorServices } from "../editor-services";

/** Badges the files that live agents have changed. */
export class ChangedFiles implements vscode.FileDecorationProvider {
  private readonly changes = new vscode.EventEmitter<undefined>();
  readonly onDidChangeFileDecorations = this.changes.event;
  private writers = new Map<string | undefined, string[]>();
  private shown = "[]";

  constructor({ context }: EditorServices) {
    context.subscriptions.push(this.changes, vscode.window.registerFileDecorationProvider(this));
  }

  show({ changed }: WriteActivity): void {
    if (JSON.stringify(changed) === this.shown) return;
    this.shown = JSON.stringify(changed);
    this.writers = new Map(changed.map(({ path, writers }) => [uriInWorkspace(path)?.toString(), writers]));
    this.changes.fire(undefined);
  }

  provideFileDecoration(uri: vscode.Uri): vscode.FileDecoration | undefined {
    const writers = this.writers.get(uri.toString());
    return writers && { badge: writers.length > 1 ? "✎✎" : "✎", tooltip: `Changed by ${writers.join(" and ")}` };
  }
}

export function unsavedUris(): vscode.Uri[] {
  return [...vscode.workspace.textDocuments, ...vscode.workspace.notebookDocuments]
    .filter(({ isDirty, isClosed, uri }) => isDirty && !isClosed && uri.scheme === "file")
    .map(({ uri }) => uri);
}

/** Keeps the hub told of this window's files with unsaved changes. */
export function reportUnsavedFiles({ hub, context }: EditorServices): void {
  let reported = "";
  const unsaved = () => unsavedUris().map(({ fsPath }) => fsPath);
  const report = (client: Pick<HubClient, "request">) => {
    const paths = unsaved();
    reported = paths.join("\0");
    return client.request("unsavedFiles", { paths });
  };
  const reportChange = () => unsaved().join("\0") !== reported && report(hub).catch(() => {});
  hub.onConnect(report);
  context.subscriptions.push(
    vscode.workspace.onDidChangeTextDocument(reportChange),
    vscode.workspace.onDidSaveTextDocument(reportChange),
    vscode.workspace.onDidCloseTextDocument(reportChange),
    vscode.window.tabGroups.onDidChangeTabs(reportChange),
  );
}
