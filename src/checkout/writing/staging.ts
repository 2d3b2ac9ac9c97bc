// All that is slow or can run out of room, done before any of the person's files is touched.
import { lstatSync, mkdirSync, type Stats, writeFileSync } from "node:fs";
import { open } from "node:fs/promises";
import { dirname, join, posix } from "node:path";
import { HandbellError, hasCode } from "../../platform/errors";
import { makePrivateFolder } from "../../platform/files";
import type { Git } from "../../platform/git";
import { listFiles } from "../../protocol/worktree";
import {
  entriesBelow,
  filesAmong,
  firstNonFolder,
  isFileIn,
  stepsTo,
  treeWithFiles,
  WHOLE_TREE,
} from "../files-on-disk";
import { changesBetween, EXECUTABLE, isRepository, renamesBetween, type TreeChange } from "../tree-changes";
import { changedMeanwhile, fingerprintOf, type Swap } from "./swap";

/** What stands for bytes that are not UTF-8. */
const UNREADABLE = "\uFFFD";

export interface Rewrite {
  /** A tree or a commit, which the files that differ from `to` must still match. */
  from: string;
  to: string;
  /** A folder with the files of `to`. A new file is no more open to others than it is there. */
  modesFrom?: string;
}

/** Fills `staging`, and says what to swap. */
export async function stage(checkoutGit: Git, gitFolder: string, staging: string, rewrite: Rewrite): Promise<Swap> {
  const { from, to } = rewrite;
  const checkout = checkoutGit.folder;
  const [incoming, outgoing] = [join(staging, "new"), join(staging, "old")];
  makePrivateFolder(incoming);
  writeFileSync(join(staging, ".gitignore"), "*\n");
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
  for (const path of leaving) mkdirSync(dirname(join(outgoing, path)), { recursive: true });

  const files = changes.map(({ path, oldMode, newMode }) => {
    const file = { path, before: before.get(path), after: newMode && fingerprintOf(incoming, path) };
    if (oldMode && !file.before) throw changedMeanwhile([path]);
    if (newMode && !file.after) throw new Error(`git did not write ${path}`);
    return file;
  });
  return { format: 1, checkout, staging, files, ...folderChanges(checkout, arriving) };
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
async function finishFiles(git: Git, incoming: string, changes: TreeChange[], { from, to, modesFrom }: Rewrite) {
  const renames = await renamesBetween(git, from, to);
  const oldModes = new Map(changes.map(({ path, oldMode }) => [path, oldMode]));
  for (const { path, newMode } of changes) {
    const made = regularFile(incoming, path);
    if (!made) continue;
    const oldPath = renames.get(path) ?? path;
    const old = regularFile(git.folder, oldPath);
    const file = await open(join(incoming, path), "r+");
    try {
      if (old && (old.uid !== made.uid || old.gid !== made.gid))
        await file
          .chown(old.uid, old.gid)
          .catch(() => file.chown(made.uid, old.gid))
          .catch(unlessForbidden);
      const allowed = modesFrom ? regularFile(modesFrom, path)?.mode : undefined;
      const mode = old
        ? inheritedMode(old.mode, oldModes.get(oldPath), newMode)
        : made.mode & ((allowed ?? 0o777) | 0o700);
      if ((mode & 0o7777) !== (made.mode & 0o7777)) await file.chmod(mode & 0o7777);
      await file.sync();
    } finally {
      await file.close();
    }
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

function folderChanges(checkout: string, arriving: string[]): Pick<Swap, "foldersToMake" | "foldersToRemove"> {
  const parents = new Set(arriving.flatMap((path) => stepsTo(path).slice(0, -1)));
  const foldersToRemove = arriving
    .filter((path) => !firstNonFolder(checkout, path))
    .flatMap((path) => [{ path, isFolder: true }, ...entriesBelow(checkout, path)])
    .filter(({ isFolder }) => isFolder)
    .map(({ path }) => ({ path, mode: lstatSync(join(checkout, path)).mode & 0o7777 }));
  return { foldersToMake: [...parents].filter((path) => firstNonFolder(checkout, path)), foldersToRemove };
}
