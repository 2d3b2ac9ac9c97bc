// What this window has open.

import * as vscode from "vscode";
import { HandbellError } from "../platform/errors";

/** Where a remark on a whole file stands. */
export const TOP_OF_FILE = new vscode.Range(0, 0, 0, 0);

/** The tabs that show a text, or a diff with the text on its right. */
export function textTabs(): { tab: vscode.Tab; uri: vscode.Uri }[] {
  const tabs = vscode.window.tabGroups.all.flatMap((group) => group.tabs);
  return tabs.flatMap((tab) => {
    if (tab.input instanceof vscode.TabInputTextDiff) return { tab, uri: tab.input.modified };
    return tab.input instanceof vscode.TabInputText ? { tab, uri: tab.input.uri } : [];
  });
}

export async function closeTabs(fits: (uri: vscode.Uri) => boolean, preserveFocus = false): Promise<void> {
  const tabs = textTabs().flatMap(({ tab, uri }) => (fits(uri) ? tab : []));
  if (tabs.length > 0) await vscode.window.tabGroups.close(tabs, preserveFocus);
}

export function editorWithSelection(): vscode.TextEditor {
  const editor = vscode.window.activeTextEditor;
  if (!editor || editor.selection.isEmpty) throw new HandbellError("usage", "Select some text first.");
  return editor;
}

export function watchFiles(pattern: vscode.GlobPattern, listener: (uri: vscode.Uri) => unknown): vscode.Disposable {
  const watcher = vscode.workspace.createFileSystemWatcher(pattern);
  const events = [watcher.onDidChange, watcher.onDidCreate, watcher.onDidDelete];
  return vscode.Disposable.from(watcher, ...events.map((event) => event(listener)));
}
