// What a checkout really holds. Paths are git's: from the top, with forward slashes. No link is ever followed.
import { lstatSync, readdirSync } from "node:fs";
import { dirname, join } from "node:path";
import type { Git } from "../platform/git";

/** For an index of our own, which has an entry for every file. */
export const WHOLE_TREE = { settings: ["core.sparseCheckout=false"] };

/** `a`, `a/b` and `a/b/c`, for `a/b/c`. */
export function stepsTo(path: string): string[] {
  return path.split("/").map((_, index, names) => names.slice(0, index + 1).join("/"));
}

/** The first thing along a path that is not a real folder, from the top down. */
export function firstNonFolder(top: string, path: string): { path: string; exists: boolean } | undefined {
  for (const step of stepsTo(path)) {
    const stats = lstatSync(join(top, step), { throwIfNoEntry: false });
    if (!stats?.isDirectory()) return { path: step, exists: stats !== undefined };
  }
  return undefined;
}

/** A link counts as a file. */
export function isFileIn(top: string, path: string): boolean {
  const found = firstNonFolder(top, path);
  return found?.path === path && found.exists;
}

/** All that lies below a folder, each folder before its contents. */
export function entriesBelow(top: string, folder: string): { path: string; isFolder: boolean }[] {
  return readdirSync(join(top, folder), { withFileTypes: true }).flatMap((entry) => {
    const found = { path: `${folder}/${entry.name}`, isFolder: entry.isDirectory() };
    return found.isFolder ? [found, ...entriesBelow(top, found.path)] : [found];
  });
}

/** `base`, with what the checkout now holds at `paths`, committed or not. `git` must have an index of its own. */
export async function treeWithFiles(git: Git, base: string, paths: string[]): Promise<string> {
  const present = new Set(filesAmong(git.folder, paths));
  const absent = paths.filter((path) => !present.has(path));
  await git.run(["read-tree", base], WHOLE_TREE);
  await git.feed(["update-index", "--force-remove", "-z", "--stdin"], absent, WHOLE_TREE);
  await git.feed(["update-index", "--add", "--replace", "-z", "--stdin"], [...present], WHOLE_TREE);
  return git.line(["write-tree"]);
}

/** By their exact names: on a disk that ignores case, a renamed file would otherwise be found under both. */
export function filesAmong(top: string, paths: string[]): string[] {
  const listings = new Map<string, Set<string>>();
  const isListed = (path: string) => {
    const folder = dirname(join(top, path));
    const names = listings.get(folder) ?? new Set(readdirSync(folder).map((name) => name.normalize()));
    listings.set(folder, names);
    return names.has(path.slice(path.lastIndexOf("/") + 1).normalize());
  };
  return paths.filter((path) => isFileIn(top, path) && stepsTo(path).every(isListed));
}
