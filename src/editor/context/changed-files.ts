import * as vscode from "vscode";
import type { HubClient } from "../../protocol/client";
import type { WriteActivity } from "../../protocol/context";
import { uriInWorkspace } from "../diagnostics";
import type { HubLink } from "../hub-link";

/** Badges the files that live agents have changed. */
export class ChangedFiles implements vscode.FileDecorationProvider {
  private readonly changes = new vscode.EventEmitter<undefined>();
  readonly onDidChangeFileDecorations = this.changes.event;
  private readonly registration = vscode.window.registerFileDecorationProvider(this);
  private writers = new Map<string | undefined, string[]>();
  private shown = "[]";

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

  dispose(): void {
    this.registration.dispose();
    this.changes.dispose();
  }
}

/** Keeps the hub told of this window's files with unsaved changes. */
export function reportUnsavedFiles(hub: HubLink): vscode.Disposable {
  let reported = "";
  const unsaved = () =>
    [...vscode.workspace.textDocuments, ...vscode.workspace.notebookDocuments]
      .filter(({ isDirty, isClosed, uri }) => isDirty && !isClosed && uri.scheme === "file")
      .map(({ uri }) => uri.fsPath);
  const report = (client: Pick<HubClient, "request">) => {
    const paths = unsaved();
    reported = paths.join("\0");
    return client.request("unsavedFiles", { paths });
  };
  const reportChange = () => unsaved().join("\0") !== reported && report(hub).catch(() => {});
  hub.onConnect(report);
  const { workspace, window } = vscode;
  return vscode.Disposable.from(
    ...[
      workspace.onDidChangeTextDocument,
      workspace.onDidSaveTextDocument,
      workspace.onDidCloseTextDocument,
      window.tabGroups.onDidChangeTabs,
    ].map((event) => event(reportChange)),
  );
}
