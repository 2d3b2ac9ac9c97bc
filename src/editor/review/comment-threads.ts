import * as vscode from "vscode";
import { type Comment, MAX_QUOTE_CHARACTERS } from "../../protocol/review/comment";
import type { EditorServices } from "../editor-services";
import { type Side, sideAt } from "./changes-view";
import { lineOfQuote } from "./quoted-lines";

/** What VS Code hands to the commands in a comment's menus. Its body is plain text, so a model's words stay text. */
export interface ShownComment extends vscode.Comment {
  stored: Comment;
  thread: vscode.CommentThread;
}

/** Whose work a side shows. Nothing for the left of two worktrees, which is not this one's past. */
export function workOf({ subject, name }: Side): { id: string; agent?: string } | undefined {
  if ("worktree" in subject) return subject.against && name === "before" ? undefined : { id: subject.worktree };
  return subject.task ? { id: subject.task } : { id: subject.id, agent: subject.agent };
}

/** Shows the hub's unsent comments in the diffs that are open. Each is a thread of its own. */
export class CommentThreads {
  readonly refresh: () => Promise<void>;
  private controller: vscode.CommentController | undefined;
  /** By the document's address and the comment's id. */
  private shown = new Map<string, ShownComment>();

  constructor(private readonly services: EditorServices) {
    this.refresh = services.hub.follow("comments", () => this.load());
    const refreshIfOurs = ({ uri }: vscode.TextDocument) => sideAt(uri) && this.refresh();
    const { onDidOpenTextDocument, onDidCloseTextDocument } = vscode.workspace;
    services.context.subscriptions.push(onDidOpenTextDocument(refreshIfOurs), onDidCloseTextDocument(refreshIfOurs));
  }

  /** What a new comment in this thread is about. */
  async placeOf({ uri, range }: vscode.CommentThread) {
    const side = sideAt(uri);
    const work = side && workOf(side);
    if (!work) return undefined;
    const [first, last] = [range?.start.line ?? 0, range?.end.line ?? 0];
    const document = await vscode.workspace.openTextDocument(uri);
    const quote = document.getText(document.lineAt(first).range.union(document.lineAt(last).range));
    const place = { path: side.path, side: side.name, line: first + 1, endLine: last + 1 };
    return { ...work, ...place, quote: quote.replaceAll("\r\n", "\n").slice(0, MAX_QUOTE_CHARACTERS).toWellFormed() };
  }

  /** One that is open in its box, and so may differ from what would be sent. */
  editedAmong(comments: Comment[]): Comment | undefined {
    const edited = [...this.shown.values()].filter(({ mode }) => mode === vscode.CommentMode.Editing);
    return comments.find(({ id }) => edited.some(({ stored }) => stored.id === id));
  }

  setEditing(comment: ShownComment, isEditing: boolean): void {
    comment.mode = isEditing ? vscode.CommentMode.Editing : vscode.CommentMode.Preview;
    comment.body = comment.stored.text;
    comment.thread.comments = [comment];
  }

  private async load(): Promise<void> {
    const sides = vscode.workspace.textDocuments.flatMap((document) => {
      const side = sideAt(document.uri);
      const work = side && workOf(side);
      return work ? { document, side, work } : [];
    });
    const shown = new Map<string, ShownComment>();
    if (sides.length > 0) this.controller ??= this.createController();
    for (const [id, its] of Map.groupBy(sides, ({ work }) => work.id)) {
      const { comments } = await this.services.hub
        .request("comments", { ...its[0]?.work, id })
        .catch(() => ({ comments: [] }));
      const bySide = Map.groupBy(comments, ({ side, path }) => `${side} ${path}`);
      for (const { document, side } of its)
        for (const stored of bySide.get(`${side.name} ${side.path}`) ?? []) {
          const key = `${document.uri} ${stored.id}`;
          const comment = this.shown.get(key) ?? this.create(document, stored);
          if (comment) shown.set(key, updated(comment, stored));
        }
    }
    for (const [key, { thread }] of this.shown) if (!shown.has(key)) thread.dispose();
    this.shown = shown;
  }

  private create(document: vscode.TextDocument, stored: Comment): ShownComment | undefined {
    const first = lineOfQuote(document.getText().split(/\r?\n/), stored);
    const range = document.validateRange(new vscode.Range(first, 0, first + stored.endLine - stored.line, 0));
    const thread = this.controller?.createCommentThread(document.uri, range, []);
    if (!thread) return undefined;
    thread.canReply = false;
    thread.collapsibleState = vscode.CommentThreadCollapsibleState.Expanded;
    return { stored, thread, body: "", mode: vscode.CommentMode.Preview, author: { name: stored.reviewer ?? "You" } };
  }

  private createController(): vscode.CommentController {
    const controller = vscode.comments.createCommentController("handbell", "Handbell");
    controller.options = { prompt: "Comment for the agent", placeHolder: "What should the agent change here?" };
    controller.commentingRangeProvider = {
      provideCommentingRanges: ({ uri, lineCount }) => {
        const side = sideAt(uri);
        return side && workOf(side) ? [new vscode.Range(0, 0, lineCount - 1, 0)] : [];
      },
    };
    this.services.context.subscriptions.push(controller);
    return controller;
  }
}

/** A redraw would take away what the user is typing, so there is none without a change. */
function updated(comment: ShownComment, stored: Comment): ShownComment {
  const { thread, stored: earlier } = comment;
  comment.stored = stored;
  if (thread.comments.length > 0 && earlier.text === stored.text && earlier.isUndecided === stored.isUndecided)
    return comment;
  comment.body = stored.text;
  comment.contextValue = stored.isUndecided ? "undecided" : "kept";
  thread.label = stored.isUndecided ? "A reviewer's finding: keep or drop it" : "Not sent yet";
  thread.comments = [comment];
  return comment;
}
