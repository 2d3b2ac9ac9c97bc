// What a worktree is given beyond its commit, so that the project runs there. None of it counts as work.
import { constants, existsSync, lstatSync } from "node:fs";
import { cp, lstat, rm, symlink } from "node:fs/promises";
import { dirname, join, resolve } from "node:path";
import { HandbellError, unlessItFails } from "../../platform/errors";
import { entriesOf, isInside, linkTarget } from "../../platform/files";
import { plainCauseOf } from "../../platform/typed-files";
import { firstNonFolder, isFileIn, stepsTo } from "../files-on-disk";
import type { WorktreeRecord } from "./records";

/** git-crypt looks for its keys in the git folder of each worktree, and not in the one that they share. */
const KEYS = "git-crypt";

export async function copyKeys(fromGitFolder: string | undefined, toGitFolder: string): Promise<void> {
  if (fromGitFolder && existsSync(join(fromGitFolder, KEYS)))
    await cp(join(fromGitFolder, KEYS), join(toGitFolder, KEYS), { recursive: true, dereference: true });
}

/** Uncommitted changes. `folder` has a copy of those that are no deletions. */
export interface Uncommitted {
  folder: string;
  present: string[];
  absent: string[];
}

export async function copyUncommitted({ folder, present, absent }: Uncommitted, worktree: string): Promise<void> {
  for (const path of absent) if (isFileIn(worktree, path)) await rm(join(worktree, path));
  // A file may have taken the place of a folder.
  for (const path of present)
    if (isFileIn(worktree, path) || !firstNonFolder(worktree, path))
      await rm(join(worktree, path), { recursive: true });
  await copyEntries(folder, worktree, present);
}

/** It replaces no file, and writes through no link. */
export async function copyEntries(from: string, to: string, paths: string[]): Promise<void> {
  const options = {
    recursive: true,
    force: false,
    verbatimSymlinks: true,
    preserveTimestamps: true,
    mode: constants.COPYFILE_FICLONE,
    // A running program leaves sockets and pipes, which cannot be copied.
    filter: (source: string) => lstat(source).then((stats) => !stats.isSocket() && !stats.isFIFO(), isGone),
  };
  for (const path of paths) {
    if (firstNonFolder(to, path)?.exists) continue;
    await cp(join(from, path), join(to, path), options).catch((error) => {
      throw new HandbellError("failed", `${join(from, path)} could not be copied: ${plainCauseOf(error)}.`);
    });
  }
}

/** A relative link that leads out of the checkout would lead nowhere from the worktree. */
export async function repointLinks(checkout: string, worktree: string, paths: string[]): Promise<void> {
  for (const path of paths) {
    const written = isFileIn(worktree, path) ? linkTarget(join(worktree, path)) : undefined;
    const target = written && resolve(dirname(join(checkout, path)), written);
    if (!target || written !== linkTarget(join(checkout, path)) || isInside(checkout, target)) continue;
    await rm(join(worktree, path));
    await symlink(target, join(worktree, path));
  }
}

const isGone = () => false;

/** For `WorktreeRecord.furnished`. */
export function stampsOf(worktree: string, entries: string[]): Record<string, string> {
  return Object.fromEntries(entries.map((entry) => [entry.replace(/\/$/, ""), stampOf(join(worktree, entry))]));
}

/** Whether a path is that of something furnished, or lies in it. */
export function isFurnished({ furnished = {} }: WorktreeRecord, path: string): boolean {
  return stepsTo(path).some((step) => Object.hasOwn(furnished, step));
}

/** Of what git ignores, that which was not furnished; and the furnished files that have been changed since. */
export function ignoredWork(record: WorktreeRecord, ignored: string[]): string[] {
  const hasChanged = ([path, stamp]: [string, string]) => ![stamp, ""].includes(stampOf(join(record.path, path)));
  const changed = Object.entries(record.furnished ?? {}).filter(hasChanged);
  const holders = new Set(
    Object.keys(record.furnished ?? {}).flatMap((path) => stepsTo(path).map((step) => `${step}/`)),
  );
  const unfurnished = (entry: string): string[] => {
    if (isFurnished(record, entry)) return [];
    if (!holders.has(entry)) return [entry];
    return entriesOf(join(record.path, entry)).flatMap((one) =>
      unfurnished(`${entry}${one.name}${one.isDirectory() ? "/" : ""}`),
    );
  };
  return [...ignored.flatMap(unfurnished), ...changed.map(([path]) => path)];
}

/** Empty for a folder, since tools write their caches into those that they installed. */
function stampOf(path: string): string {
  const stats = unlessItFails(() => lstatSync(path));
  return stats && !stats.isDirectory() ? `${stats.size} ${stats.mtimeMs}` : "";
}
