// All that is slow or can run out of room, done before any of the person's files is touched.
import { chmodSync, lstatSync, mkdirSync, type Stats, writeFileSync } from "node:fs";
import { cp, open } from "node:fs/promises";
import { join, posix } from "node:path";
import { HandbellError, hasCode } from "../../platform/errors";
import { isFolder, makePrivateFolder } from "../../platform/files";
import type { Git } from "../../platform/git";
import { listFiles } from "../../protocol/worktrees/worktree";
import {
  entriesBelow,
  filesAmong,
  firstNonFolder,
  isFileIn,
  stepsTo,
  treeWithFiles,
  WHOLE_TREE,
} from "../files-on-disk";
import { changesBetween, EXECUTABLE, isRepository, PLAIN, renamesBetween, type TreeChange } from "../tree-changes";
import { changedMeanwhile, fingerprintOf, type Swap } from "./swap";

/** What stands for bytes that are not UTF-8. */
const UNREADABLE = "\uFFFD";

export interface Rewrite {
  /** A tree or a commit, which the files that differ from `to` must still match. */
  from: string;
  to: string;
  /** A folder with the files of `to`. A new file is no more open to others than it is there. */
  modesFrom?: string;
  /** Whether a file that is new to the checkout is for its owner's eyes only. */
  isPrivate?(path: string): boolean;
  origin?: Swap["origin"];
}

/** Fills `staging`, and says what to swap. */
export async function stage(checkoutGit: Git, gitFolder: string, staging: string, rewrite: Rewrite): Promise<Swap> {
  const { from, to } = rewrite;
  const checkout = checkoutGit.folder;
  const incoming = makeStaging(staging);
  const git = checkoutGit.with({ GIT_INDEX_FILE: join(staging, "index") });

  const changes = await changesBetween(git, from, to);
  refuseUnwritable(checkout, changes);
  const leaving = changes.filter(({ oldMode }) => oldMode).map(({ path }) => path);
  const arriving = changes.filter(({ newMode }) => newMode).map(({ path }) => path);
  // Taken before git reads the files, so that an edit at any moment is noticed by one or the other.
  const before = new Map(filesAmong(checkout, leaving).map((path) => [path, fingerprintOf(checkout, path)]));
  const edited = await changesBetween(git, from, await treeWithFiles(git, from, leaving));
  if (edited.length > 0) throw changedMeanwhile(edited.map(({ path }) => path));

  await git.run(["read-tree", to], WHOLE_TREE);
  // Git prefers the attributes on disk to those in the index, so it must not see ones that are about to change.
  const hasNewAttributes = changes.some(({ path }) => posix.basename(path) === ".gitattributes");
  const writer = hasNewAttributes ? git.with({ GIT_DIR: gitFolder, GIT_WORK_TREE: incoming }) : git;
  const place = hasNewAttributes ? [] : [`--prefix=${incoming}/`];
  await writer.feed(["checkout-index", ...place, "-z", "--stdin"], arriving, {
    settings: [...WHOLE_TREE.settings, ...(await settingsToRequireFilters(git))],
  });
  await finishFiles(git, incoming, changes, rewrite);
  makeRoomForLeaving(checkout, staging, leaving);

  const files = changes.map(({ path, oldMode, newMode }) => {
    const file = { path, before: before.get(path), after: newMode && fingerprintOf(incoming, path) };
    if (oldMode && !file.before) throw changedMeanwhile([path]);
    if (newMode && !file.after) throw new Error(`git did not write ${path}`);
    return file;
  });
  const { modesFrom, origin } = rewrite;
  return { format: 1, checkout, staging, files, origin, ...folderChanges(checkout, arriving, modesFrom) };
}

