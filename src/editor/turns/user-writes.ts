import * as vscode from "vscode";
import { statOf } from "../../platform/files";
import type { EditorServices } from "../editor-services";

/** Tells the hub what the user changes through this window, so that no agent's turn is credited with it. A save never waits. */
export function reportUserWrites({ hub, context }: EditorServices): void {
  const { workspace } = vscode;
  const report = (isDone: boolean, uris: readonly vscode.Uri[], modifiedAt?: number) => {
    const paths = uris.filter(({ scheme }) => scheme === "file").map(({ fsPath }) => fsPath);
    if (paths.length > 0) hub.request("userWrites", { paths, isDone, modifiedAt }).catch(() => {});
  };
  // A command that is still running may have changed the file, and the save must not hide that.
  const willSave = (uri: vscode.Uri) => report(false, [uri], statOf(uri.fsPath)?.mtimeMs);
  const bothNames = ({ files }: vscode.FileRenameEvent) => files.flatMap(({ oldUri, newUri }) => [oldUri, newUri]);
  context.subscriptions.push(
    workspace.onWillSaveTextDocument(({ document }) => willSave(document.uri)),
    workspace.onDidSaveTextDocument(({ uri }) => report(true, [uri])),
    workspace.onWillSaveNotebookDocument(({ notebook }) => willSave(notebook.uri)),
    workspace.onDidSaveNotebookDocument(({ uri }) => report(true, [uri])),
    workspace.onWillCreateFiles(({ files }) => report(false, files)),
    workspace.onDidCreateFiles(({ files }) => report(true, files)),
    workspace.onWillDeleteFiles(({ files }) => report(false, files)),
    workspace.onDidDeleteFiles(({ files }) => report(true, files)),
    workspace.onWillRenameFiles((event) => report(false, bothNames(event))),
    workspace.onDidRenameFiles((event) => report(true, bothNames(event))),
  );
}
