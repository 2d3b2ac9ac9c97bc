import { lstatSync, readdirSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { HandbellError } from "../platform/errors";
import { foldersUpFrom } from "../platform/files";
import type { Git } from "../platform/git";
import { listFiles } from "../protocol/worktree";

const MERGING = ["core.sparseCheckout=false", "merge.directoryRenames=false"];

export interface Merge {
  conflicts: string[];
  /** Changes the checkout's files, and neither its index nor its branch. */
  write(): Promise<void>;
}

/**
 * Merges `base`..`theirs`, which changes `files`, with what those files hold in the checkout now, committed or not.
 * `git` must have an index of its own.
 */
export async function mergeInto(git: Git, base: string, theirs: string, files: string[]): Promise<Merge> {
  const options = { settings: MERGING };
  const present = new Set(files.filter((path) => isFileIn(git.folder, path)));
  const update = (flags: string[], paths: Iterable<string>) =>
    git.run(["update-index", ...flags, "-z", "--stdin"], {
      ...options,
      input: [...paths].map((path) => `${path}\0`).join(""),
    });
  await git.run(["read-tree", base], options);
  await update(
    ["--force-remove"],
    files.filter((path) => !present.has(path)),
  );
  await update(["--add", "--replace"], present);
  const ours = await git.commit(await git.line(["write-tree"]), base);
  const [tree = "", ...conflicts] = await git.list(
    ["merge-tree", "--write-tree", "--name-only", "--no-messages", "-z", ours, theirs],
    { ...options, tolerate: 1 },
  );

  const write = async () => {
    const added = await git.list([
      "diff-tree",
      "-r",
      "-z",
      "--name-only",
      "--no-renames",
      "--diff-filter=A",
      ours,
      tree,
    ]);
    const inTheWay = new Set(
      added.flatMap((path) => obstaclesTo(git.folder, path)).filter((path) => !present.has(path)),
    );
    if (inTheWay.size > 0)
      throw new HandbellError(
        "refused",
        `Nothing was applied. Move these out of the way in ${git.folder}:\n${listFiles([...inTheWay])}`,
      );
    // It writes nothing if one of the files has changed since it was read.
    await git.run(["read-tree", "-m", "-u", ours, tree], options);
  };
  return { conflicts, write };
}

/** The first thing along a path that is not a real folder, from the top down. */
function firstNonFolder(top: string, path: string): { path: string; exists: boolean } | undefined {
  const steps = [...foldersUpFrom(path)].filter((step) => dirname(step) !== step).reverse();
  for (const step of steps) {
    const stats = lstatSync(join(top, step), { throwIfNoEntry: false });
    if (!stats?.isDirectory()) return { path: step, exists: stats !== undefined };
  }
  return undefined;
}

function isFileIn(top: string, path: string): boolean {
  const found = firstNonFolder(top, path);
  return found?.path === path && found.exists;
}

/** The files that would have to go for this one to be made. Git would delete them unasked if it ignores them. */
function obstaclesTo(top: string, path: string): string[] {
  const found = firstNonFolder(top, path);
  if (found) return found.exists ? [found.path] : [];
  return readdirSync(join(top, path), { recursive: true, withFileTypes: true })
    .filter((entry) => !entry.isDirectory())
    .map((entry) => relative(top, join(entry.parentPath, entry.name)).replaceAll("\\", "/"));
}
