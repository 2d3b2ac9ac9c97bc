import { isDeepStrictEqual } from "node:util";
import type { Environment } from "../../platform/environment";
import { HandbellError, messageOf } from "../../platform/errors";
import { Git } from "../../platform/git";
import { oneLine } from "../../platform/text";
import { type Application, type LandingWish, listFiles } from "../../protocol/worktrees/worktree";
import { type Merge, withLabelledMarkers } from "../merge";
import { changesBetween } from "../tree-changes";
import { keepCommits } from "./commits";
import { CheckoutCommit, putOnBranch } from "./committing";
import type { WorktreeRecord } from "./records";
import type { WorktreeSteps } from "./steps";
import { type Contents, contentsOf, gitInCheckout, type Survey, YOURS } from "./survey";

/** One landing, with all that its parts need. */
interface Occasion extends Survey {
  record: WorktreeRecord;
  env: Environment;
  scratch: string;
}

export function labelsOf({ id }: WorktreeRecord, branch: string | undefined) {
  return { ours: branch ? `${YOURS} (${branch})` : YOURS, theirs: `the agent's (worktree ${id})` };
}

/** Brings a worktree's work back: into the checkout's files, into a commit there, or onto a branch. */
export class Landing {
  constructor(private readonly steps: WorktreeSteps) {}

  async land(id: string, env: Environment, wish: LandingWish): Promise<Application> {
    refuseIfContradictory(wish);
    return this.steps.behindGate(id, async (record, scratch) => {
      await this.steps.requireAtRest(id);
      const occasion = { ...(await this.steps.survey(record, env, scratch, wish.digest)), record, env, scratch };
      refuseIfHindered(occasion, wish);
      const message = wish.message ?? record.label;
      if (wish.branch !== undefined) return this.ontoBranch(occasion, wish.branch, message);
      if (occasion.changes.conflicts.length > 0) return this.withConflicts(occasion);
      const written = wish.commit ? await this.commit(occasion, message) : { replaced: await this.write(occasion) };
      const applied = { ...record, base: occasion.contents.snapshot, landed: {} };
      // The files are written, so what fails from here on is only a reason to keep the worktree.
      const kept = await this.removeOrKeep(occasion, applied).catch(messageOf);
      return { ...occasion.changes, ...written, kept };
    });
  }

  private async ontoBranch(occasion: Occasion, branch: string, message: string): Promise<Application> {
    const { record, env, scratch, changes, contents } = occasion;
    if (changes.files.length === 0 && record.base === (record.start?.snapshot ?? record.base))
      throw new HandbellError("refused", "The worktree has no changes, so no branch was made.");
    const commit = await putOnBranch(record, contents, { branch, message, env, scratch });
    const landed = { ...record, landed: { branch } };
    const kept = await this.removeOrKeep(occasion, landed).catch(messageOf);
    return { ...changes, conflicts: [], commit, branch, kept };
  }

  /** The worktree then counts as applied, so that what the person resolves does not conflict again. */
  private async withConflicts(occasion: Occasion): Promise<Application> {
    const { record, env, scratch, changes, contents, merge } = occasion;
    const git = gitInCheckout(record, env, scratch);
    const to = merge && (await withLabelledMarkers(git, merge, labelsOf(record, changes.destination.branch)));
    const unmerged = merge ? await conflictsWithoutTheirSide(git, merge, contents) : [];
    const replaced = await this.write(occasion, to);
    const applied = {
      ...record,
      base: contents.snapshot,
      landed: {},
      unmerged: unmerged.length > 0 ? unmerged : undefined,
    };
    const kept = await this.keep(occasion, applied).then(() => "it holds one side of the conflicts", messageOf);
    return { ...changes, replaced, kept };
  }

  private async commit(occasion: Occasion, message: string): Promise<Pick<Application, "replaced" | "commit">> {
    const { record, env, scratch, contents } = occasion;
    const git = Git.in(record.checkout, env);
    const planned = await CheckoutCommit.plan(git, contents, scratch);
    const replaced = await this.write(occasion);
    try {
      return { replaced, commit: await planned?.make(message) };
    } catch (error) {
      // Whoever committed meanwhile may have taken the files along.
      const fate = (await planned?.isOvertaken())
        ? "Another commit was made meanwhile, so look at git status: the work is in your files."
        : await this.takeBack(git, replaced);
      throw new HandbellError(
        "failed",
        `The work was not committed. ${fate} The worktree is kept.\n${messageOf(error)}`,
      );
    }
  }

