import { mkdirSync, mkdtempSync } from "node:fs";
import { join, relative } from "node:path";
import { isDeepStrictEqual } from "node:util";
import type { Environment } from "../../platform/environment";
import { HandbellError, messageOf } from "../../platform/errors";
import { isFolder, makePrivateFolder, realPath } from "../../platform/files";
import { Git } from "../../platform/git";
import type { Log } from "../../platform/log";
import { checkoutOf } from "../../platform/repository";
import { KeyedQueue } from "../../platform/scheduling";
import { oneLine } from "../../platform/text";
import {
  type Application,
  describeLoss,
  howToRestore,
  listFiles,
  type RemovedWorktree,
  type Replacement,
  type Reversal,
  SAVED_DAYS,
  type Worktree,
  type WorktreeChanges,
} from "../../protocol/worktree";
import { deleteOwnFolder } from "../deleting";
import type { CheckoutWriter } from "../writing/checkout-writer";
import { isAncestor, keepCommits } from "./commits";
import type { WorktreeGate } from "./gate";
import { savedUntil, WorktreeLifecycle } from "./lifecycle";
import { summaryOf, type WorktreeRecord, type WorktreeRecords } from "./records";
import { type Contents, contentsOf, type Survey, snapshotOf, surveyOf } from "./survey";

/** A task or session that runs in a worktree. */
export interface Occupant {
  description: string;
  isWorking: boolean;
}

interface Dependencies {
  writer: CheckoutWriter;
  gate: WorktreeGate;
  occupantOf(id: string): Promise<Occupant | undefined>;
  log: Log;
}

/** `scratch` is an empty folder that no earlier step has used, so it has no lock that one left. */
type Job<Result> = (record: WorktreeRecord, scratch: string) => Promise<Result>;

/** Gives a task or session a git worktree of its own, and brings what it did there back. */
export class Worktrees {
  private readonly queue = new KeyedQueue();
  private readonly lifecycle: WorktreeLifecycle;

  constructor(
    readonly records: WorktreeRecords,
    private readonly dependencies: Dependencies,
  ) {
    this.lifecycle = new WorktreeLifecycle(records, dependencies.log);
  }

  get gate(): WorktreeGate {
    return this.dependencies.gate;
  }

  get comingsAndGoings() {
    return this.lifecycle.changes;
  }

  /** The last to be removed comes first. */
  get restorable(): RemovedWorktree[] {
    return this.records.all
      .filter((record) => this.lifecycle.isRestorable(record))
      .sort((a, b) => savedUntil(b) - savedUntil(a))
      .map((record) => ({
        ...summaryOf(record),
        removedAt: record.removedAt ?? "",
        restorableUntil: new Date(savedUntil(record)).toISOString(),
      }));
  }

  /** Refuses as `launchIn` would, so that nobody writes a prompt in vain. */
  async checkLaunch(folder: string, env: Environment): Promise<void> {
    await this.lifecycle.checkMake(checkoutForWorktree(folder), env);
  }

  /** Makes a worktree at the checkout's last commit and launches something in its twin of `folder`. If that fails, it goes again. */
  async launchIn<Result>(
    folder: string,
    { label, env }: { label: string; env: Environment },
    launch: (cwd: string, note: string) => Promise<Result>,
  ): Promise<Result> {
    const checkout = checkoutForWorktree(folder);
    const { id, path } = await this.queue.run(checkout, () => this.lifecycle.make(checkout, oneLine(label, 80), env));
    try {
      const cwd = join(path, relative(checkout, realPath(folder)));
      mkdirSync(cwd, { recursive: true });
      const note = `It runs in the worktree ${id}, made from the last commit, without uncommitted changes. To bring its work back, a person runs: handbell worktree apply ${id}`;
      return await launch(cwd, note);
    } catch (error) {
      // One that cannot be discarded stays in the list. The reason that the launch failed matters more.
      await this.discard(id, env, { force: true }).catch(() => {});
      throw error;
    }
  }