/** As `stage`, to take back the swap `done`, whose files went to `kept`. No filter of git's touches them. */
export async function stageReversal(
  done: Swap & { id: string },
  kept: string,
  staging: string,
  force: boolean,
): Promise<Swap> {
  const { checkout } = done;
  const incoming = makeStaging(staging);
  const paths = done.files.map(({ path }) => path);
  const [present, saved] = [
    new Set(filesAmong(checkout, paths)),
    new Set(isFolder(kept) ? filesAmong(kept, paths) : []),
  ];
  // Of a swap that was undone, only the files that could not be put back were kept.
  const wanted = done.files
    .filter(({ path, before }) => (before ? saved : present).has(path))
    .map((file) => ({ ...file, now: present.has(file.path) ? fingerprintOf(checkout, file.path) : undefined }));
  const edited = wanted.filter(({ now, after }) => now !== after).map(({ path }) => path);
  if (edited.length > 0 && !force)
    throw new HandbellError(
      "refused",
      `Nothing was written, since these have been changed again:\n${listFiles(edited)}\nTo save what they hold now, and replace them anyway: handbell replaced restore ${done.id} --force`,
    );
  const changes = wanted.map(({ path, before, now }) => ({ path, oldMode: now && PLAIN, newMode: before && PLAIN }));
  refuseUnwritable(checkout, changes);

  const arriving = wanted.filter(({ before }) => before).map(({ path }) => path);
  for (const path of arriving) {
    await cp(join(kept, path), join(incoming, path), { verbatimSymlinks: true });
    const old = regularFile(kept, path);
    if (old) await finishFile(incoming, path, old, old.mode);
  }
  makeRoomForLeaving(
    checkout,
    staging,
    wanted.filter(({ now }) => now).map(({ path }) => path),
  );
  const files = wanted.map(({ path, now }) => ({ path, before: now, after: fingerprintOf(incoming, path) }));
  return { format: 1, checkout, staging, files, ...folderChanges(checkout, arriving, kept) };
}

/** Gives the folder for the files that come in. */
function makeStaging(staging: string): string {
  makePrivateFolder(join(staging, "new"));
  writeFileSync(join(staging, ".gitignore"), "*\n");
  return join(staging, "new");
}

/** The folders have the modes of the checkout's, for when their files are brought back. */
function makeRoomForLeaving(checkout: string, staging: string, leaving: string[]): void {
  if (leaving.length > 0) mkdirSync(join(staging, "old"));
  for (const folder of parentsOf(leaving))
    mkdirSync(join(staging, "old", folder), { recursive: true, mode: modeOfFolder(checkout, folder) });
}

/** Each before those in it. */
function parentsOf(paths: string[]): string[] {
  return [...new Set(paths.flatMap((path) => stepsTo(path).slice(0, -1)))];
}

function modeOfFolder(top: string | undefined, folder: string): number {
  return !top || firstNonFolder(top, folder) ? 0o777 : (lstatSync(join(top, folder)).mode & 0o777) | 0o700;
}

function refuseUnwritable(checkout: string, changes: TreeChange[]): void {
  const refuse = (paths: string[], advice: string) => {
    if (paths.length > 0) throw new HandbellError("refused", `Nothing was written. ${advice}:\n${listFiles(paths)}`);
  };
  const pathsWhere = (test: (change: TreeChange) => unknown) => changes.filter(test).map(({ path }) => path);
  refuse(pathsWhere(isRepository), "These are repositories of their own, which you must change by hand");
  refuse(
    pathsWhere(({ path }) => path.includes(UNREADABLE)),
    "Rename these, whose names are not UTF-8",
  );
  // In lower case, for a disk that ignores it. Elsewhere the swap finds what this lets pass.
  const leaving = new Set(pathsWhere(({ newMode }) => !newMode).map((path) => path.toLowerCase()));
  const obstacles = pathsWhere(({ oldMode }) => !oldMode).flatMap((path) => obstaclesTo(checkout, path));
  refuse(
    [...new Set(obstacles)].filter((path) => !leaving.has(path.toLowerCase())),
    `Move these out of the way in ${checkout}`,
  );
}

