import * as z from "zod";
import { ALL_BUT_TASKS, openTo, personWhoMay } from "../access";
import { byId, commitId, name, nothing, path, promptText } from "../fields";
import type { Prompting } from "../review/comment";
import type { ListedWorktree } from "../worktrees/overview";
import type { Keeping, Race } from "../worktrees/race";
import type {
  Application,
  RemovedWorktree,
  Replacement,
  Reversal,
  Worktree,
  WorktreeChanges,
  WorktreePatch,
  WorktreeProspect,
} from "../worktrees/worktree";
import type { Changes } from "./reading";

/** Where the caller is, which may be a project that was renamed or moved. */
const place = z.object({ cwd: path.optional() });
/** A worktree by its own id, or by that of a task or session in it. */
const worktree = place.extend({ id: name });
/** With `against`, from that worktree's files and not from the base. */
const comparison = worktree.extend({ against: name.optional() });
/** With `digest`, only if the worktree still holds what a person was shown. */
const shownWorktree = worktree.extend({ digest: name.optional() });
const landing = shownWorktree.extend({
  withConflicts: z.boolean().optional(),
  again: z.boolean().optional(),
  commit: z.boolean().optional(),
  branch: name.optional(),
  message: promptText.optional(),
});

export const worktreeRequests = {
  worktrees: openTo(ALL_BUT_TASKS).returning<Worktree[]>().takes(nothing),
  /** `figures` are `counted` now, or are the last `known`, or are known and then `followed` by a notice if they change. */
  listWorktrees: openTo(ALL_BUT_TASKS)
    .returning<{ worktrees: ListedWorktree[]; totalEverywhere: number }>()
    .takes(
      place.extend({ folders: z.array(path).optional(), figures: z.enum(["counted", "known", "followed"]).optional() }),
    ),
  removedWorktrees: openTo(ALL_BUT_TASKS).returning<RemovedWorktree[]>().takes(nothing),
  /** Fails if nothing could be started in a worktree of this folder, or no task of one of these agents. */
  checkWorktree: openTo(ALL_BUT_TASKS)
    .returning<WorktreeProspect>()
    .takes(z.object({ cwd: path, agents: z.array(name).optional() })),
  /** Gives the file of the agent's that says so. */
  trustWorktrees: openTo(personWhoMay("change which folders an agent trusts"))
    .returning<{ file: string; folder: string }>()
    .takes(z.object({ agent: name, isTrusted: z.boolean().optional() })),
  worktreeChanges: openTo(ALL_BUT_TASKS)
    .returning<WorktreeChanges>()
    .takes(worktree.extend({ again: z.boolean().optional() })),
  worktreeDiff: openTo(ALL_BUT_TASKS).returning<{ diff: string }>().takes(comparison),
  worktreeSides: openTo(ALL_BUT_TASKS).returning<Changes>().takes(comparison),
  worktreePatch: openTo(ALL_BUT_TASKS).returning<WorktreePatch>().takes(byId),
  /** A worktree of the project in `cwd` that holds another machine's work. The same work gets the same one. */
  worktreeFromPatch: openTo(personWhoMay("bring work from another machine"))
    .returning<Worktree>()
    .takes(
      z.object({
        cwd: path,
        source: z.string(),
        label: z.string(),
        baseCommit: commitId,
        patch: z.string(),
      }),
    ),
  applyWorktree: openTo(personWhoMay("apply a worktree")).returning<Application>().takes(landing),
  handBackConflicts: openTo(personWhoMay("hand conflicts back"))
    .returning<Prompting & { conflicts: string[] }>()
    .takes(worktree),
  discardWorktree: openTo(personWhoMay("discard a worktree"))
    .returning<Worktree>()
    .takes(shownWorktree.extend({ force: z.boolean().optional() })),
  restoreWorktree: openTo(personWhoMay("restore a worktree")).returning<Worktree>().takes(worktree),
  race: openTo(ALL_BUT_TASKS)
    .returning<Race>()
    .takes(byId.extend({ figures: z.enum(["counted", "followed"]).optional() })),
  /** Lands this entrant's worktree, and discards those of the others. */
  keepEntrant: openTo(personWhoMay("apply a worktree")).returning<Keeping>().takes(landing),
  replacements: openTo(ALL_BUT_TASKS).returning<Replacement[]>().takes(nothing),
  restoreReplaced: openTo(personWhoMay("restore replaced files"))
    .returning<Reversal>()
    .takes(z.object({ id: name, force: z.boolean().optional() })),
};
