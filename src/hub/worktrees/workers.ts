import type { WorktreeRecords } from "../../checkout/worktrees/records";
import type { Session } from "../../protocol/session";
import { hasEnded, type Task } from "../../protocol/task";
import type { Listing } from "../../sessions/listing";
import type { Tracker } from "../../sessions/tracker";
import type { TaskRecords } from "../../tasks/records";

/** Whose work a worktree holds. */
export type Worker = { task: Task; session?: undefined } | { session: Session; task?: undefined };

interface Dependencies {
  tracker: Tracker;
  listing: Listing;
  taskRecords: TaskRecords;
  worktreeRecords: WorktreeRecords;
}

/** By the worktree's id: the one that is at work there, or else the last that was. Reviewers and child tasks do not count. */
export function workersOfWorktrees({
  tracker,
  listing,
  taskRecords,
  worktreeRecords,
}: Dependencies): Map<string, Worker> {
  const idAt = (cwd?: string) => worktreeRecords.holding(cwd)?.id;
  const tasks = [...taskRecords.all.values()].flatMap(({ task }) => {
    const id = task.host || task.review || task.parentId ? undefined : idAt(task.cwd);
    const at = hasEnded(task.state) ? Date.parse(task.endedAt ?? task.createdAt) : Number.MAX_SAFE_INTEGER;
    return id ? { id, at, worker: () => ({ task }) } : [];
  });
  const live = [...tracker.live.values()].flatMap((session) => {
    const id = session.owner.kind === "task" ? undefined : idAt(session.cwd);
    return id ? { id, at: Number.MAX_SAFE_INTEGER, worker: () => ({ session: listing.describe(session) }) } : [];
  });
  const idle = tracker.catalog.topLevel.flatMap((transcript) => {
    const { cwd, key, updatedAt: at, isEmpty } = transcript;
    const id = idAt(cwd);
    const counts = id && !isEmpty && !taskRecords.haveSession(key, at);
    return counts ? { id, at, worker: () => ({ session: listing.describe(transcript) }) } : [];
  });
  const latest = new Map(
    [...idle, ...tasks, ...live].sort((a, b) => a.at - b.at).map(({ id, worker }) => [id, worker]),
  );
  return new Map([...latest].map(([id, worker]) => [id, worker()]));
}
