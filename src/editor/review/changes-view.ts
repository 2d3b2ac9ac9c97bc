import { randomUUID } from "node:crypto";
import { basename } from "node:path";
import * as vscode from "vscode";
import { parseRecord } from "../../platform/json";
import { count, oneLine } from "../../platform/text";
import type { Changes, FileChange } from "../../protocol/requests/reading";
import { offer } from "../commands";
import type { DiffSubject, Diffs, EditorServices } from "../editor-services";

const SCHEME = "handbell-changes";
/** A multi-file diff asks for a file only when it scrolls into view, so the latest few are held whole. */
const HELD_DIFFS = 8;

/** A side's address says all that is needed to read it again, as after a reload. */
export interface Side extends Pick<FileChange, "path" | "part"> {
  subject: DiffSubject;
  /** Differs each time that the changes are shown, since the editor keeps a text that it has read. */
  key: string;
  name: "before" | "after";
}

/** Nothing unless the address is that of a side of one of these diffs. */
export function sideAt({ scheme, query }: vscode.Uri): Side | undefined {
  const side = scheme === SCHEME ? parseRecord(query) : undefined;
  return side?.subject ? (side as unknown as Side) : undefined;
}

/** Shows what a session or a worktree has changed in the editor's multi-file diff. Both sides are read-only. */
export class ChangesView implements Diffs, vscode.TextDocumentContentProvider {
  private readonly held = new Map<string, Promise<FileChange[]>>();

  constructor(private readonly services: Pick<EditorServices, "context" | "hub" | "documents">) {
    services.context.subscriptions.push(vscode.workspace.registerTextDocumentContentProvider(SCHEME, this));
  }

  async show(title: string, subject: DiffSubject): Promise<void> {
    const progress = { location: vscode.ProgressLocation.Window, title: "Reading the changes" };
    const changes = await vscode.window.withProgress(progress, () => this.read(subject));
    const { files, doubts, opaqueCalls, notes = [] } = changes;
    if (files.length > 0) {
      const key = randomUUID();
      this.hold(key, Promise.resolve(files));
      const rows = files.map((file) => {
        const side = (name: "before" | "after", path: string) =>
          file[name] === null
            ? undefined
            : uriOf(
                path,
                file.part,
                JSON.stringify({ subject, key, name, path: file.path, part: file.part } satisfies Side),
              );
        return [uriOf(file.path, file.part), side("before", file.movedFrom ?? file.path), side("after", file.path)];
      });
      await vscode.commands.executeCommand("vscode.changes", `Changes: ${oneLine(title, 40)}`, rows);
      await vscode.commands.executeCommand("workbench.action.keepEditor");
    }
    const doubted = [...new Set(doubts.map(({ path }) => path))];
    const remarks = [
      files.length === 0 &&
        doubts.length === 0 &&
        `"${oneLine(title, 60)}" ${"worktree" in subject ? "has no changes" : "left no edits of its own"}.`,
      opaqueCalls.total > 0 &&
        `The agent made ${count(opaqueCalls.total, "shell or MCP call")}, whose changes are not recorded and so are not shown.`,
      doubted.length > 0 &&
        (doubts.length === 1
          ? `${basename(doubted[0] ?? "")}: ${doubts[0]?.reason}`
          : `The changes shown for ${count(doubted.length, "file")} may be incomplete.`),
      notes.length > 1 ? `There are ${notes.length} notes on what its turns' checkpoints hold.` : notes[0],
    ].filter(Boolean);
    const details = () => this.services.documents.showText(`${title} (not attributed)`, reportOf(changes));
    const hasDetails = opaqueCalls.total + doubts.length > 0 || notes.length > 1;
    if (remarks.length > 0) void offer("info", remarks.join(" "), hasDetails ? { Details: details } : {});
  }

  async provideTextDocumentContent(uri: vscode.Uri): Promise<string> {
    const { subject, key = "", name = "after", path, part } = sideAt(uri) ?? {};
    const read = async () => (subject ? (await this.read(subject)).files : []);
    const files = await (this.held.get(key) ?? this.hold(key, read())).catch(() => void this.held.delete(key));
    const file = files?.find((one) => one.path === path && one.part === part);
    return file ? (file[name] ?? "") : "Run Show Changes again to see this.";
  }

  private read(subject: DiffSubject): Promise<Changes> {
    const { hub } = this.services;
    return "worktree" in subject
      ? hub.request("worktreeSides", { id: subject.worktree, against: subject.against })
      : hub.request("changes", subject);
  }

  private hold(key: string, files: Promise<FileChange[]>): Promise<FileChange[]> {
    this.held.set(key, files);
    for (const old of [...this.held.keys()].slice(0, -HELD_DIFFS)) this.held.delete(old);
    return files;
  }
}

function uriOf(path: string, part: number | undefined, query = ""): vscode.Uri {
  const name = part ? path.replace(/(\.\w+)?$/, ` (edit ${part})$1`) : path;
  return vscode.Uri.file(name).with({ scheme: SCHEME, query });
}

function reportOf({ doubts, notes = [], opaqueCalls: { total, first } }: Changes): string {
  const calls = [...first, ...(total > first.length ? [`and ${total - first.length} more`] : [])];
  const sections = doubts.map(({ path, reason }) => `${oneLine(path, 4096)}\n  ${reason}`);
  if (total > 0) sections.push(["These may have changed files, which no transcript records:", ...calls].join("\n  "));
  return `${[...notes, ...sections].join("\n\n")}\n`;
}
