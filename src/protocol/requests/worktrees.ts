import * as z from "zod";
import { ALL_BUT_TASKS, openTo, personWhoMay } from "../access";
import { name, nothing, path } from "../fields";
import type { Application, RemovedWorktree, Replacement, Reversal, Worktree, WorktreeChanges } from "../worktree";

/** A worktree by its own id, or by that of a task or session in it. */
const worktree = z.object({ id: name });
/** With `digest`, only if the worktree still holds what a person was shown. */
const shownWorktree = worktree.extend({ digest: name.optional() });

export const worktreeRequests = {
  worktrees: openTo(ALL_BUT_TASKS).returning<Worktree[]>().takes(nothing),
  removedWorktrees: openTo(ALL_BUT_TASKS).returning<RemovedWorktree[]>().takes(nothing),
  /** Fails if nothing could be started in a worktree of this folder. */
  checkWorktree: openTo(ALL_BUT_TASKS)
    .returning()
    .takes(z.object({ cwd: path })),
  worktreeChanges: openTo(ALL_BUT_TASKS).returning<WorktreeChanges>().takes(worktree),
  worktreeDiff: openTo(ALL_BUT_TASKS).returning<{ diff: string }>().takes(worktree),
  applyWorktree: openTo(personWhoMay("apply a worktree"))
    .returning<Application>()
    .takes(shownWorktree.extend({ withConflicts: z.boolean().optional() })),
  discardWorktree: openTo(personWhoMay("discard a worktree"))
    .returning<Worktree>()
    .takes(shownWorktree.extend({ force: z.boolean().optional() })),
  restoreWorktree: openTo(personWhoMay("restore a worktree")).returning<Worktree>().takes(worktree),
  replacements: openTo(ALL_BUT_TASKS).returning<Replacement[]>().takes(nothing),
  restoreReplaced: openTo(personWhoMay("restore replaced files"))
    .returning<Reversal>()
    .takes(z.object({ id: name, force: z.boolean().optional() })),
};
