import { isDeepStrictEqual } from "node:util";
import type { Environment } from "../../platform/environment";
import { HandbellError, messageOf } from "../../platform/errors";
import { Git } from "../../platform/git";
import { oneLine } from "../../platform/text";
import { type Application, type LandingWish, listFiles } from "../../protocol/worktrees/worktree";
import { type Merge, withLabelledMarkers } from "../merge";
import { changesBetween } from "../tree-changes";
import { putOnBranch } from "./branching";
import { gitInWorktree, keepCommits } from "./commits";
import { CheckoutCommit, refuseIfUnderway } from "./committing";
import { stillHasApplied } from "./real-base";
import type { WorktreeRecord } from "./records";
import type { WorktreeSteps } from "./steps";
import { type Contents, contentsOf, gitInCheckout, type Survey, snapshotOf, THE_AGENTS, YOURS } from "./survey";

const HAS_YOUR_SIDE =
  "The branch has your side of the conflicts that the agent resolved, even where you had not committed it.";

/** One landing, with all that its parts need. */
interface Occasion extends Survey {
  record: WorktreeRecord;
  env: Environment;
  scratch: string;
}

export function labelsOf({ id }: WorktreeRecord, branch: string | undefined) {
  return { ours: branch ? `${YOURS} (${branch})` : YOURS, theirs: `${THE_AGENTS} (worktree ${id})` };
}

/** Brings a worktree's work back: into the checkout's files, into a commit there, or onto a branch. */
export class Landing {
  constructor(private readonly steps: WorktreeSteps) {}

  async land(id: string, env: Environment, wish: LandingWish): Promise<Application> {
    refuseIfContradictory(wish);
    return this.steps.behindGate(id, async (stored, scratch) => {
      await this.steps.requireAtRest(id);
      const record = wish.again ? asNeverApplied(stored) : stored;
      const occasion = { ...(await this.steps.survey(record, env, scratch, wish.digest)), record, env, scratch };
      await refuseIfUnderway(gitInWorktree(record, env));
      refuseIfHindered(occasion, wish);
      const message = wish.message ?? occasion.changes.job;
      if (wish.branch !== undefined) return this.ontoBranch(occasion, wish.branch, message);
      if (occasion.changes.conflicts.length > 0) return this.withConflicts(occasion);
      const written = wish.commit ? await this.commit(occasion, message) : { replaced: await this.write(occasion) };
      // The files are written, so what fails from here on is only a reason to keep the worktree.
      const kept = await this.removeOrKeep(occasion, asApplied(occasion)).catch(messageOf);
      return { ...occasion.changes, ...written, kept };
    });
  }

  private async ontoBranch(occasion: Occasion, branch: string, message: string): Promise<Application> {
    const { record, env, scratch, changes, contents } = occasion;
    if (changes.files.length === 0 && !changes.wasApplied)
      throw new HandbellError("refused", "The worktree has no changes, so no branch was made.");
    const isOurs = this.steps.records.all.some(
      (one) => one.checkout === record.checkout && one.landed?.branch === branch,
    );
    const commit = await putOnBranch(record, contents, { branch, isOurs, message, env, scratch });
    const kept = await this.removeOrKeep(occasion, { ...record, landed: { ...record.landed, branch } }).catch(
      messageOf,
    );
    const notes = record.handedBack ? [HAS_YOUR_SIDE] : [];
    return { ...changes, conflicts: [], notes, commit, branch, kept };
  }

  /** The worktree then counts as applied, so that what the person resolves does not conflict again. */
  private async withConflicts(occasion: Occasion): Promise<Application> {
    const { record, env, scratch, changes, contents, merge } = occasion;
    const git = gitInCheckout(record, env, scratch);
    const to = merge && (await withLabelledMarkers(git, merge, labelsOf(record, changes.destination.branch)));
    const unmerged = merge ? await conflictsWithoutTheirSide(git, merge, contents) : [];
    const replaced = await this.write(occasion, to);
    const applied = { ...asApplied(occasion), unmerged: unmerged.length > 0 ? unmerged : undefined };
    const kept = await this.keep(occasion, applied).then(() => "it holds one side of the conflicts", messageOf);
    return { ...changes, replaced, kept };
  }

  private async commit(occasion: Occasion, message: string): Promise<Partial<Application>> {
    const { record, env, changes } = occasion;
    const git = Git.in(record.checkout, env);
    const planned = await planCommit(git, occasion);
    const replaced = await this.write(occasion);
    try {
      const { commit, files = changes.files, byHooks = [] } = (await planned?.make(message)) ?? {};
      const ofHooks = byHooks.length > 0 ? [`Your hooks have changed these in the commit:\n${listFiles(byHooks)}`] : [];
      return { replaced, commit, files, notes: [...changes.notes, ...ofHooks] };
    } catch (error) {
      // Whoever committed meanwhile may have taken the files along.
      const fate = (await planned?.isOvertaken())
        ? "Another commit was made meanwhile, so look at git status: the work is in your files."
        : await this.takeBack(git, replaced);
      throw new HandbellError(
        "failed",
        `The work was not committed, and the worktree is kept. ${fate}\n${messageOf(error)}`,
      );
    }
  }

  /** Says how that went. It is never done by force, since the user may have saved a file while the hooks ran. */
  private async takeBack(git: Git, replaced: string | undefined): Promise<string> {
    if (!replaced) return "Handbell has changed none of your files.";
    return this.steps.dependencies.writer.reverse(git, replaced).then(
      () => "The work has been taken out of your files again.",
      () =>
        `The work stays in your files, since a hook or you have changed them meanwhile. Commit it yourself, or take it out with: handbell replaced restore ${replaced} --force`,
    );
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
      ((await hasChangedSince(occasion)) && "it was changed meanwhile");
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

/** Its base is left out, since that may depend on the checkout's files, which have just been written. */
async function hasChangedSince({ record, env, scratch, contents }: Occasion): Promise<boolean> {
  const now = await contentsOf(record, env, scratch);
  const uncarried = ({ ignored, leftBehind, nested }: Contents) => [ignored, leftBehind, nested];
  if (!isDeepStrictEqual(uncarried(contents), uncarried(now))) return true;
  if (contents.snapshot === now.snapshot) return false;
  return (await changesBetween(gitInWorktree(record, env), contents.snapshot, now.snapshot)).length > 0;
}

/** For work that was applied, and that a person has then taken out with git. */
export function asNeverApplied(record: WorktreeRecord): WorktreeRecord {
  return { ...record, base: record.landed?.from ?? record.base, landed: undefined, unmerged: undefined };
}

function asApplied({ record, contents }: Occasion): WorktreeRecord {
  return {
    ...record,
    base: contents.snapshot,
    landed: { from: record.landed?.from ?? contents.base, to: contents.snapshot },
  };
}

/** With what was applied earlier and is not yet committed, if the checkout still has that as it was applied. */
async function planCommit(git: Git, { record, env, scratch, contents }: Occasion) {
  if (await stillHasApplied(gitInCheckout(record, env, scratch), record)) {
    const whole = await snapshotOf(asNeverApplied(record), env, scratch);
    const planned = await CheckoutCommit.plan(git, whole, scratch).catch(() => undefined);
    if (planned) return planned;
  }
  return CheckoutCommit.plan(git, contents, scratch);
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
  const handingBack = changes.isCopy ? "" : `\nTo let the agent resolve them: handbell worktree hand-back ${record.id}`;
  throw new HandbellError(
    "refused",
    `Nothing was applied. ${cause}${handingBack}\nTo resolve them yourself, apply with --conflicts, which leaves markers in your files.`,
  );
}
