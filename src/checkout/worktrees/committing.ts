// The commits that Handbell makes for a person: under their name, with their hooks and their signature.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { HandbellError, messageOf } from "../../platform/errors";
import type { Git } from "../../platform/git";
import { listFiles } from "../../protocol/worktrees/worktree";
import { mergeTrees } from "../merge";
import { changesBetween, pathsBetween, putInIndex, reversed, type TreeChange } from "../tree-changes";
import { copyIndex } from "./commits";
import type { Work } from "./survey";

/** The files are then halfway, and a commit would become a part of it. */
const UNDERWAY = {
  MERGE_HEAD: "merge",
  CHERRY_PICK_HEAD: "cherry-pick",
  REVERT_HEAD: "revert",
  "rebase-merge": "rebase",
  "rebase-apply": "rebase",
  BISECT_LOG: "bisect",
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

  /** The files must have been written, since hooks read those. `byHooks` are those that hooks have changed in the commit. */
  async make(message: string): Promise<{ commit: string; files: string[]; byHooks: string[] }> {
    const { git, head, tree, restaging } = this;
    // The index comes first: one that lagged behind the commit would take the work out again with the person's next.
    await restage(git, restaging);
    try {
      if (await this.isOvertaken()) throw new Error("Another commit was made at the same moment.");
      await commitTree(git, tree, message, this.scratch);
    } catch (error) {
      if (!(await this.isOvertaken())) await restage(git, restaging.map(reversed));
      throw error;
    }
    const commit = (await git.commitNamed("HEAD")) ?? "";
    const byHooks = await changesBetween(git, tree, commit);
    // The commit stands, even if another git has the index now.
    await restage(git, byHooks).catch(() => {});
    await git.run(["update-index", "-q", "--refresh"]).catch(() => {});
    return { commit, files: [...(await pathsBetween(git, head, tree))], byHooks: byHooks.map(({ path }) => path) };
  }
}

/** A file that git was told to overlook stays so. */
async function restage(git: Git, changes: TreeChange[]): Promise<void> {
  if (changes.length === 0) return;
  const staying = new Set(changes.flatMap(({ path, newMode }) => (newMode ? path : [])));
  const marked = (await git.list(["ls-files", "-z", "-v"])).filter((entry) => staying.has(entry.slice(2)));
  await putInIndex(git, changes);
  for (const [tag, flag] of [
    [/^[hs]/, "--assume-unchanged"],
    [/^s/i, "--skip-worktree"],
  ] as const)
    await git.feed(
      ["update-index", flag, "-z", "--stdin"],
      marked.flatMap((entry) => (tag.test(entry) ? entry.slice(2) : [])),
    );
}

/** As `git commit --only` does, it shows the hooks an index that holds nothing else. */
export async function commitTree(git: Git, tree: string, message: string, scratch: string, settings: string[] = []) {
  const own = await withOwnIndex(git, scratch);
  await own.run(["read-tree", "--reset", tree]);
  const stash = await git.commitNamed("refs/stash");
  try {
    await own.withHooks().run(["commit", "--quiet", "--file=-"], { input: message, settings });
  } catch (error) {
    const hasStashed = stash !== (await git.commitNamed("refs/stash"));
    const warning = hasStashed
      ? "\nA hook has made a stash and left it. If you miss changes, look at: git stash list"
      : "";
    throw new HandbellError("failed", `${messageOf(error)}${warning}`);
  }
}

async function withOwnIndex(git: Git, scratch: string): Promise<Git> {
  const copy = join(scratch, "commit.index");
  await copyIndex(await git.line(["rev-parse", "--absolute-git-dir"]), copy);
  return git.with({ GIT_INDEX_FILE: copy });
}

export async function refuseIfUnderway(git: Git): Promise<void> {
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
