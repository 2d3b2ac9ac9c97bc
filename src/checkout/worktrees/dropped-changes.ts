// What Handbell puts into a worktree is uncommitted there, so an agent's stash, reset or clean drops it.
// Measured from a base that has it, the work would then take it out of the user's own files.
import type { Git } from "../../platform/git";
import { mergeTrees } from "../merge";
import { changesBetween, pathsBetween, type TreeChange, treeWithChanges } from "../tree-changes";
import type { Reflog } from "./commits";
import type { WorktreeRecord } from "./records";

type Given = NonNullable<WorktreeRecord["given"]>[number];

/** The base without those changes, and the files in which they were the user's. `git` has an index of its own. */
export async function withoutDroppedChanges(
  git: Git,
  record: WorktreeRecord,
  { tree, reflog, ...known }: { base: string; tree: string; reflog: Reflog },
): Promise<{ base: string; spared: string[] }> {
  let { base } = known;
  const spared = new Set<string>();
  for (const given of record.given?.toReversed() ?? []) {
    const touched = await touchedSince(git, given, base, tree);
    if (touched.length === 0) continue;
    // The checkout never had the set-up's changes, so a file that has both is all the agent's.
    const dropped = given.kind === "setup" ? touched : await droppedAmong(git, touched, { given, tree, reflog });
    if (dropped.length > 0) base = await git.commit(await treeWithChanges(git, base, dropped), [base]);
    if (given.kind !== "setup") for (const { path } of dropped) spared.add(path);
  }
  return { base, spared: [...spared] };
}

/** The way back, for each file that was given, is still so in the base, and is otherwise in the worktree. */
async function touchedSince(git: Git, { from, to }: Given, base: string, tree: string): Promise<TreeChange[]> {
  const [waysBack, superseded, touched] = await Promise.all([
    changesBetween(git, to, from),
    pathsBetween(git, to, base),
    pathsBetween(git, base, tree),
  ]);
  return waysBack.filter(({ path }) => touched.has(path) && !superseded.has(path));
}

/** Those that are as before. After a clean-up, also those that the agent has changed, if they are nearer to that than to what was given. */
async function droppedAmong(
  git: Git,
  touched: TreeChange[],
  { given, tree, reflog }: { given: Given; tree: string; reflog: Reflog },
): Promise<TreeChange[]> {
  const [sinceBefore, sinceGiven] = await Promise.all([
    distancesOf(git, given.from, tree),
    distancesOf(git, given.to, tree),
  ]);
  const asBefore = touched.filter(({ path }) => !sinceBefore.has(path));
  // A stash is a reset too.
  const wasReset = reflog
    .slice(0, Math.max(0, reflog.length - given.reflogLength))
    .some(({ deed }) => deed.startsWith("reset: "));
  if (wasReset || asBefore.length > 0)
    return touched.filter(({ path }) => (sinceBefore.get(path) ?? 0) <= (sinceGiven.get(path) ?? 0));

  // Restoring one file leaves no trace in the reflog. It shows as all of the user's lines gone, with the agent's elsewhere.
  const users = await distancesOf(git, given.from, given.to);
  const undone = touched.filter(
    ({ path }) => sinceGiven.get(path) === (users.get(path) ?? 0) + (sinceBefore.get(path) ?? 0),
  );
  if (undone.length === 0) return [];
  const rewritten = new Set((await mergeTrees(git, given.from, given.to, tree)).conflicts);
  return undone.filter(({ path }) => !rewritten.has(path));
}

/** In lines, for each file that differs. */
async function distancesOf(git: Git, from: string, to: string): Promise<Map<string, number>> {
  const entries = await git.list(["diff-tree", "-r", "-z", "--numstat", "--no-renames", from, to]);
  return new Map(
    entries.map((entry) => {
      const [, added, removed, path = ""] = /^(\S+)\t(\S+)\t(.*)$/s.exec(entry) ?? [];
      // A binary file has no lines, and is as far from one as from the other.
      return [path, Number(added) + Number(removed) || 1];
    }),
  );
}
