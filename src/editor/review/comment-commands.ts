import { relative } from "node:path";
import * as vscode from "vscode";
import { HandbellError } from "../../platform/errors";
import { count, oneLine } from "../../platform/text";
import { type CommentBatch, placeOf } from "../../protocol/review/comment";
import { CommandRun } from "../command-run";
import { askInDialog, type CommandTable, chosen, offer, running } from "../commands";
import type { EditorServices } from "../editor-services";
import { workspaceFolders } from "../hub-link";
import { nothingToChoose, pick } from "../pickers";
import { withoutIcons } from "../plain-text";
import { sideAt } from "./changes-view";
import { CommentThreads, type ShownComment, workOf } from "./comment-threads";

const NO_COMMENTS = "No comment waits to be sent. To write one, show some changes and click the + beside a line.";

/** Writing comments in a diff, and sending them. The status bar says how many wait. */
export function commentCommands(services: EditorServices): CommandTable {
  const { hub, context } = services;
  const threads = new CommentThreads(services);
  const batchesHere = () =>
    hub.request("commentBatches", workspaceFolders().length > 0 ? { folders: workspaceFolders() } : {});

  const added = new WeakSet<vscode.CommentThread>();

  let item: vscode.StatusBarItem | undefined;
  hub.follow("comments", async () => {
    const waiting = (await batchesHere()).flatMap(({ comments }) => comments).length;
    if (waiting === 0) return item?.hide();
    if (!item) {
      item = vscode.window.createStatusBarItem("handbell.comments", vscode.StatusBarAlignment.Left);
      context.subscriptions.push(
        Object.assign(item, { name: "Handbell's unsent comments", command: "handbell.showComments" }),
      );
    }
    item.text = `$(comment-discussion) ${count(waiting, "unsent comment")}`;
    item.show();
  });

  /** A thread's button passes the thread. */
  const batchFor = async (given?: { uri?: vscode.Uri; id?: string; agent?: string }): Promise<CommentBatch> => {
    const side = given?.uri && sideAt(given.uri);
    const work = side ? workOf(side) : given?.id && { id: given.id, agent: given.agent };
    if (work) return hub.request("comments", work);
    const batches = await batchesHere();
    const [only, other] = batches;
    if (!only) throw nothingToChoose(NO_COMMENTS);
    const choices = batches.map((value) => ({
      value,
      label: value.title,
      description: count(value.comments.length, "comment"),
    }));
    return other ? pick("Whose comments?", choices) : only;
  };

  /** Also those on files that the diff does not show. */
  const decideOnFindings = async ({ folder, comments }: CommentBatch) => {
    const undecided = comments.filter(({ isUndecided }) => isUndecided);
    if (undecided.length === 0) return;
    const items = undecided.map((comment) => ({
      id: comment.id,
      label: withoutIcons(placeOf(comment, relative(folder, comment.path))),
      detail: withoutIcons(oneLine(comment.text, 400)),
      picked: true,
    }));
    const options = { placeHolder: "Tick the findings to send. The others are dropped", canPickMany: true } as const;
    const ids = (await chosen(vscode.window.showQuickPick(items, options))).map(({ id }) => id);
    await hub.request("keepComments", { ids });
    await hub.request("dropComments", { ids: undecided.map(({ id }) => id).filter((id) => !ids.includes(id)) });
    if (ids.length === 0 && undecided.length === comments.length) throw new vscode.CancellationError();
  };

  return {
    addComment: async ({ thread, text }: vscode.CommentReply) => {
      // The second click of a double click.
      if (added.has(thread)) return;
      added.add(thread);
      CommandRun.current?.noteGiven(text);
      try {
        const place = await threads.placeOf(thread);
        if (!place) throw new HandbellError("usage", "Comments go on the changes of an agent. Show those first.");
        await hub.request("addComment", { ...place, text: requireWords(text) });
      } catch (error) {
        added.delete(thread);
        throw error;
      }
      await threads.refresh();
      thread.dispose();
    },
    editComment: (comment: ShownComment) => threads.setEditing(comment, true),
    cancelComment: (comment: ShownComment) => threads.setEditing(comment, false),
    saveComment: async (comment: ShownComment) => {
      const text = typeof comment.body === "string" ? comment.body : comment.body.value;
      requireWords(text);
      CommandRun.current?.noteGiven(text);
      await hub.request("editComment", { id: comment.stored.id, text });
      await threads.refresh();
      threads.setEditing(comment, false);
    },
    keepComment: ({ stored }: ShownComment) => hub.request("keepComments", { ids: [stored.id] }),
    dropComment: async ({ stored }: ShownComment) => {
      await hub.request("dropComments", { ids: [stored.id] });
      const { subject, ...comment } = stored;
      // What the user typed is not lost to a slip of the mouse.
      if (!stored.reviewer)
        void offer("info", `Dropped the comment "${oneLine(stored.text, 60)}".`, {
          Undo: () => hub.request("addComment", { ...comment, id: subject.id, agent: subject.agent }),
        });
    },
    sendComments: async (given?: Parameters<typeof batchFor>[0]) => {
      const batch = await batchFor(given);
      const edited = threads.editedAmong(batch.comments);
      if (edited) {
        const place = placeOf(edited, relative(batch.folder, edited.path));
        throw new HandbellError(
          "refused",
          `Nothing was sent. Save or cancel your edit of the comment on ${place} first.`,
        );
      }
      await decideOnFindings(batch);
      const { sent, message, session } = await hub.request("sendComments", batch.subject);
      void offer(
        "info",
        `Sent ${count(sent, "comment")} as one message. ${message}`,
        session ? { Show: running("show", session) } : {},
      );
      return sent;
    },
    showComments: async () => {
      const { subject, title, comments } = await batchFor();
      const amount = count(comments.length, "comment");
      const dropAll = async () => {
        await chosen(askInDialog(`Drop ${amount} on "${title}"?`, "They have not been sent.", "Drop"));
        await hub.request("dropComments", { ids: comments.map(({ id }) => id) });
      };
      const choices = [
        { value: running("sendComments", subject), label: `Send ${amount} to the agent`, icon: "send" },
        { value: running("showReviewed", subject), label: "Show them in the diff", icon: "diff-multiple" },
        { value: dropAll, label: "Drop them all", icon: "trash" },
      ];
      await (await pick<() => unknown>("Choose what to do", choices, title))();
    },
  };
}

function requireWords(text: string): string {
  if (text.trim() === "") throw new HandbellError("usage", "The comment is empty. Type something, or drop it.");
  return text;
}