  /** Says how that went. */
  private async takeBack(git: Git, replaced: string | undefined): Promise<string> {
    const { writer } = this.steps.dependencies;
    const asTheyWere = "Your files are as they were.";
    if (!replaced) return asTheyWere;
    const byForce = async () =>
      `${asTheyWere} What a hook made of them is saved: handbell replaced restore ${await writer.reverse(git, replaced, true)}`;
    return writer
      .reverse(git, replaced)
      .then(() => asTheyWere, byForce)
      .catch(() => `It is in your files. To take it out: handbell replaced restore ${replaced}`);
  }

  private async write({ record, env, merge }: Occasion, to = merge?.to): Promise<string | undefined> {
    if (!merge || !to || merge.from === to) return undefined;
    const rewrite = {
      from: merge.from,
      to,
      modesFrom: record.path,
      origin: { worktree: record.id, base: record.base },
    };
    return this.steps.dependencies.writer.write(Git.in(record.checkout, env), rewrite);
  }

  /** Gives the reason for keeping the worktree, if there is one. It is then kept as `landed`. */
  private async removeOrKeep(occasion: Occasion, landed: WorktreeRecord) {
    const { record, env, scratch, contents } = occasion;
    const { steps } = this;
    const occupant = await steps.dependencies.occupantOf(record.id);
    const { leftBehind, ignored } = contents;
    const reason =
      (leftBehind.length > 0 && "it holds work that cannot be applied") ||
      (occupant && `${occupant.description} is open in it`) ||
      (ignored[0] && `it holds files that git ignores, such as ${oneLine(ignored[0])}`) ||
      (!isDeepStrictEqual(contents, await contentsOf(record, env, scratch)) && "it was changed meanwhile");
    if (reason) await this.keep(occasion, landed);
    // Once it is restored, all of its work can be applied again.
    else
      await steps.lifecycle.remove({ ...landed, base: record.base }, env, scratch, () =>
        steps.requireVacant(record.id),
      );
    return reason || undefined;
  }

  private async keep({ env, scratch }: Occasion, landed: WorktreeRecord): Promise<void> {
    await keepCommits(landed, env, scratch);
    this.steps.records.save(landed);
  }
}

/** Such as a binary file, which can have no markers and stays as the checkout has it. */
async function conflictsWithoutTheirSide(git: Git, { from, to, conflicts }: Merge, { base, snapshot }: Contents) {
  const written = new Set((await changesBetween(git, from, to)).map(({ path }) => path));
  const theirs = new Set(
    (await changesBetween(git, base, snapshot)).flatMap(({ path, newMode }) => (newMode ? path : [])),
  );
  return conflicts.filter((path) => theirs.has(path) && !written.has(path));
}

function refuseIfContradictory({ commit, branch, message, withConflicts }: LandingWish): void {
  const commits = commit || branch !== undefined;
  if (message !== undefined && !commits) throw new HandbellError("usage", "--message needs --commit or --branch.");
  if (message?.trim() === "") throw new HandbellError("usage", "The commit's message is empty.");
  if (withConflicts && commits)
    throw new HandbellError(
      "usage",
      "Conflict markers are not committed. Use --conflicts without --commit and --branch.",
    );
}

function refuseIfHindered({ record, changes, repositories, unresolved }: Occasion, wish: LandingWish): void {
  if (repositories.length > 0)
    throw new HandbellError(
      "refused",
      `Nothing was applied. These are repositories of their own, which you must move out of ${record.path} by hand:\n${listFiles(repositories)}`,
    );
  if (wish.withConflicts || (wish.branch === undefined ? changes.conflicts : unresolved).length === 0) return;
  const cause =
    unresolved.length > 0
      ? `The agent has left conflict markers in these:\n${listFiles(unresolved)}`
      : `These conflict with changes in ${record.checkout}:\n${listFiles(changes.conflicts)}`;
  throw new HandbellError(
    "refused",
    `Nothing was applied. ${cause}\nTo let the agent resolve them: handbell worktree hand-back ${record.id}\nTo resolve them yourself, apply with --conflicts, which leaves markers in your files.`,
  );
}
