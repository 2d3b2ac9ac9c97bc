import type { Environment } from "../../platform/environment";
import { HandbellError, messageOf } from "../../platform/errors";
import { isFolder } from "../../platform/files";
import { Git } from "../../platform/git";
import type { Changes } from "../../protocol/requests/reading";
import type { WorktreeFigures } from "../../protocol/worktrees/overview";
import {
  type Application,
  describeLoss,
  type LandingWish,
  type RemovedWorktree,
  type Replacement,
  type Reversal,
  SAVED_DAYS,
  type Worktree,
  type WorktreeChanges,
} from "../../protocol/worktrees/worktree";
import { sidesOf } from "../sides";
import { changesBetween } from "../tree-changes";
import { isAncestor, repositoryOf } from "./commits";
import type { WorktreeGate } from "./gate";
import { bringConflictsInto } from "./handing-back";
import { asNeverApplied, Landing } from "./landing";
import { savedUntil } from "./lifecycle";
import { followMovedProjects } from "./moved-projects";
import { patchOf, worktreeFromPatch } from "./patches";
import { type ProjectSetup, WorktreePreparation } from "./preparation";
import { summaryOf, type WorktreeRecord, type WorktreeRecords } from "./records";
import { type StepDependencies, WorktreeSteps } from "./steps";
import { figuresOf, snapshotOf } from "./survey";

/** Gives a task or session a git worktree of its own, and brings what it did there back. */
export class Worktrees {
  readonly preparation: WorktreePreparation;
  private readonly steps: WorktreeSteps;

  constructor(
    readonly records: WorktreeRecords,
    private readonly dependencies: StepDependencies & { project: ProjectSetup },
  ) {
    this.steps = new WorktreeSteps(records, dependencies);
    this.preparation = new WorktreePreparation(this.steps, dependencies.project);
  }

  get gate(): WorktreeGate {
    return this.dependencies.gate;
  }

  get comingsAndGoings() {
    return this.steps.lifecycle.changes;
  }

  /** The last to be removed comes first. */
  get restorable(): RemovedWorktree[] {
    return this.records.all
      .filter((record) => this.steps.lifecycle.isRestorable(record))
      .sort((a, b) => savedUntil(b) - savedUntil(a))
      .map((record) => ({
        ...summaryOf(record),
        removedAt: record.removedAt ?? "",
        restorableUntil: new Date(savedUntil(record)).toISOString(),
      }));
  }

  changes(id: string, env: Environment, again = false): Promise<WorktreeChanges> {
    return this.steps.inOpen(
      id,
      async (record, scratch) =>
        (await this.steps.survey(again ? asNeverApplied(record) : record, env, scratch)).changes,
    );
  }

  /** It waits for no other step, since a commit's hooks may take minutes. */
  figures(id: string, env: Environment): Promise<WorktreeFigures> {
    return this.steps.withScratch((scratch) => figuresOf(this.steps.recordOf(id), env, scratch));
  }

  /** From its base, or from the files of the worktree `against`. */
  async diff(id: string, env: Environment, against?: string): Promise<string> {
    const { git, from, to } = await this.ends(id, env, against);
    return git.run(["diff-tree", "-r", "-p", "-M", from, to], { settings: ["core.quotePath=false"] });
  }

  async sides(id: string, env: Environment, against?: string): Promise<Changes> {
    const { git, from, to } = await this.ends(id, env, against);
    const changes = (await changesBetween(git, from, to)).map(({ path, oldMode, oldId, newMode, newId }) => ({
      path,
      before: oldMode && `${oldMode} ${oldId}`,
      after: newMode && `${newMode} ${newId}`,
    }));
    return { ...(await sidesOf(git, this.steps.recordOf(id).path, changes)), opaqueCalls: { total: 0, first: [] } };
  }

  patchOf(id: string, env: Environment) {
    return patchOf(this.steps, id, env);
  }

  fromPatch(patch: Parameters<typeof worktreeFromPatch>[1], env: Environment): Promise<Worktree> {
    return worktreeFromPatch({ steps: this.steps, preparation: this.preparation }, patch, env);
  }

  apply(id: string, env: Environment, wish: LandingWish): Promise<Application> {
    return new Landing(this.steps).land(id, env, wish);
  }

  bringConflictsInto(id: string, env: Environment): Promise<string[]> {
    return bringConflictsInto(this.steps, id, env);
  }

  followMovedProjects(folders: string[], env: Environment): Promise<void> {
    return followMovedProjects(this.steps, folders, env);
  }

