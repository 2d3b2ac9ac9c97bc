import { resolve } from "node:path";
import { HandbellError, unlessItFails } from "../../platform/errors";
import { oneLine } from "../../platform/text";
import type { reviewRequests } from "../../protocol/requests/review";
import { type Comment, type CommentBatch, keyOfSubject, type Subject } from "../../protocol/review/comment";
import { MAX_PROMPT_CHARACTERS } from "../../protocol/task";
import { workspaceOf } from "../../transcripts/workspace-scope";
import type { HubHandlers } from "../dispatcher";
import { linesOf } from "../review/findings";
import { type PromptingServices, routeTo } from "../review/prompting";
import { promptForComments } from "../review/review-text";
import { type ReviewServices, startReview } from "../review/reviews";
import type { Services } from "../services";

type Dependencies = PromptingServices & ReviewServices & Pick<Services, "comments" | "worktreeRecords">;

export function reviewHandlers(services: Dependencies): HubHandlers<typeof reviewRequests> {
  const { comments, subjects, worktreeRecords } = services;
  const batchOf = (subject: Subject): CommentBatch => {
    const { title, top } = subjects.describe(subject);
    return { subject, title, folder: top, comments: comments.of(subject) };
  };
  const kept = (comment: Comment): Comment => ({ ...comment, isUndecided: undefined });

  return {
    comments: async (target) => batchOf(await subjects.find(target)),
    commentBatches: ({ folders }) => {
      const all = new Map(comments.all.map(({ subject }) => [keyOfSubject(subject), subject]));
      // Those of a worktree that is gone come back with it.
      const present = [...all.values()].filter(({ id }) => !worktreeRecords.get(id)?.isRemoved);
      const batches = present.flatMap((subject) => unlessItFails(() => batchOf(subject)) ?? []);
      const isHere = folders && batches.length > 0 && workspaceOf(folders);
      return batches.filter(
        ({ folder }) => !isHere || isHere(folder) || folders.some((one) => workspaceOf([folder])(one)),
      );
    },
    addComment: async ({ id, agent, side = "after", line, endLine = line, text, ...given }) => {
      const subject = await subjects.find({ id, agent });
      const { top } = subjects.describe(subject);
      const path = resolve(top, given.path);
      if (endLine < line) throw new HandbellError("usage", `Line ${endLine} comes before line ${line}.`);
      const quote = given.quote ?? linesOf(path, top, { line, endLine });
      if (quote === undefined)
        throw new HandbellError("usage", `${oneLine(given.path)} is no file in ${top}, or it has no line ${line}.`);
      const [added] = comments.add([{ subject, path, side, line, endLine, quote, text }]);
      return added as Comment;
    },
    editComment: ({ id, text }) => void comments.change([id], (comment) => ({ ...kept(comment), text })),
    keepComments: ({ ids }) => comments.change(ids, kept).map(kept),
    dropComments: ({ ids }) => comments.change(ids, () => undefined),
    sendComments: async ({ withUndecided, ...target }, identify) => {
      const subject = await subjects.find(target);
      return comments.whileSending(subject, async () => {
        const { title, folder, comments: all } = batchOf(subject);
        const due = all.filter(({ isUndecided }) => withUndecided || !isUndecided);
        if (due.length === 0)
          throw new HandbellError(
            "refused",
            all.length > 0
              ? "Only a reviewer's findings wait, and you have kept none. Keep some first, or send with --all."
              : `No comment on "${title}" waits to be sent.`,
          );
        const prompt = promptForComments(due, folder);
        if (prompt.length > MAX_PROMPT_CHARACTERS)
          throw new HandbellError("usage", "These comments are over a million characters together. Drop some.");
        const send = await routeTo(services, subjects.workerOf(subject), await identify());
        const prompting = await send(prompt, `Comments: ${title.replace(/^Comments: /, "")}`);
        // One that was edited meanwhile is another object, and stays.
        const sent = new Set(due);
        comments.removeWhere((comment) => sent.has(comment));
        return { ...prompting, sent: due.length };
      });
    },
    requestReview: async (wish, identify) => startReview(services, wish, await identify()),
  };
}
