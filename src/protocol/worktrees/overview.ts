import { count, grouped } from "../../platform/text";
import type { Session } from "../session";
import type { TaskState } from "../task";
import type { CheckState } from "../turns/check";
import type { Worktree } from "./worktree";

/** Its work so far, measured from its base. */
export interface WorktreeFigures {
  files: string[];
  /** In lines. */
  added: number;
  removed: number;
  /** The files that would conflict if it were applied now. */
  conflicts: string[];
}

/** A row of the list of worktrees. The figures are absent until they have been counted. */
export interface ListedWorktree extends Worktree, Partial<WorktreeFigures> {
  /** That of its task or session, unless its set-up has not got it so far. */
  state: TaskState | Session["state"] | "setting up" | "set-up failed" | "unused";
  /** How far the set-up has got. */
  detail?: string;
  agent?: string;
  task?: string;
  session?: string;
  race?: string;
  /** What it started from, as a person calls it. */
  base: string;
  baseCommit: string;
  checks?: CheckState;
  /** Work of it has been applied, and its figures are of what has come since. */
  isApplied?: boolean;
  /** Why it has no figures. */
  problem?: string;
}

export function describeLines({ added, removed }: Partial<WorktreeFigures>): string | undefined {
  return added === undefined || removed === undefined ? undefined : `+${grouped(added)} -${grouped(removed)}`;
}

export function describeWork(figures: ListedWorktree): string | undefined {
  const { files, isApplied } = figures;
  return (
    files &&
    (files.length > 0
      ? `${count(files.length, "file")} ${describeLines(figures)}`
      : isApplied
        ? "applied"
        : "no changes")
  );
}

export function describeConflicts({ conflicts = [] }: Partial<WorktreeFigures>): string | undefined {
  return conflicts.length > 0 ? count(conflicts.length, "conflict") : undefined;
}
