// What a worktree's work is measured from, now that its agent may have rebased, merged or cleaned up.
import type { Git } from "../../platform/git";
import { mergeCommits, mergeTrees, mergeWithCheckout } from "../merge";
import { changesBetween, treeWithChanges } from "../tree-changes";
import { isAncestor, type Reflog, reflogOf } from "./commits";
import { withoutDroppedChanges } from "./dropped-changes";
import type { WorktreeRecord } from "./records";

/** `git` is in the worktree, which holds `tree`. It and `inCheckout` each have an index of their own. */
export async function realBaseOf(git: Git, record: WorktreeRecord, tree: string, inCheckout: Git) {
  let base = (await baseAfterRestoring(git, record, tree, inCheckout)) ?? record.base;
  const [head, reflog] = await Promise.all([git.commitNamed("HEAD"), reflogOf(git, record)]);
  if (head && head !== record.start?.commit) {
    for (const shared of await commitsSharedWithCheckout(git, record, { head, reflog, inCheckout }))
      if (!(await isAncestor(git, shared, base))) base = await movedOnto(git, base, shared);
    base = (await baseAtOlderCommit(git, record, { base, head, reflog })) ?? base;
  }
  return withoutDroppedChanges(git, record, { base, tree, reflog });
}

/** Whether the checkout's files have all that was applied to them, which a person may have taken out with git. */
export async function stillHasApplied(inCheckout: Git, { landed }: WorktreeRecord): Promise<boolean> {
  if (!landed?.from || !landed.to) return false;
  const files = (await changesBetween(inCheckout, landed.from, landed.to)).map(({ path }) => path);
  const { from, to, conflicts } = await mergeWithCheckout(inCheckout, landed.from, landed.to, files);
  return from === to && conflicts.length === 0;
}

/** A restored worktree shows all of its work again. What is added to that must not conflict with what was applied. */
async function baseAfterRestoring(git: Git, record: WorktreeRecord, tree: string, inCheckout: Git) {
  const applied = record.landed?.to;
  if (!applied || (await isAncestor(git, applied, record.base))) return undefined;
  const hasMore = (await changesBetween(git, applied, tree)).length > 0;
  return hasMore && (await stillHasApplied(inCheckout, record)) ? applied : undefined;
}

/** Where the worktree's history meets that of the branches which its work is meant for, or of their upstreams. */
async function commitsSharedWithCheckout(
  git: Git,
  { start }: WorktreeRecord,
  { head, reflog, inCheckout }: { head: string; reflog: Reflog; inCheckout: Git },
): Promise<string[]> {
  const [own, present, tip] = await Promise.all([git.branch(), inCheckout.branch(), inCheckout.commitNamed("HEAD")]);
  const branches = [present, start?.branch].flatMap((branch) => (branch ? `refs/heads/${branch}` : []));
  const refs = [...new Set([...branches, ...(start?.ref ? [start.ref] : [])])];
  const upstreams = await Promise.all(refs.map((ref) => git.line(["for-each-ref", "--format=%(upstream)", ref])));
  const idsOf = async (args: string[]) => (await git.run(["merge-base", ...args], { tolerate: 1 })).match(/\w+/g) ?? [];
  const shared: string[] = tip ? await idsOf(["--all", head, tip]) : [];
  const agents = new Set(reflog.filter(({ deed }) => deed.startsWith("commit")).map(({ commit }) => commit));
  for (const ref of new Set([...refs, ...upstreams])) {
    // A branch that the agent is on has the agent's own commits.
    if (!ref || ref === `refs/heads/${own}` || !(await git.commitNamed(ref))) continue;
    // The user may since have amended the commit that the agent rebased onto.
    const former = (await idsOf(["--fork-point", ref, head])).filter((commit) => !agents.has(commit));
    shared.push(...former, ...(await idsOf(["--all", head, ref])));
  }
  return [...new Set(shared)];
}

/** What the base has beyond its commit is carried along, except where that conflicts. */
async function movedOnto(git: Git, base: string, commit: string): Promise<string> {
  if (await isAncestor(git, base, commit)) return commit;
  // Histories that never met cannot be merged.
  if (!(await git.line(["merge-base", base, commit], { tolerate: 1 }))) return base;
  const { to, conflicts } = await mergeCommits(git, commit, base);
  const conflicting = new Set(conflicts);
  const settling = (await changesBetween(git, to, commit)).filter(({ path }) => conflicting.has(path));
  return git.commit(await treeWithChanges(git, to, settling), [base, commit]);
}

/** An agent that looks at an older commit, and stays there, has not taken back the user's later ones. */
async function baseAtOlderCommit(
  git: Git,
  { start }: WorktreeRecord,
  { base, head, reflog }: { base: string; head: string; reflog: Reflog },
): Promise<string | undefined> {
  const visit = reflog.find(({ deed }) => deed.startsWith("checkout: "))?.commit;
  if (!start || !visit || visit === start.commit || (await isAncestor(git, start.commit, head))) return undefined;
  if (!(await isAncestor(git, visit, start.commit)) || !(await isAncestor(git, visit, head))) return undefined;
  const { from, to, conflicts } = await mergeTrees(git, start.commit, base, visit);
  return conflicts.length === 0 && from !== to ? git.commit(to, [base]) : undefined;
}
