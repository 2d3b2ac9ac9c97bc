import type { WorktreeRecords } from "../../checkout/worktrees/records";
import type { Occupant } from "../../checkout/worktrees/steps";
import { hasEnded } from "../../protocol/task";
import type { Listing } from "../../sessions/listing";
import type { Tracker } from "../../sessions/tracker";
import type { TaskRecords } from "../../tasks/records";

interface Dependencies {
  tracker: Tracker;
  listing: Listing;
  taskRecords: TaskRecords;
  worktreeRecords: WorktreeRecords;
}

/** The task or session that runs in a worktree, by a fresh look. */
export async function occupantOf(
  id: string,
  { tracker, listing, taskRecords, worktreeRecords }: Dependencies,
): Promise<Occupant | undefined> {
  await tracker.refresh({ fresh: true });
  const isInside = ({ cwd }: { cwd?: string }) => cwd !== undefined && worktreeRecords.reachedBy(cwd)?.id === id;
  const unfinished = [...taskRecords.all.values()].find(({ task }) => !hasEnded(task.state) && isInside(task));
  if (unfinished) return { description: `The task ${unfinished.task.id}`, isWorking: true };
  const open = [...tracker.live.values()].filter(isInside);
  const session = open.find(({ state }) => state !== "ready") ?? open[0];
  return session && { description: `"${listing.describe(session).title}"`, isWorking: session.state !== "ready" };
}
