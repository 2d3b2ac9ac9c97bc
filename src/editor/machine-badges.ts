// A narrow view cuts off a row's caption, which names its machine, but never its badge.
import * as vscode from "vscode";
import type { EditorServices } from "./editor-services";

const SCHEME = "handbell-machine";

/** A row with this as its resource gets the badge. */
export function badgeUriOf(host: string): vscode.Uri {
  return vscode.Uri.from({ scheme: SCHEME, path: "/", query: host });
}

export function showMachineBadges({ context }: EditorServices): void {
  context.subscriptions.push(
    vscode.window.registerFileDecorationProvider({
      provideFileDecoration: ({ scheme, query: host }) =>
        scheme === SCHEME ? { badge: `@${host.charAt(host.lastIndexOf("@") + 1)}`, tooltip: `On ${host}` } : undefined,
    }),
  );
}