/** The files that would have to go for this one to be made. */
function obstaclesTo(top: string, path: string): string[] {
  const found = firstNonFolder(top, path);
  if (found) return found.exists ? [found.path] : [];
  return entriesBelow(top, path).flatMap((entry) => (entry.isFolder ? [] : [entry.path]));
}

/** When a filter that is not required fails, git writes what it stores, such as a pointer, in place of the content. */
async function settingsToRequireFilters(git: Git): Promise<string[]> {
  const found = await git.list(["config", "-z", "--get-regexp", "^filter\\..*\\.(smudge|process)$"], { tolerate: 1 });
  return found.flatMap((entry) => /^(.*)\.\w+\n./.exec(entry)?.[1] ?? []).map((filter) => `${filter}.required=true`);
}

/** Gives each file the owner and mode of the one that it succeeds, and sees that it is on the disk. */
async function finishFiles(
  git: Git,
  incoming: string,
  changes: TreeChange[],
  { from, to, modesFrom, isPrivate }: Rewrite,
) {
  const renames = await renamesBetween(git, from, to);
  const oldModes = new Map(changes.map(({ path, oldMode }) => [path, oldMode]));
  for (const { path, newMode } of changes) {
    const made = regularFile(incoming, path);
    if (!made) continue;
    const oldPath = renames.get(path) ?? path;
    const old = regularFile(git.folder, oldPath);
    const allowed = modesFrom ? regularFile(modesFrom, path)?.mode : isPrivate?.(path) ? 0 : undefined;
    const mode = old
      ? inheritedMode(old.mode, oldModes.get(oldPath), newMode)
      : made.mode & ((allowed ?? 0o777) | 0o700);
    await finishFile(incoming, path, old, mode);
  }
}

async function finishFile(incoming: string, path: string, owner: Stats | undefined, mode: number): Promise<void> {
  const made = lstatSync(join(incoming, path));
  // The copy of a read-only file is read-only.
  if (!(made.mode & 0o200)) chmodSync(join(incoming, path), 0o600);
  const file = await open(join(incoming, path), "r+");
  try {
    if (owner && (owner.uid !== made.uid || owner.gid !== made.gid))
      await file
        .chown(owner.uid, owner.gid)
        .catch(() => file.chown(made.uid, owner.gid))
        .catch(unlessForbidden);
    if ((mode & 0o7777) !== ((await file.stat()).mode & 0o7777)) await file.chmod(mode & 0o7777);
    await file.sync();
  } finally {
    await file.close();
  }
}

function unlessForbidden(error: unknown): void {
  if (!hasCode(error, "EPERM", "EINVAL")) throw error;
}

/** Git knows only whether a file is executable. One that becomes so may be run by those who may read it. */
function inheritedMode(mode: number, oldGitMode?: string, newGitMode?: string): number {
  if (oldGitMode === newGitMode) return mode;
  return newGitMode === EXECUTABLE ? mode | ((mode & 0o444) >> 2) : mode & ~0o111;
}

function regularFile(top: string, path: string): Stats | undefined {
  const stats = isFileIn(top, path) ? lstatSync(join(top, path)) : undefined;
  return stats?.isFile() ? stats : undefined;
}

function folderChanges(checkout: string, arriving: string[], modesFrom: string | undefined) {
  const foldersToRemove = arriving
    .filter((path) => !firstNonFolder(checkout, path))
    .flatMap((path) => [{ path, isFolder: true }, ...entriesBelow(checkout, path)])
    .filter(({ isFolder }) => isFolder)
    .map(({ path }) => ({ path, mode: lstatSync(join(checkout, path)).mode & 0o7777 }));
  const foldersToMake = parentsOf(arriving).filter((path) => firstNonFolder(checkout, path));
  const folderModes = Object.fromEntries(foldersToMake.map((path) => [path, modeOfFolder(modesFrom, path)]));
  return { foldersToMake, foldersToRemove, folderModes };
}
