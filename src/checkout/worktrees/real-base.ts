// What a worktree's work is measured from, now that its agent may have rebased, merged or cleaned up.
import type { Environment } from "../../platform/environment";
import { Git } from "../../platform/git";
import { mergeCommits } from "../merge";
import { changesBetween, treeWithChanges } from "../tree-changes";
import { isAncestor } from "./commits";
import type { WorktreeRecord } from "./records";

/** `git` is in the worktree, with an index of its own. `tree` is what the worktree holds. */
export async function realBaseOf(git: Git, record: WorktreeRecord, tree: string, env: Environment): Promise<string> {
  let { base } = record;
  for (const shared of await commitsSharedWithCheckout(git, record, env))
    if (!(await isAncestor(git, shared, base))) base = await movedOnto(git, base, shared);
  return withoutDroppedRuleFiles(git, record, base, tree);
}

/** Where the worktree's history meets that of the branches which its work is meant for, or of their upstreams. */
async function commitsSharedWithCheckout(git: Git, { start, checkout }: WorktreeRecord, env: Environment) {
  const head = await git.commitNamed("HEAD");
  if (!head || head === start?.commit) return [];
  const inCheckout = Git.in(checkout, env);
  const [own, present, tip] = await Promise.all([git.branch(), inCheckout.branch(), inCheckout.commitNamed("HEAD")]);
  const refs = [
    ...[present, start?.branch].flatMap((branch) => (branch ? `refs/heads/${branch}` : [])),
    start?.ref ?? [],
  ];
  const upstreams = await Promise.all(
    refs.flat().map((ref) => git.line(["for-each-ref", "--format=%(upstream)", ref])),
  );
  // A branch that the agent is on has the agent's own commits.
  const others = new Set([...refs.flat(), ...upstreams].filter((ref) => ref && ref !== `refs/heads/${own}`));
  const tips = [tip, ...(await Promise.all([...others].map((ref) => git.commitNamed(ref))))].flatMap((id) => id ?? []);
  if (tips.length === 0) return [];
  return (await git.run(["merge-base", "--all", head, ...tips], { tolerate: 1 })).match(/\w+/g) ?? [];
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

/** An agent that stashes or cleans away the user's uncommitted rule files does not mean that the user should lose them. */
async function withoutDroppedRuleFiles(git: Git, { start }: WorktreeRecord, base: string, tree: string) {
  if (!start?.ruleFiles.length) return base;
  const given = new Set(start.ruleFiles);
  const touched = (await changesBetween(git, base, tree)).filter(({ path }) => given.has(path));
  if (touched.length === 0) return base;
  const unlikeCommit = new Set((await changesBetween(git, start.commit, tree)).map(({ path }) => path));
  const dropped = touched.filter(({ path }) => !unlikeCommit.has(path));
  return dropped.length > 0 ? git.commit(await treeWithChanges(git, base, dropped), [base]) : base;
}