  changes(id: string, env: Environment): Promise<WorktreeChanges> {
    return this.inOpen(id, async (record, scratch) => (await this.survey(record, env, scratch)).changes);
  }

  diff(id: string, env: Environment): Promise<string> {
    return this.inOpen(id, async (record, scratch) => {
      const { git, snapshot } = await snapshotOf(record, env, scratch);
      return git.run(["diff-tree", "-r", "-p", "-M", record.base, snapshot], { settings: ["core.quotePath=false"] });
    });
  }

  apply(id: string, env: Environment, wish: { digest?: string; withConflicts?: boolean }): Promise<Application> {
    return this.behindGate(id, async (record, scratch) => {
      const occupant = await this.dependencies.occupantOf(id);
      if (occupant?.isWorking)
        throw new HandbellError(
          "refused",
          `${occupant.description} is still at work in this worktree. Wait for it, or stop it.`,
        );
      const { changes, contents, repositories, merge } = await this.survey(record, env, scratch, wish.digest);
      if (repositories.length > 0)
        throw new HandbellError(
          "refused",
          `Nothing was applied. These are repositories of their own, which you must move out of ${record.path} by hand:\n${listFiles(repositories)}`,
        );
      if (changes.conflicts.length > 0 && !wish.withConflicts)
        throw new HandbellError(
          "refused",
          `Nothing was applied. These conflict with changes in ${record.checkout}:\n${listFiles(changes.conflicts)}\nTo apply with conflict markers, add --conflicts.`,
        );
      const origin = { worktree: id, base: record.base };
      const replaced =
        merge && merge.from !== merge.to
          ? await this.dependencies.writer.write(Git.in(record.checkout, env), {
              ...merge,
              modesFrom: record.path,
              origin,
            })
          : undefined;

      // A binary file has no markers, so the worktree's side of a conflict may exist only there.
      if (changes.conflicts.length > 0) return { ...changes, replaced, kept: "it holds one side of the conflicts" };
      // The files are written, so what fails from here on is only a reason to keep the worktree.
      return { ...changes, replaced, kept: await this.removeOrKeep(record, env, scratch, contents).catch(messageOf) };
    });
  }

