import { buffer } from "node:stream/consumers";
import * as vscode from "vscode";
import { messageOf } from "../../platform/errors";
import { REMOTE_FILE_SCHEME } from "../../protocol/hosts/host";
import type { EditorServices } from "../editor-services";

const MAX_FILE_BYTES = 20 * 1024 * 1024;

/** Lets the editor open a host's files, read-only. An address has the host as its query, where its case is kept. */
export function showRemoteFiles({ hub, context }: EditorServices): void {
  const refuse = (uri: vscode.Uri) => {
    throw vscode.FileSystemError.NoPermissions(uri);
  };
  const look = async (uri: vscode.Uri) => {
    try {
      const { bridge } = hub.hosts.named(uri.query).connected;
      const size = await bridge.sizeOf(uri.path);
      if (size !== undefined) return { bridge, size };
    } catch (error) {
      throw vscode.FileSystemError.Unavailable(messageOf(error));
    }
    throw vscode.FileSystemError.FileNotFound(uri);
  };
  const provider: vscode.FileSystemProvider = {
    onDidChangeFile: new vscode.EventEmitter<vscode.FileChangeEvent[]>().event,
    watch: () => vscode.Disposable.from(),
    // With a new time, the editor reads it again whenever it is opened.
    stat: async (uri) => ({ type: vscode.FileType.File, size: (await look(uri)).size, ctime: 0, mtime: Date.now() }),
    async readFile(uri) {
      const { bridge, size } = await look(uri);
      if (size > MAX_FILE_BYTES)
        throw vscode.FileSystemError.Unavailable("It is larger than the 20 MB that Handbell fetches.");
      return buffer(bridge.piecesOf(uri.path, 0, size));
    },
    readDirectory: () => [],
    ...{ createDirectory: refuse, writeFile: refuse, delete: refuse, rename: refuse },
  };
  context.subscriptions.push(
    vscode.workspace.registerFileSystemProvider(REMOTE_FILE_SCHEME, provider, {
      isReadonly: true,
      isCaseSensitive: true,
    }),
  );
}
