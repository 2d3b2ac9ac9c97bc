import { mkdtempSync } from "node:fs";
import { join } from "node:path";
import type { Environment } from "../../platform/environment";
import { HandbellError, messageOf } from "../../platform/errors";
import { entriesOf, makePrivateFolder } from "../../platform/files";
import type { Log } from "../../platform/log";
import { KeyedQueue } from "../../platform/scheduling";
import { howToRestore } from "../../protocol/worktrees/worktree";
import { deleteExpiredFolder, deleteOwnFolder } from "../deleting";
import type { CheckoutWriter } from "../writing/checkout-writer";
import type { WorktreeGate } from "./gate";
import { WorktreeLifecycle } from "./lifecycle";
import type { WorktreeRecord, WorktreeRecords } from "./records";
import { type Survey, surveyOf } from "./survey";

const LOOSE_SCRATCH = "scratch-";

/** A task or session that runs in a worktree. */
export interface Occupant {
  description: string;
  isWorking: boolean;
}

export interface StepDependencies {
  writer: CheckoutWriter;
  gate: WorktreeGate;
  occupantOf(id: string): Promise<Occupant | undefined>;
  log: Log;
}

/** `scratch` is an empty folder that no earlier step has used, so it has no lock that one left. */
type Job<Result> = (record: WorktreeRecord, scratch: string) => Promise<Result>;

/** Runs the steps on worktrees one at a time for each checkout, each on a record that is true. */
export class WorktreeSteps {
  readonly queue = new KeyedQueue();
  readonly lifecycle: WorktreeLifecycle;
  private readonly scratchInUse = new Set<string>();

  constructor(
    readonly records: WorktreeRecords,
    readonly dependencies: StepDependencies,
  ) {
    this.lifecycle = new WorktreeLifecycle(records, dependencies.log);
  }

  behindGate<Result>(id: string, job: Job<Result>): Promise<Result> {
    return this.inOpen(id, (record, scratch) => this.dependencies.gate.whileClosed(id, () => job(record, scratch)));
  }

  inOpen<Result>(id: string, job: Job<Result>): Promise<Result> {
    return this.oneAtATime(id, (record, scratch) => {
      if (!record.isRemoved) return job(record, scratch);
      const wayBack = this.lifecycle.isRestorable(record) ? ` ${howToRestore(id)}` : "";
      throw new HandbellError("usage", `The worktree ${id} has been applied or discarded.${wayBack}`);
    });
  }

  async oneAtATime<Result>(id: string, job: Job<Result>): Promise<Result> {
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

  /** For a job that changes no worktree, and so need not wait its turn. */
  async withScratch<Result>(job: (scratch: string) => Promise<Result>): Promise<Result> {
    makePrivateFolder(this.records.root);
    const scratch = mkdtempSync(join(this.records.root, LOOSE_SCRATCH));
    this.scratchInUse.add(scratch);
    try {
      return await job(scratch);
    } finally {
      await this.clearLooseScratch(scratch);
    }
  }

  async survey(record: WorktreeRecord, env: Environment, scratch: string, shownDigest?: string): Promise<Survey> {
    for (const folder of [record.checkout, record.path]) this.dependencies.writer.recover(folder);
    const survey = await surveyOf(record, env, scratch);
    if (shownDigest !== undefined && shownDigest !== survey.changes.digest)
      throw new HandbellError(
        "refused",
        "The files or the branch have changed meanwhile, so nothing was done. Look at them again.",
      );
    return survey;
  }

  async requireVacant(id: string): Promise<void> {
    const occupant = await this.dependencies.occupantOf(id);
    if (occupant)
      throw new HandbellError("refused", `${occupant.description} still runs in this worktree. End it first.`);
  }

  async requireAtRest(id: string): Promise<void> {
    const occupant = await this.dependencies.occupantOf(id);
    if (occupant?.isWorking)
      throw new HandbellError(
        "refused",
        `${occupant.description} is still at work in this worktree. Wait for it, or stop it.`,
      );
  }

  clearScratch(id: string): void {
    try {
      deleteOwnFolder(this.records.beside(id, "scratch"));
    } catch (error) {
      this.dependencies.log(`Could not tidy up the worktree ${id}`, error);
    }
  }

  /** What a hub that was killed has left. */
  async clearAbandonedScratch(): Promise<void> {
    const all = entriesOf(this.records.root).filter(({ name }) => name.startsWith(LOOSE_SCRATCH));
    for (const scratch of all.map(({ name }) => join(this.records.root, name)))
      if (!this.scratchInUse.has(scratch)) await this.clearLooseScratch(scratch);
  }

  recordOf(id: string): WorktreeRecord {
    const record = this.records.get(id);
    if (!record) throw new HandbellError("usage", `There is no worktree ${id}.`);
    return record;
  }

  private async clearLooseScratch(scratch: string): Promise<void> {
    await deleteExpiredFolder(scratch).catch((error) => this.dependencies.log(`Could not delete ${scratch}`, error));
    this.scratchInUse.delete(scratch);
  }
}
