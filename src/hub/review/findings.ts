import { isAbsolute, resolve } from "node:path";
import { agentNamed } from "../../agents";
import { unlessItFails } from "../../platform/errors";
import { isInside, readText, realPath, statOf } from "../../platform/files";
import type { Log } from "../../platform/log";
import { type Comment, MAX_QUOTE_CHARACTERS } from "../../protocol/review/comment";
import type { Task } from "../../protocol/task";
import type { Tasks } from "../../tasks/tasks";
import type { CommentStore } from "./comment-store";
import { readReview } from "./review-text";

const MAX_QUOTED_FILE_BYTES = 2 * 1024 * 1024;

interface Dependencies {
  tasks: Tasks;
  comments: CommentStore;
  log: Log;
}

/** When a reviewer has answered, its findings become comments that wait for the user's decision. */
export function takeFindings({ tasks, comments, log }: Dependencies, task: Task): void {
  const { review, state, response = "" } = task;
  if (!review || state !== "completed") return;
  const { verdict, findings } = readReview(response);
  tasks.amend(task.id, { review: { ...review, verdict, findings } });
  const drafts = findings.map(({ path: written, ...finding }) => {
    const path = pathIn(review.top, written);
    const quote = linesOf(path, review.top, finding) ?? "";
    const reviewer = agentNamed(task.agent).label;
    return { ...finding, subject: review.of, path, side: "after" as const, quote, reviewer, isUndecided: true };
  });
  try {
    const keyOf = ({ path, line, text }: Pick<Comment, "path" | "line" | "text">) => JSON.stringify([path, line, text]);
    const known = new Set(comments.of(review.of).map(keyOf));
    const fresh = drafts.filter((draft) => !known.has(keyOf(draft)));
    if (fresh.length > 0) comments.add(fresh);
  } catch (error) {
    log(`Could not keep the findings of task ${task.id} as comments`, error);
  }
}

/** Nothing if the file has no such lines. No file outside `top` is read. */
export function linesOf(path: string, top: string, { line, endLine }: { line: number; endLine: number }) {
  const stats = isInside(realPath(top), realPath(path)) ? statOf(path) : undefined;
  if (!stats?.isFile()) return undefined;
  if (stats.size > MAX_QUOTED_FILE_BYTES) return "";
  const lines = unlessItFails(() => readText(path))
    ?.split(/\r?\n/)
    .slice(line - 1, endLine);
  return lines?.length ? lines.join("\n").slice(0, MAX_QUOTE_CHARACTERS).toWellFormed() : undefined;
}

/** A reviewer may copy the `b/` that a diff puts before each path. */
function pathIn(top: string, written: string): string {
  const path = resolve(top, written);
  return isAbsolute(written) || statOf(path) ? path : resolve(top, written.replace(/^[ab]\//, ""));
}
