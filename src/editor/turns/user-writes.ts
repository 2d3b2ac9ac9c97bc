import * as vscode from "vscode";
import type { EditorServices } from "../editor-services";

/** Tells the hub what the user changes through this window, so that no agent's turn is credited with it. A save never waits. */
export function reportUserWrites({ hub, context }: EditorServices): void {
  const { workspace } = vscode;
  const report = (isDone: boolean, uris: readonly vscode.Uri[]) => {
    const paths = uris.filter(({ scheme }) => scheme === "file").map(({ fsPath }) => fsPath);
    if (paths.length > 0) hub.request("userWrites", { paths, isDone }).catch(() => {});
  };
  const bothNames = ({ files }: vscode.FileRenameEvent) => files.flatMap(({ oldUri, newUri }) => [oldUri, newUri]);
  context.subscriptions.push(
    workspace.onWillSaveTextDocument(({ document }) => report(false, [document.uri])),
    workspace.onDidSaveTextDocument(({ uri }) => report(true, [uri])),
    workspace.onWillSaveNotebookDocument(({ notebook }) => report(false, [notebook.uri])),
    workspace.onDidSaveNotebookDocument(({ uri }) => report(true, [uri])),
    workspace.onWillCreateFiles(({ files }) => report(false, files)),
    workspace.onDidCreateFiles(({ files }) => report(true, files)),
    workspace.onWillDeleteFiles(({ files }) => report(false, files)),
    workspace.onDidDeleteFiles(({ files }) => report(true, files)),
    workspace.onWillRenameFiles((event) => report(false, bothNames(event))),
    workspace.onDidRenameFiles((event) => report(true, bothNames(event))),
  );
}
