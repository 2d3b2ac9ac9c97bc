import type { Git } from "../platform/git";

const ABSENT = "000000";
export const PLAIN = "100644";
export const EXECUTABLE = "100755";
const REPOSITORY = "160000";

/** One path at which two trees differ. A mode is git's, and is missing where the tree has no such file. */
export interface TreeChange {
  path: string;
  oldMode?: string;
  newMode?: string;
}

/** A rename counts as a deletion and an addition. */
export async function changesBetween(git: Git, from: string, to: string): Promise<TreeChange[]> {
  const raw = await git.run(["diff-tree", "-r", "-z", "--raw", "--no-renames", "--ignore-submodules=none", from, to]);
  const modeOf = (mode?: string) => (mode === ABSENT ? undefined : mode);
  return [...raw.matchAll(/:(\d+) (\d+) [^\0]*\0([^\0]*)\0/g)].map(([, oldMode, newMode, path = ""]) => ({
    path,
    oldMode: modeOf(oldMode),
    newMode: modeOf(newMode),
  }));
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
