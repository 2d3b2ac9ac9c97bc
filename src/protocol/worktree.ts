import { count, grouped, oneLine } from "../platform/text";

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

export interface RemovedWorktree extends Worktree {
  removedAt: string;
  restorableUntil: string;
}

/** Paths are from the top of the worktree. */
export interface WorktreeChanges {
  worktree: Worktree;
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
}

export interface Application extends WorktreeChanges {
  /** Why the worktree is still there, if it is. */
  kept?: string;
  /** The id under which the earlier versions of the files are saved. */
  replaced?: string;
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

export function describeApplication({ worktree, files, conflicts, leftBehind, kept }: Application): string {
  const nothing = leftBehind.length > 0 ? "Nothing could be applied" : "There was nothing to apply";
  const applied = files.length > 0 ? `Applied ${count(files.length, "file")} to ${worktree.checkout}` : nothing;
  const unmerged = conflicts.length > 0 ? `, with conflicts in ${oneLine(conflicts.join(", "))}` : "";
  const fate = kept ? `is kept, since ${kept}` : `is removed, and can be restored for ${SAVED_DAYS} days`;
  const left =
    leftBehind.length > 0 ? ` Bring these over by hand from ${worktree.path}:\n${listFiles(leftBehind)}` : "";
  return `${applied}${unmerged}. The worktree ${fate}.${left}`;
}

export function howToRestore(id: string): string {
  return `To bring it back within ${SAVED_DAYS} days: handbell worktree restore ${id}`;
}
