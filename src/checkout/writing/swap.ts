// Exchanges a checkout's files for ones that are ready on the same disk. It only moves files, so it needs next to no
// room and can be undone from any point. All of it is synchronous, so that nothing else of ours comes between.
import { chmodSync, linkSync, lstatSync, mkdirSync, renameSync, rmdirSync, unlinkSync } from "node:fs";
import { join } from "node:path";
import * as z from "zod";
import { HandbellError, hasCode } from "../../platform/errors";
import { despiteReaders } from "../../platform/windows/contention";
import { listFiles } from "../../protocol/worktrees/worktree";
import { firstNonFolder, isFileIn, stepsTo } from "../files-on-disk";

export const storedSwap = z.looseObject({
  format: z.literal(1),
  checkout: z.string(),
  /** Holds the files that come in under `new/`, and those that go out under `old/`. */
  staging: z.string(),
  /** Each with its fingerprint before and after, where it exists. */
  files: z.array(z.object({ path: z.string(), before: z.string().optional(), after: z.string().optional() })),
  /** Both lists have each folder before those in it. */
  foldersToMake: z.array(z.string()),
  foldersToRemove: z.array(z.object({ path: z.string(), mode: z.number() })),
  /** For each folder to make, the most that its mode may allow. */
  folderModes: z.record(z.string(), z.number()).optional(),
  /** The worktree that is applied, and its base until then. */
  origin: z.object({ worktree: z.string(), base: z.string() }).optional(),
});

export type Swap = z.output<typeof storedSwap>;

/** Changes when a file is edited, and not when it is moved. */
export function fingerprintOf(top: string, path: string): string | undefined {
  if (!isFileIn(top, path)) return undefined;
  const { size, mtimeNs, mode } = lstatSync(join(top, path), { bigint: true });
  return [size, mtimeNs, mode].join(":");
}

export function changedMeanwhile(paths: string[]): HandbellError {
  return new HandbellError(
    "refused",
    `These were changed meanwhile, so nothing was written. Try again.\n${listFiles(paths)}`,
  );
}

/** If it throws, the caller must `undoSwap`. */
export function performSwap(swap: Swap): void {
  const { checkout, staging, files, foldersToMake, foldersToRemove, folderModes } = swap;
  const [incoming, outgoing] = [join(staging, "new"), join(staging, "old")];
  const replaced = files.filter(({ before }) => before);
  const requireUnedited = (top: string) => {
    const edited = replaced.filter(({ path, before }) => fingerprintOf(top, path) !== before);
    if (edited.length > 0) throw changedMeanwhile(edited.map(({ path }) => path));
  };
  const takeOut = (path: string) => {
    if (!isFileIn(checkout, path)) throw changedMeanwhile([path]);
    despiteReaders(() => renameSync(join(checkout, path), join(outgoing, path)));
  };

  requireUnedited(checkout);
  for (const { path, after } of replaced) if (!after) takeOut(path);
  for (const { path } of foldersToRemove.toReversed())
    if (!removeIfEmpty(checkout, path)) throw changedMeanwhile([path]);
  for (const path of foldersToMake)
    if (!makeFolder(checkout, path, folderModes?.[path])) throw changedMeanwhile([path]);
  for (const { path, before, after } of files) {
    if (!after) continue;
    if (before) takeOut(path);
    if (!moveUnlessTaken(incoming, checkout, path)) throw changedMeanwhile([path]);
  }
  // An edit that came after the first look went out with its file.
  requireUnedited(outgoing);
}

/** From any point of `performSwap`, or of itself. Gives the paths that it left alone, since they were edited. */
export function undoSwap({ checkout, staging, files, foldersToMake, foldersToRemove }: Swap): string[] {
  const outgoing = join(staging, "old");
  const isOurs = ({ path, after }: Swap["files"][number]) => after && fingerprintOf(checkout, path) === after;
  for (const file of files) if (!file.before && isOurs(file)) unlinkSync(join(checkout, file.path));
  for (const path of foldersToMake.toReversed()) removeIfEmpty(checkout, path);
  for (const { path, mode } of foldersToRemove) {
    if (firstNonFolder(checkout, path) && makeFolder(checkout, path)) chmodSync(join(checkout, path), mode);
  }
  const edited: string[] = [];
  for (const file of files.filter(({ path }) => isFileIn(outgoing, path))) {
    const { path } = file;
    if (isOurs(file)) unlinkSync(join(checkout, path));
    const isBack = fingerprintOf(checkout, path) === fingerprintOf(outgoing, path);
    if (!isBack && !moveUnlessTaken(outgoing, checkout, path)) edited.push(path);
  }
  return edited;
}

/** As git does, once a folder's last file is deleted. */
export function removeEmptiedFolders({ checkout, files }: Swap): void {
  for (const { path } of files.filter(({ after }) => !after))
    for (const folder of stepsTo(path).slice(0, -1).reverse()) if (!removeIfEmpty(checkout, folder)) break;
}

function removeIfEmpty(top: string, folder: string): boolean {
  const other = firstNonFolder(top, folder);
  if (other) return !other.exists;
  try {
    rmdirSync(join(top, folder));
    return true;
  } catch (error) {
    if (hasCode(error, "ENOTEMPTY", "EEXIST", "EBUSY")) return false;
    throw error;
  }
}

/** Not through a link. Says whether the folder is there. */
function makeFolder(top: string, folder: string, mode?: number): boolean {
  const other = firstNonFolder(top, folder);
  if (other && !other.exists) mkdirSync(join(top, folder), { recursive: true, mode });
  return !other?.exists;
}

function moveUnlessTaken(fromTop: string, toTop: string, path: string): boolean {
  const [from, to] = [join(fromTop, path), join(toTop, path)];
  const parent = stepsTo(path).at(-2);
  if (parent && !makeFolder(toTop, parent)) return false;
  // Unlike a rename, a hard link never replaces a file. But not every disk has them, and macOS would follow a link.
  if (lstatSync(from).isFile() && couldLink(from, to)) unlinkSync(from);
  else if (lstatSync(to, { throwIfNoEntry: false })) return false;
  else despiteReaders(() => renameSync(from, to));
  return true;
}

function couldLink(from: string, to: string): boolean {
  try {
    linkSync(from, to);
    return true;
  } catch {
    return false;
  }
}
