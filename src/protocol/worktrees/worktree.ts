import { count, grouped, oneLine } from "../../platform/text";

const LISTED_FILES = 12;

/** How long Handbell keeps what it has removed or replaced. */
export const SAVED_DAYS = 14;
export const SAVED_MS = SAVED_DAYS * 86_400_000;

/** A git worktree that Handbell made for a task or a session. */
export interface Worktree {
  id: string;
  /** What it was made for. */
  label: string;
  path: string;
  /** The checkout that it was made from, and that Apply changes. */
  checkout: string;
  createdAt: string;
}

/** A worktree's work, for another machine that has the commit. */
export interface WorktreePatch {
  /** The id of the worktree that it is from. */
  source: string;
  label: string;
  baseCommit: string;
  /** Git's, in base64. */
  patch: string;
  /** What the worktree holds that a patch cannot. */
  leftOut: string[];
}

export function describeLeftOut({ leftOut }: WorktreePatch, host: string): string | undefined {
  return leftOut.length > 0 ? `These cannot be carried over, and stay on ${host}:\n${listFiles(leftOut)}` : undefined;
}

/** What a worktree starts from. With neither, that is the checkout's last commit. */
export interface StartWish {
  /** A branch, tag or commit. */
  base?: string;
  /** The checkout as it is now. */
  withChanges?: boolean;
}

/** What a person can choose from, or must settle, before a worktree is made. */
export interface WorktreeProspect {
  checkout: string;
  /** Of the checkout's last commit. */
  name: string;
  /** The others, the most recently changed first. */
  branches: string[];
  setupAwaitsApproval?: boolean;
}

/** The details of the refusal to start an agent that does not trust the folder of worktrees. */
export interface Distrust {
  distrustingAgent: string;
}

export interface LandingWish {
  /** Only if the worktree still holds what a person was shown. */
  digest?: string;
  withConflicts?: boolean;
  /** All of its work, also what was applied before. */
  again?: boolean;
  commit?: boolean;
  branch?: string;
  message?: string;
}

export interface RemovedWorktree extends Worktree {
  removedAt: string;
  restorableUntil: string;
}

/** Paths are from the top of the worktree. */
export interface WorktreeChanges {
  worktree: Worktree;
  /** What it was made for, as a commit's message. */
  job: string;
  /** Names all that it holds. */
  digest: string;
  /** Those that differ from when it was made or last applied, whether committed there or not. */
  files: string[];
  /** Those that were also changed in the checkout, in a way that does not merge. */
  conflicts: string[];
  /** What git ignores there, which is never applied. */
  ignored: string[];
  /** Other work that Apply cannot carry over: paths that git does not look into, and commits that were left. */
  leftBehind: string[];
  /** The branch that the checkout is on, and the one that it was on when the worktree was made: null for none. */
  destination: { branch?: string; madeOn?: string | null };
  /** Some of its work has been applied before. */
  wasApplied?: boolean;
  /** It holds work from another machine, so no agent here can resolve its conflicts. */
  isCopy?: boolean;
  /** What a person should know, each of which may end in a list of files. */
  notes: string[];
}

export interface Application extends WorktreeChanges {
  /** Why the worktree is still there, if it is. */
  kept?: string;
  /** The id under which the earlier versions of the files are saved. */
  replaced?: string;
  /** The commit that was made, or that `branch` is at. */
  commit?: string;
  /** The branch that the work was put on instead. */
  branch?: string;
}

/** One change that Handbell made to a checkout's files, which can be taken back. */
export interface Replacement {
  id: string;
  checkout: string;
  files: string[];
  replacedAt: string;
  /** The one that was applied. */
  worktree?: string;
}

/** Its `id` is that of the reversal itself, which can be taken back in turn. */
export type Reversal = Omit<Replacement, "replacedAt">;

export function describeReversal({ checkout, files, worktree }: Reversal): string {
  const work = worktree
    ? ` The work that was applied is still in the worktree ${worktree}, which you may have to restore.`
    : "";
  return `Put back ${count(files.length, "file")} in ${checkout}.${work}`;
}

export function listFiles(paths: string[]): string {
  const more = paths.length > LISTED_FILES ? [`and ${grouped(paths.length - LISTED_FILES)} more`] : [];
  return [...paths.slice(0, LISTED_FILES).map((path) => oneLine(path)), ...more].join("\n");
}

/** What discarding would take away, if anything. */
export function describeLoss({ files, ignored, leftBehind }: WorktreeChanges): string {
  const parts = [
    files.length > 0 && `Changes to ${count(files.length, "file")}:\n${listFiles(files)}`,
    leftBehind.length > 0 && `Work that cannot be applied:\n${listFiles(leftBehind)}`,
    ignored.length > 0 && `Ignored by git:\n${listFiles(ignored)}`,
  ];
  return parts.filter(Boolean).join("\n\n");
}

export function describeBranch(branch: string | null | undefined): string {
  return branch ? `the branch ${branch}` : "no branch";
}

export function hasSwitchedBranch({ destination: { branch, madeOn } }: WorktreeChanges): boolean {
  return madeOn !== undefined && madeOn !== (branch ?? null);
}

function describeLanding(application: Application): string {
  const { worktree, files, leftBehind, destination, commit, branch } = application;
  if (branch) return `Put the work on the branch ${branch}, at ${commit?.slice(0, 7)}. Your files have not changed`;
  if (files.length === 0) return leftBehind.length > 0 ? "Nothing could be applied" : "There was nothing to apply";
  const former = hasSwitchedBranch(application)
    ? ` (the worktree was made on ${describeBranch(destination.madeOn)})`
    : "";
  const place = `${worktree.checkout}, on ${describeBranch(destination.branch)}${former}`;
  const amount = count(files.length, "file");
  return commit ? `Committed ${amount} as ${commit.slice(0, 7)} in ${place}` : `Applied ${amount} to ${place}`;
}

export function describeApplication(application: Application): string {
  const { worktree, conflicts, leftBehind, kept } = application;
  const applied = describeLanding(application);
  const unmerged = conflicts.length > 0 ? `, with conflicts in ${oneLine(conflicts.join(", "))}` : "";
  const fate = kept ? `is kept, since ${kept}` : `is removed, and can be restored for ${SAVED_DAYS} days`;
  const left =
    leftBehind.length > 0 ? ` Bring these over by hand from ${worktree.path}:\n${listFiles(leftBehind)}` : "";
  const isRepeat = application.wasApplied && application.files.length === 0;
  const again = isRepeat
    ? ["Its work was applied before. If you have taken that out since, apply it with --again."]
    : [];
  return [`${applied}${unmerged}. The worktree ${fate}.${left}`, ...again, ...application.notes].join("\n");
}

export function howToRestore(id: string): string {
  return `To bring it back within ${SAVED_DAYS} days: handbell worktree restore ${id}`;
}

export function describeHandingBack({ conflicts, message }: { conflicts: string[]; message: string }): string {
  return `Handed back the conflicts in ${count(conflicts.length, "file")}. ${message} Apply the worktree when that is done.`;
}
