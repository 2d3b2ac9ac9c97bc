import { HandbellError } from "../platform/errors";
import type { Git } from "../platform/git";
import { treeWithFiles, WHOLE_TREE } from "./files-on-disk";

export interface Merge {
  /** The tree that the checkout's files were found to be. */
  from: string;
  /** The tree that they would become, with markers in text that conflicts. */
  to: string;
  conflicts: string[];
}

/**
 * Merges `base`..`theirs`, which changes `files`, with what those files hold in the checkout now, committed or not.
 * It changes no file. `git` must have an index of its own.
 */
export async function mergeWithCheckout(git: Git, base: string, theirs: string, files: string[]): Promise<Merge> {
  const from = await treeWithFiles(git, base, files);
  return { from, ...(await mergeCommits(git, await git.commit(from, [base]), theirs)) };
}

export async function mergeCommits(git: Git, ours: string, theirs: string): Promise<Omit<Merge, "from">> {
  const [to = "", ...conflicts] = await git.list(
    ["merge-tree", "--write-tree", "--name-only", "--no-messages", "-z", ours, theirs],
    { settings: [...WHOLE_TREE.settings, "merge.directoryRenames=false"], tolerate: 1 },
  );
  // A conflict also ends with 1, but then there is a tree.
  if (!to) throw new HandbellError("failed", `Git could not merge the changes in ${git.folder}.`);
  return { to, conflicts };
}
