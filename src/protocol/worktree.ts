import { count, grouped, oneLine } from "../platform/text";

const LISTED_FILES = 12;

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
}

export interface Application extends WorktreeChanges {
  /** Why the worktree is still there, if it is. */
  kept?: string;
}

export function listFiles(paths: string[]): string {
  const more = paths.length > LISTED_FILES ? [`and ${grouped(paths.length - LISTED_FILES)} more`] : [];
  return [...paths.slice(0, LISTED_FILES).map((path) => oneLine(path)), ...more].join("\n");
}

/** What discarding would delete for good, if anything. */
export function describeLoss({ files, ignored }: WorktreeChanges): string {
  const parts = [
    files.length > 0 && `Changes to ${count(files.length, "file")}:\n${listFiles(files)}`,
    ignored.length > 0 && `Ignored by git:\n${listFiles(ignored)}`,
  ];
  return parts.filter(Boolean).join("\n\n");
}

export function describeApplication({ worktree, files, conflicts, kept }: Application): string {
  const applied =
    files.length > 0 ? `Applied ${count(files.length, "file")} to ${worktree.checkout}` : "There was nothing to apply";
  const unmerged = conflicts.length > 0 ? `, with conflicts in ${oneLine(conflicts.join(", "))}` : "";
  return `${applied}${unmerged}. The worktree ${kept ? `is kept, since ${kept}` : "is removed"}.`;
}