  discard(id: string, env: Environment, wish: { digest?: string; force?: boolean }): Promise<Worktree> {
    return this.steps.behindGate(id, async (record, scratch) => {
      await this.steps.requireVacant(id);
      const isUnconditional = wish.force && wish.digest === undefined;
      const loss =
        !isUnconditional && describeLoss((await this.steps.survey(record, env, scratch, wish.digest)).changes);
      if (loss && !wish.force)
        throw new HandbellError(
          "refused",
          `This worktree holds work that has not been applied.\n${loss}\nTo discard it anyway, add --force. It can be restored for ${SAVED_DAYS} days.`,
        );
      try {
        await this.steps.lifecycle.remove(record, env, scratch, () => this.steps.requireVacant(id));
      } catch (error) {
        if (error instanceof HandbellError && error.kind === "refused") throw error;
        throw new HandbellError(
          "failed",
          `The worktree is kept, since ${messageOf(error)}\nMend that, then try again.`,
        );
      }
      return summaryOf(record);
    });
  }

  /** One that is there already is left as it is. */
  restore(id: string, env: Environment): Promise<Worktree> {
    return this.steps.oneAtATime(id, async (record, scratch) => {
      if (record.isRemoved) await this.steps.lifecycle.restore(record, env, scratch);
      return summaryOf(record);
    });
  }

  get replacements(): Replacement[] {
    return this.dependencies.writer.reversible.map(({ id, checkout, files, replacedAt, origin }) => ({
      id,
      checkout,
      files: files.map(({ path }) => path),
      replacedAt,
      worktree: origin?.worktree,
    }));
  }

  /** Takes back an apply, or an earlier call of this. */
  async restoreReplaced(id: string, env: Environment, force?: boolean): Promise<Reversal> {
    const { writer } = this.dependencies;
    return this.steps.queue.run(writer.find(id).checkout, async () => {
      const { checkout, files, origin } = writer.find(id);
      if (!isFolder(checkout))
        throw new HandbellError("failed", `${checkout} is gone. Put the folder back, then try again.`);
      const git = Git.in(checkout, env);
      const applied = origin && this.records.get(origin.worktree);
      // A worktree that was kept counts its work as applied. That ends first, so that no kill leaves it untrue.
      const isRewound = applied && applied.base !== origin.base && (await isAncestor(git, origin.base, applied.base));
      if (applied) this.records.save(asBefore(applied, isRewound ? origin.base : applied.base));
      const reversal = await writer.reverse(git, id, force).catch((error) => {
        if (applied) this.records.save(applied);
        throw error;
      });
      return { id: reversal, checkout, files: files.map(({ path }) => path), worktree: origin?.worktree };
    });
  }

  /** At each start and now and then: mends what was cut short, and deletes what has been saved for long enough. */
  async tidy(env: Environment): Promise<void> {
    const { writer, log } = this.dependencies;
    writer.recover();
    const forEach = (job: (record: WorktreeRecord) => Promise<void>) =>
      this.records.all.map(({ id, checkout }) =>
        this.steps.queue
          .run(checkout, () => job(this.steps.recordOf(id)))
          .catch((error) => log(`Could not tidy up the worktree ${id}`, error)),
      );
    await Promise.all([
      ...forEach(async (record) => this.steps.clearScratch(this.steps.lifecycle.settle(record).id)),
      ...forEach((record) => this.steps.lifecycle.deleteIfExpired(record, env)),
      this.steps.clearAbandonedScratch(),
      writer.prune().catch((error) => log("Could not delete old copies of replaced files", error)),
    ]);
  }

  private async ends(id: string, env: Environment, against: string | undefined) {
    const workOf = (its: string) => this.steps.inOpen(its, (record, scratch) => snapshotOf(record, env, scratch));
    if (against && repositoryOf(this.steps.recordOf(id)) !== repositoryOf(this.steps.recordOf(against)))
      throw new HandbellError("usage", `The worktrees ${id} and ${against} are not of the same repository.`);
    const { base, snapshot } = await workOf(id);
    const from = against ? (await workOf(against)).snapshot : base;
    return { git: Git.in(this.steps.recordOf(id).checkout, env), from, to: snapshot };
  }
}

/** The record once its last apply has been taken back. An earlier one may still stand. */
function asBefore(record: WorktreeRecord, base: string): WorktreeRecord {
  const { from } = record.landed ?? {};
  const hasEarlier = from && base !== from && base !== record.base;
  return { ...record, base, unmerged: undefined, landed: hasEarlier ? { from, to: base } : undefined };
}
