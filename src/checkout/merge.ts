import { HandbellError } from "../platform/errors";
import type { Git } from "../platform/git";
import { treeWithFiles, WHOLE_TREE } from "./files-on-disk";
import { changesBetween, treeWithChanges } from "./tree-changes";

export interface Merge {
  /** The tree that the checkout's files were found to be. */
  from: string;
  /** The tree that they would become, with markers in text that conflicts. */
  to: string;
  conflicts: string[];
  /** The ids by which git's markers name the two sides. */
  sides: Sides;
}

interface Sides {
  ours: string;
  theirs: string;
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
  return { to, conflicts, sides: { ours, theirs } };
}

/** Makes the changes `base`..`theirs` to `ours`, whatever their histories. Each is a tree or a commit. */
export async function mergeTrees(git: Git, base: string, ours: string, theirs: string): Promise<Merge> {
  const trees = await git.line(["rev-parse", ...[base, ours, theirs].map((name) => `${name}^{tree}`)]);
  const [baseTree = "", from = "", theirTree = ""] = trees.split("\n");
  const root = await git.commit(baseTree, []);
  return { from, ...(await mergeCommits(git, await git.commit(from, [root]), await git.commit(theirTree, [root]))) };
}

/** The merged tree, with words in place of the ids in its markers. `git` must have an index of its own. */
export async function withLabelledMarkers(git: Git, { from, to, conflicts, sides }: Merge, labels: Sides) {
  const conflicting = new Set(conflicts);
  const labelled = [];
  for (const change of await changesBetween(git, from, to)) {
    if (!conflicting.has(change.path) || !change.newMode || !change.newId) continue;
    // Latin-1 gives every byte back as it was.
    const content = (await git.bytes(["cat-file", "blob", change.newId])).toString("latin1");
    const inBytes = (label: string) => Buffer.from(label).toString("latin1");
    const text = content
      .replaceAll(`< ${sides.ours}`, () => `< ${inBytes(labels.ours)}`)
      .replaceAll(`> ${sides.theirs}`, () => `> ${inBytes(labels.theirs)}`)
      .replace(/^(\|{7,}) [0-9a-f]{4,64}\b/gm, "$1 before both");
    if (!content.includes(sides.ours)) continue;
    const input = Buffer.from(text, "latin1");
    labelled.push({ ...change, newId: await git.line(["hash-object", "-w", "--no-filters", "--stdin"], { input }) });
  }
  return treeWithChanges(git, to, labelled);
}
