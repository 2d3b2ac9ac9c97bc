// The commits that Handbell makes for a person: under their name, with their hooks and their signature.
import { existsSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Environment } from "../../platform/environment";
import { HandbellError, messageOf } from "../../platform/errors";
import { Git } from "../../platform/git";
import { oneLine } from "../../platform/text";
import { listFiles } from "../../protocol/worktrees/worktree";
import { mergeTrees } from "../merge";
import { changesBetween, putInIndex, reversed, type TreeChange, treeWithChanges } from "../tree-changes";
import { copyIndex, gitInWorktree, isAncestor } from "./commits";
import type { WorktreeRecord } from "./records";
import type { Work } from "./survey";

/** A commit made now would become a part of it. */
const UNDERWAY = {
  MERGE_HEAD: "merge",
  CHERRY_PICK_HEAD: "cherry-pick",
  REVERT_HEAD: "revert",
  "rebase-merge": "rebase",
  "rebase-apply": "rebase",
};

/** A commit of a worktree's work alone, on whatever the checkout has checked out. */
export class CheckoutCommit {
  private constructor(
    private readonly git: Git,
    private readonly scratch: string,
    private readonly head: string,
    private readonly tree: string,
    /** What the person's index needs in order to differ from the new commit just as it does from the last. */
    private readonly restaging: TreeChange[],
  ) {}

  /** Changes nothing. Gives nothing if the last commit has all of the work already. */
  static async plan(git: Git, { base, snapshot }: Work, scratch: string): Promise<CheckoutCommit | undefined> {
    await refuseIfUnderway(git);
    const head = await git.commitNamed("HEAD");
    if (!head)
      throw new HandbellError(
        "refused",
        `The branch of ${git.folder} has no commit to add to. Apply without committing.`,
      );
    const committed = await mergeTrees(git, base, head, snapshot);
    refuseConflicts(
      committed.conflicts,
      "builds on your uncommitted changes to these, or conflicts with your last commit",
    );
    if (committed.to === committed.from) return undefined;
    const staged = await (await withOwnIndex(git, scratch)).line(["write-tree"]);
    const restaged = await mergeTrees(git, head, staged, committed.to);
    refuseConflicts(restaged.conflicts, "conflicts with what you have staged in these");
    return new CheckoutCommit(git, scratch, head, committed.to, await changesBetween(git, staged, restaged.to));
  }

  async isOvertaken(): Promise<boolean> {
    return (await this.git.commitNamed("HEAD")) !== this.head;
  }

  /** The files must have been written, since hooks read those. */
  async make(message: string): Promise<string> {
    const { git, tree, restaging } = this;
    // The index comes first: one that lagged behind the commit would take the work out again with the person's next.
    await putInIndex(git, restaging);
    try {
      if (await this.isOvertaken()) throw new Error("Another commit was made at the same moment.");
      await commitTree(git, tree, message, this.scratch);
    } catch (error) {
      if (!(await this.isOvertaken())) await putInIndex(git, restaging.map(reversed));
      throw error;
    }
    const commit = (await git.commitNamed("HEAD")) ?? "";
    await this.stageWhatHooksAdded(commit).catch(() => {});
    return commit;
  }

  private async stageWhatHooksAdded(commit: string): Promise<void> {
    const { git, tree } = this;
    const ownStaged = new Set(await git.list(["diff-index", "--cached", "--name-only", "-z", tree]));
    const added = await changesBetween(git, tree, commit);
    await putInIndex(
      git,
      added.filter(({ path }) => !ownStaged.has(path)),
    );
    await git.run(["update-index", "-q", "--refresh"], { tolerate: 1 });
  }
}

