import type { Git } from "../platform/git";
import { WHOLE_TREE } from "./files-on-disk";

const ABSENT = "000000";
export const PLAIN = "100644";
export const EXECUTABLE = "100755";
const REPOSITORY = "160000";

/** One path at which two trees differ. A mode is git's, and is missing where the tree has no such file. */
export interface TreeChange {
  path: string;
  oldMode?: string;
  newMode?: string;
  oldId?: string;
  newId?: string;
}

/** A rename counts as a deletion and an addition. */
export async function changesBetween(git: Git, from: string, to: string): Promise<TreeChange[]> {
  const raw = await git.run(["diff-tree", "-r", "-z", "--raw", "--no-renames", "--ignore-submodules=none", from, to]);
  const modeOf = (mode?: string) => (mode === ABSENT ? undefined : mode);
  return [...raw.matchAll(/:(\d+) (\d+) (\w+) (\w+) \w+\0([^\0]*)\0/g)].map(
    ([, oldMode, newMode, oldId, newId, path = ""]) => ({
      path,
      oldMode: modeOf(oldMode),
      newMode: modeOf(newMode),
      oldId,
      newId,
    }),
  );
}

export async function pathsBetween(git: Git, from: string, to: string): Promise<Set<string>> {
  return new Set((await changesBetween(git, from, to)).map(({ path }) => path));
}

export function reversed({ path, oldMode, newMode, oldId, newId }: TreeChange): TreeChange {
  return { path, oldMode: newMode, newMode: oldMode, oldId: newId, newId: oldId };
}

/** Gives these paths their new side in the index, and touches no file. */
export function putInIndex(git: Git, changes: TreeChange[]): Promise<void> {
  const entries = changes.map(({ path, newMode = "0", newId }) => `${newMode} ${newId}\t${path}`);
  return git.feed(["update-index", "-z", "--index-info"], entries);
}

/** The tree of `base`, with these changes made. `git` must have an index of its own. */
export async function treeWithChanges(git: Git, base: string, changes: TreeChange[]): Promise<string> {
  if (changes.length === 0) return git.line(["rev-parse", `${base}^{tree}`]);
  await git.run(["read-tree", base], WHOLE_TREE);
  await putInIndex(git, changes);
  return git.line(["write-tree"]);
}

export async function linesBetween(git: Git, from: string, to: string): Promise<{ added: number; removed: number }> {
  const summary = await git.with({ LC_ALL: "C" }).run(["diff-tree", "-r", "-M", "--shortstat", from, to]);
  const figureOf = (word: string) => Number(new RegExp(`(\\d+) ${word}`).exec(summary)?.[1] ?? 0);
  return { added: figureOf("insertion"), removed: figureOf("deletion") };
}

/** The old path of each renamed file, by its new one. */
export async function renamesBetween(git: Git, from: string, to: string): Promise<Map<string, string>> {
  const raw = await git.run(["diff-tree", "-r", "-z", "--name-status", "-M", "--diff-filter=R", from, to]);
  return new Map([...raw.matchAll(/R\d*\0([^\0]*)\0([^\0]*)\0/g)].map(([, old = "", path = ""]) => [path, old]));
}

/** A submodule or a nested repository, of which a tree has only the commit's id. */
export function isRepository({ oldMode, newMode }: TreeChange): boolean {
  return oldMode === REPOSITORY || newMode === REPOSITORY;
}
