import { randomUUID } from "node:crypto";
import { basename } from "node:path";
import * as vscode from "vscode";
import { count, oneLine } from "../../platform/text";
import type { Changes, FileChange } from "../../protocol/requests/reading";
import { offer } from "../commands";
import type { EditorServices } from "../editor-services";

const SCHEME = "handbell-changes";
/** A multi-file diff asks for a file only when it scrolls into view, so the latest few are held whole. */
const HELD_DIFFS = 8;

/** Shows what a session changed in the editor's multi-file diff. Both sides are read-only. */
export class ChangesView implements vscode.TextDocumentContentProvider {
  private readonly held = new Map<string, FileChange[]>();

  constructor(private readonly services: EditorServices) {
    services.context.subscriptions.push(vscode.workspace.registerTextDocumentContentProvider(SCHEME, this));
  }

  async show(title: string, changes: Changes): Promise<void> {
    const { files, doubts, opaqueCalls } = changes;
    if (files.length > 0) {
      const key = randomUUID();
      this.held.set(key, files);
      for (const old of [...this.held.keys()].slice(0, -HELD_DIFFS)) this.held.delete(old);
      const rows = files.map((file, index) => {
        const side = (name: "before" | "after", path: string) =>
          file[name] === null ? undefined : uriOf(path, file.part, `${key} ${index} ${name}`);
        return [uriOf(file.path, file.part), side("before", file.movedFrom ?? file.path), side("after", file.path)];
      });
      await vscode.commands.executeCommand("vscode.changes", `Changes: ${oneLine(title, 40)}`, rows);
      await vscode.commands.executeCommand("workbench.action.keepEditor");
    }
    const doubted = [...new Set(doubts.map(({ path }) => path))];
    const remarks = [
      files.length === 0 && doubts.length === 0 && `"${oneLine(title, 60)}" left no edits of its own.`,
      opaqueCalls.total > 0 &&
        `The agent made ${count(opaqueCalls.total, "shell or MCP call")}, whose changes are not recorded and so are not shown.`,
      doubted.length > 0 &&
        (doubts.length === 1
          ? `${basename(doubted[0] ?? "")}: ${doubts[0]?.reason}`
          : `The changes shown for ${count(doubted.length, "file")} may be incomplete.`),
    ].filter(Boolean);
    const details = () => this.services.documents.showText(`${title} (not attributed)`, reportOf(changes));
    const hasDetails = opaqueCalls.total + doubts.length > 0;
    if (remarks.length > 0) void offer("info", remarks.join(" "), hasDetails ? { Details: details } : {});
  }

  provideTextDocumentContent({ query }: vscode.Uri): string {
    const [key = "", index, side] = query.split(" ");
    const file = this.held.get(key)?.[Number(index)];
    return (side === "before" ? file?.before : file?.after) ?? "Run Show Changes again to see this.";
  }
}

function uriOf(path: string, part: number | undefined, query = ""): vscode.Uri {
  const name = part ? path.replace(/(\.\w+)?$/, ` (edit ${part})$1`) : path;
  return vscode.Uri.file(name).with({ scheme: SCHEME, query });
}

function reportOf({ doubts, opaqueCalls: { total, first } }: Changes): string {
  const calls = [...first, ...(total > first.length ? [`and ${total - first.length} more`] : [])];
  const sections = doubts.map(({ path, reason }) => `${oneLine(path, 4096)}\n  ${reason}`);
  if (total > 0) sections.push(["These may have changed files, which no transcript records:", ...calls].join("\n  "));
  return `${sections.join("\n\n")}\n`;
}