/** Commits what the agent has not, on top of its own commits, and gives that a branch. Gives the branch's commit. */
export async function putOnBranch(
  record: WorktreeRecord,
  { snapshot }: Work,
  { branch, message, env, scratch }: { branch: string; message: string; env: Environment; scratch: string },
): Promise<string> {
  const [git, inCheckout] = [gitInWorktree(record, env), Git.in(record.checkout, env)];
  await refuseIfUnderway(git);
  const head = await git.commitNamed("HEAD");
  const existing = await requireFreeBranch(git, record, branch, head);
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
      throw new HandbellError("failed", `No branch was made. ${messageOf(error)}`);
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

/** Says whether it exists. One does that the agent is on, or that this worktree's work was put on before. */
async function requireFreeBranch(git: Git, record: WorktreeRecord, branch: string, head = "HEAD"): Promise<boolean> {
  const ref = `refs/heads/${branch}`;
  const normal = await git.line(["check-ref-format", "--normalize", ref], { tolerate: 1 });
  if (normal !== ref || /^(-|HEAD$|@$)/.test(branch))
    throw new HandbellError(
      "usage",
      `"${oneLine(branch)}" cannot be the name of a branch. Choose one such as add-discount.`,
    );
  const tip = await git.commitNamed(ref);
  if (!tip) return false;
  if (branch === (await git.branch()) || (branch === record.landed?.branch && (await isAncestor(git, tip, head))))
    return true;
  throw new HandbellError("refused", `There is a branch ${branch} already. Choose another name.`);
}

/** Leaves out rule files and what the set-up made. The work builds on all else that it began with. */
async function withoutWhatWasGiven(git: Git, { start }: WorktreeRecord, snapshot: string): Promise<string> {
  if (!start || start.hasChanges) return treeWithChanges(git, snapshot, []);
  const changedByAgent = [
    ...(await changesBetween(git, start.snapshot, snapshot)),
    ...(await changesBetween(git, start.commit, "HEAD")),
  ];
  const kept = new Set(changedByAgent.map(({ path }) => path));
  const given = (await changesBetween(git, start.commit, start.snapshot)).filter(({ path }) => !kept.has(path));
  return treeWithChanges(git, snapshot, given.map(reversed));
}

/** The checkout's commit whose changes came with a conflict that was handed back, unless the history has it by now. */
async function commitMergedIn(git: Git, { handedBack, base }: WorktreeRecord, head: string | undefined) {
  const { commit } = handedBack ?? {};
  return commit && head && (await isAncestor(git, commit, base)) && !(await isAncestor(git, commit, head))
    ? commit
    : undefined;
}

/** As `git commit --only` does, it shows the hooks an index that holds nothing else. */
async function commitTree(git: Git, tree: string, message: string, scratch: string, settings: string[] = []) {
  const own = await withOwnIndex(git, scratch);
  await own.run(["read-tree", "--reset", tree]);
  await own.withHooks().run(["commit", "--quiet", "--file=-"], { input: message, settings });
}

async function withOwnIndex(git: Git, scratch: string): Promise<Git> {
  const copy = join(scratch, "commit.index");
  await copyIndex(await git.line(["rev-parse", "--absolute-git-dir"]), copy);
  return git.with({ GIT_INDEX_FILE: copy });
}

async function refuseIfUnderway(git: Git): Promise<void> {
  const gitFolder = await git.line(["rev-parse", "--absolute-git-dir"]);
  const [, deed] = Object.entries(UNDERWAY).find(([name]) => existsSync(join(gitFolder, name))) ?? [];
  if (deed)
    throw new HandbellError(
      "refused",
      `Nothing was done, since a ${deed} is under way in ${git.folder}. Finish or abort it first.`,
    );
  const unmerged = await git.list(["diff-files", "-z", "--name-only", "--diff-filter=U"]);
  if (unmerged.length > 0)
    throw new HandbellError(
      "refused",
      `Nothing was done. Resolve these in ${git.folder} first:\n${listFiles(unmerged)}`,
    );
}

function refuseConflicts(conflicts: string[], cause: string): void {
  if (conflicts.length > 0)
    throw new HandbellError(
      "refused",
      `Nothing was done. The work cannot be committed alone, since it ${cause}:\n${listFiles(conflicts)}\nCommit your own changes first, or apply it without committing.`,
    );
}
