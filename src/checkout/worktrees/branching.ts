// A worktree's work on a branch, which changes nothing in the checkout.
import { rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Environment } from "../../platform/environment";
import { HandbellError, messageOf } from "../../platform/errors";
import { Git } from "../../platform/git";
import { oneLine } from "../../platform/text";
import { listFiles } from "../../protocol/worktrees/worktree";
import { changesBetween, pathsBetween, treeWithChanges } from "../tree-changes";
import { gitInWorktree, isAncestor } from "./commits";
import { commitTree } from "./committing";
import { isFurnished } from "./furnishing";
import type { WorktreeRecord } from "./records";
import type { Work } from "./survey";

interface Branching {
  branch: string;
  /** Handbell has put work on it before, so it may move forward. */
  isOurs: boolean;
  message: string;
  env: Environment;
  scratch: string;
}

/** Commits what the agent has not, on top of its own commits, and gives that a branch. Gives the branch's commit. */
export async function putOnBranch(
  record: WorktreeRecord,
  { base, snapshot }: Work,
  { branch, isOurs, message, env, scratch }: Branching,
): Promise<string> {
  const [git, inCheckout] = [gitInWorktree(record, env), Git.in(record.checkout, env)];
  const head = await git.commitNamed("HEAD");
  const existing = await requireFreeBranch(git, branch, isOurs, head);
  if (head) await refuseIfFurnishingIsCommitted(git, record, base);
  const tree = await withoutWhatWasGiven(git.with({ GIT_INDEX_FILE: join(scratch, "branch.index") }), record, snapshot);
  const mergedIn = await commitMergedIn(git, record, head);
  if (mergedIn || !head || (await changesBetween(git, head, tree)).length > 0) {
    // Hooks that a tool installs in the checkout, as husky does, are ignored files which the worktree lacks.
    const hooks = await inCheckout.withHooks().line(["rev-parse", "--path-format=absolute", "--git-path", "hooks"]);
    const mergeHead = join(record.gitFolder, "MERGE_HEAD");
    try {
      if (mergedIn) writeFileSync(mergeHead, `${mergedIn}\n`);
      await commitTree(git, tree, message, scratch, [`core.hooksPath=${hooks}`]);
    } catch (error) {
      throw new HandbellError(
        "failed",
        `No branch was made. Your hooks ran in the worktree, which needs a set-up if they use installed packages.\n${messageOf(error)}`,
      );
    } finally {
      rmSync(mergeHead, { force: true });
    }
    await git.run(["reset", "--quiet"]);
  }
  const commit = (await git.commitNamed("HEAD")) ?? "";
  if (branch !== (await git.branch()))
    await git.run(["branch", "--no-track", ...(existing ? ["--force"] : []), "--", branch, commit]);
  return commit;
}

/** Says whether it exists. One does that the agent is on, or that earlier work was put on. */
async function requireFreeBranch(git: Git, branch: string, isOurs: boolean, head = "HEAD"): Promise<boolean> {
  const ref = `refs/heads/${branch}`;
  const normal = await git.line(["check-ref-format", "--normalize", ref], { tolerate: 1 });
  if (normal !== ref || /^(-|HEAD$|@$)/.test(branch))
    throw new HandbellError(
      "usage",
      `"${oneLine(branch)}" cannot be the name of a branch. Choose one such as add-discount.`,
    );
  const tip = await git.commitNamed(ref);
  // A branch is a file, so `fix` and `fix/a` cannot both be.
  const all = await git.run(["for-each-ref", "--format=%(refname:lstrip=2)", `refs/heads/${branch.split("/")[0]}`]);
  const clash = all.split("\n").find((other) => other.startsWith(`${branch}/`) || branch.startsWith(`${other}/`));
  if (clash)
    throw new HandbellError("refused", `Git cannot have ${branch} beside the branch ${clash}. Choose another name.`);
  if (!tip) return false;
  if (branch === (await git.branch()) || (isOurs && (await isAncestor(git, tip, head)))) return true;
  throw new HandbellError("refused", `There is a branch ${branch} already. Choose another name.`);
}

/** The branch would keep it in its history, even if a later commit deleted it. */
async function refuseIfFurnishingIsCommitted(git: Git, record: WorktreeRecord, base: string): Promise<void> {
  const log = ["log", "--no-show-signature", "--format=", "--name-only", "--no-renames", "--diff-filter=A", "-z"];
  const added = await git.list([...log, "HEAD", "--not", base, "--"]);
  const committed = [...new Set(added.filter((path) => isFurnished(record, path)))];
  if (committed.length > 0)
    throw new HandbellError(
      "refused",
      `No branch was made. The agent has committed files that were only copied or installed for it:\n${listFiles(committed)}\nHave it take them out of its commits, or apply with --commit, which leaves them out.`,
    );
}

/** Leaves out rule files and what the set-up made, unless the agent has changed or committed them. The work builds on the rest. */
async function withoutWhatWasGiven(git: Git, { start, given = [] }: WorktreeRecord, snapshot: string): Promise<string> {
  let tree = await treeWithChanges(git, snapshot, []);
  for (const { kind, from, to } of given.toReversed()) {
    if (!start || kind === "handed back" || (kind === "uncommitted" && start.hasChanges)) continue;
    const [changed, committed] = await Promise.all([
      pathsBetween(git, to, tree),
      pathsBetween(git, start.commit, "HEAD"),
    ]);
    const waysBack = await changesBetween(git, to, from);
    tree = await treeWithChanges(
      git,
      tree,
      waysBack.filter(({ path }) => !changed.has(path) && !committed.has(path)),
    );
  }
  return tree;
}

/** The checkout's commit whose changes came with a conflict that was handed back, unless the history has it by now. */
async function commitMergedIn(git: Git, { handedBack, base }: WorktreeRecord, head: string | undefined) {
  const { commit } = handedBack ?? {};
  return commit && head && (await isAncestor(git, commit, base)) && !(await isAncestor(git, commit, head))
    ? commit
    : undefined;
}
