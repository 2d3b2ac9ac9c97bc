import * as z from "zod";
import { name, nothing } from "./fields";
import { returning } from "./peer";
import { MAX_TITLE_CHARACTERS, type Session } from "./session";
import type { Application, Worktree, WorktreeChanges } from "./worktree";

/** What an agent asks leave to do, in full. */
export interface Permission {
  /** The tool and what it acts on. */
  summary: string;
  /** The summary leaves nothing out, so a person may answer on seeing it alone. */
  isWhole: boolean;
  kind: "text" | "diff";
  /** The exact command, diff or input. */
  body: string;
}

const markChanges = z.object({
  muted: z.boolean().optional(),
  pinned: z.boolean().optional(),
  archived: z.boolean().optional(),
  title: z.string().max(MAX_TITLE_CHARACTERS, `is longer than ${MAX_TITLE_CHARACTERS} characters`).optional(),
});
export type MarkChanges = z.output<typeof markChanges>;

const hookCall = z.object({ agent: name, payload: z.string() });
/** A worktree by its own id, or by that of a task or session in it. */
const worktree = z.object({ id: name });
/** With `digest`, only if the worktree still holds what a person was shown. */
const shownWorktree = worktree.extend({ digest: name.optional() });

export const dailyRequests = {
  mark: returning<Session>().takes(markChanges.extend({ id: name, agent: name.optional() })),

  /** Both are from the hook client. It may wait for `awaitPermission` only after an output, given at once, from `offerPermission`. */
  offerPermission: returning<{ output: string }>().takes(hookCall),
  awaitPermission: returning<{ output: string }>().takes(hookCall),
  /** Nothing once it has been answered. */
  permission: returning<Permission | undefined>().takes(z.object({ id: name })),
  /** Whether this answer came first. */
  answerPermission: returning<boolean>().takes(z.object({ id: name, allow: z.boolean() })),

  worktrees: returning<Worktree[]>().takes(nothing),
  worktreeChanges: returning<WorktreeChanges>().takes(worktree),
  worktreeDiff: returning<{ diff: string }>().takes(worktree),
  applyWorktree: returning<Application>().takes(shownWorktree.extend({ withConflicts: z.boolean().optional() })),
  discardWorktree: returning<Worktree>().takes(shownWorktree.extend({ force: z.boolean().optional() })),
};