  discard(id: string, env: Environment, wish: { digest?: string; force?: boolean }): Promise<Worktree> {
    return this.behindGate(id, async (record, scratch) => {
      await this.requireVacant(id);
      const isUnconditional = wish.force && wish.digest === undefined;
      const loss = !isUnconditional && describeLoss((await this.survey(record, env, scratch, wish.digest)).changes);
      if (loss && !wish.force)
        throw new HandbellError(
          "refused",
          `This worktree holds work that has not been applied.\n${loss}\nTo discard it anyway, add --force. It can be restored for ${SAVED_DAYS} days.`,
        );
      try {
        await this.lifecycle.remove(record, env, scratch, () => this.requireVacant(id));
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
    return this.oneAtATime(id, async (record, scratch) => {
      if (record.isRemoved) await this.lifecycle.restore(record, env, scratch);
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
    return this.queue.run(writer.find(id).checkout, async () => {
      const { checkout, files, origin } = writer.find(id);
      if (!isFolder(checkout))
        throw new HandbellError("failed", `${checkout} is gone. Put the folder back, then try again.`);
      const git = Git.in(checkout, env);
      const applied = origin && this.records.get(origin.worktree);
      // A worktree that was kept counts its work as applied. That ends first, so that no kill leaves it untrue.
      const isRewound = applied && applied.base !== origin.base && (await isAncestor(git, origin.base, applied.base));
      if (isRewound) this.records.save({ ...applied, base: origin.base });
      const reversal = await writer.reverse(git, id, force).catch((error) => {
        if (isRewound) this.records.save(applied);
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
        this.queue
          .run(checkout, () => job(this.recordOf(id)))
          .catch((error) => log(`Could not tidy up the worktree ${id}`, error)),
      );
    await Promise.all([
      ...forEach(async (record) => this.clearScratch(this.lifecycle.settle(record).id)),
      ...forEach((record) => this.lifecycle.deleteIfExpired(record, env)),
      writer.prune().catch((error) => log("Could not delete old copies of replaced files", error)),
    ]);
  }

  /** After `applied` was written. Gives the reason for keeping the worktree, if there is one. */
  private async removeOrKeep(record: WorktreeRecord, env: Environment, scratch: string, applied: Contents) {
    const occupant = await this.dependencies.occupantOf(record.id);
    const { leftBehind, ignored, snapshot } = applied;
    const reason =
      (leftBehind.length > 0 && "it holds work that cannot be applied") ||
      (occupant && `${occupant.description} is open in it`) ||
      (ignored[0] && `it holds files that git ignores, such as ${oneLine(ignored[0])}`) ||
      (!isDeepStrictEqual(applied, await contentsOf(record, env, scratch)) && "it was changed meanwhile");
    if (!reason) return void (await this.lifecycle.remove(record, env, scratch, () => this.requireVacant(record.id)));
    const advanced = { ...record, base: snapshot };
    await keepCommits(advanced, env, scratch);
    this.records.save(advanced);
    return reason;
  }

  private async requireVacant(id: string): Promise<void> {
    const occupant = await this.dependencies.occupantOf(id);
    if (occupant)
      throw new HandbellError("refused", `${occupant.description} still runs in this worktree. End it first.`);
  }

  private async survey(
    record: WorktreeRecord,
    env: Environment,
    scratch: string,
    shownDigest?: string,
  ): Promise<Survey> {
    this.dependencies.writer.recover(record.checkout);
    const survey = await surveyOf(record, env, scratch);
    if (shownDigest !== undefined && shownDigest !== survey.changes.digest)
      throw new HandbellError("refused", "Files have changed meanwhile, so nothing was done. Look at them again.");
    return survey;
  }

  private behindGate<Result>(id: string, job: Job<Result>): Promise<Result> {
    return this.inOpen(id, (record, scratch) => this.gate.whileClosed(id, () => job(record, scratch)));
  }

  private inOpen<Result>(id: string, job: Job<Result>): Promise<Result> {
    return this.oneAtATime(id, (record, scratch) => {
      if (!record.isRemoved) return job(record, scratch);
      const wayBack = this.lifecycle.isRestorable(record) ? ` ${howToRestore(id)}` : "";
      throw new HandbellError("usage", `The worktree ${id} has been applied or discarded.${wayBack}`);
    });
  }

  private async oneAtATime<Result>(id: string, job: Job<Result>): Promise<Result> {
    return this.queue.run(this.recordOf(id).checkout, async () => {
      try {
        const record = this.lifecycle.settle(this.recordOf(id));
        makePrivateFolder(this.records.beside(id, "scratch"));
        return await job(record, mkdtempSync(this.records.beside(id, "scratch", "step-")));
      } catch (error) {
        if (error instanceof HandbellError) throw error;
        throw new HandbellError("failed", `Nothing was done. Mend this, then try again: ${messageOf(error)}`);
      } finally {
        this.clearScratch(id);
      }
    });
  }

  private clearScratch(id: string): void {
    try {
      deleteOwnFolder(this.records.beside(id, "scratch"));
    } catch (error) {
      this.dependencies.log(`Could not tidy up the worktree ${id}`, error);
    }
  }

  private recordOf(id: string): WorktreeRecord {
    const record = this.records.get(id);
    if (!record) throw new HandbellError("usage", `There is no worktree ${id}.`);
    return record;
  }
}

function checkoutForWorktree(folder: string): string {
  if (!isFolder(folder)) throw new HandbellError("usage", `There is no folder ${folder}.`);
  const checkout = checkoutOf(realPath(folder));
  if (!checkout)
    throw new HandbellError(
      "usage",
      `${folder} is not in a git repository, so it can have no worktree. Run "git init" there, or work without a worktree.`,
    );
  return checkout;
}
