import { agentNamed } from "../agents";
import type { Agent } from "../agents/agent";
import type { Headless } from "../agents/headless";
import type { KeeperClient } from "../keeper/client";
import { HandbellError } from "../platform/errors";
import { Emitter } from "../platform/events";
import type { Log } from "../platform/log";
import type { StateFolder } from "../platform/state-folder";
import type { Config } from "../protocol/config";
import { hasEnded, type Task } from "../protocol/task";
import type { Adoption } from "../sessions/adoption";
import { type TaskRecord, TaskRecords } from "./records";
import { TaskKeeper } from "./task-keeper";
import { TaskLog } from "./task-log";
import { TaskRun } from "./task-run";

const MIN_PREFIX_LENGTH = 4;

export function headlessOf(agent: Agent): Headless {
  if (!agent.headless) throw new HandbellError("usage", `${agent.label} cannot run tasks.`);
  return agent.headless;
}

/** All tasks, and the queue of those that have not ended. */
export class Tasks {
  readonly records: TaskRecords;
  readonly changes = new Emitter();
  readonly endings = new Emitter<Task>();
  /** In the order of queueing. */
  readonly runs = new Map<string, TaskRun>();
  private readonly admitted = new Set<string>();
  /** How many of its children each task is waiting for. */
  private readonly waits = new Map<string, number>();

  constructor(
    private readonly state: StateFolder,
    private readonly adoption: Adoption,
    private readonly config: () => Config,
    private readonly log: Log,
  ) {
    this.records = new TaskRecords(state);
  }

  /** Picks up the tasks that the last hub left unfinished. */
  async reconcile(): Promise<void> {
    const unfinished = [...this.records.all.values()].filter(({ task }) => !hasEnded(task.state));
    unfinished.sort((a, b) => a.task.createdAt.localeCompare(b.task.createdAt));
    for (const { task } of unfinished) if (task.state !== "queued") this.admitted.add(task.id);
    for (const record of unfinished)
      await this.add(record).catch((error) => this.log(`Could not pick up task ${record.task.id}`, error));
  }

  async add(record: TaskRecord, client?: KeeperClient): Promise<void> {
    const { task } = record;
    const agent = agentNamed(task.agent);
    const keeper = await TaskKeeper.reach(this.state, record.keeper, client);
    const log = new TaskLog(task.log, (error) => this.log(`Could not write the log of task ${task.id}`, error));
    const changed = (lasting: boolean) => {
      if (lasting) this.save(record);
      this.changes.fire();
    };
    const run = new TaskRun(
      {
        state: this.state,
        agent,
        headless: headlessOf(agent),
        record,
        keeper,
        log,
        changed,
        folder: this.records.file(task.id),
      },
      {
        turn: async () =>
          void (await this.changes.until(() => Boolean(this.admitted.has(task.id) || record.stopping || !keeper.env))),
        claimSession: (start) => this.adoption.whileUnowned({ agent, id: task.sessionId ?? "" }, start),
      },
    );
    keeper.changes.on(() => this.changes.fire());
    this.runs.set(task.id, run);
    this.admit();
    void run.run().finally(() => {
      this.runs.delete(task.id);
      this.admitted.delete(task.id);
      this.admit();
      this.endings.fire(task);
    });
  }

  /** By its id, or by a start of it that no other shares. */
  find(id: string): TaskRecord {
    const exact = this.records.all.get(id);
    const starting = () =>
      [...this.records.all.values()].filter(({ task }) => id.length >= MIN_PREFIX_LENGTH && task.id.startsWith(id));
    const [match, other] = exact ? [exact] : starting();
    if (!match) throw new HandbellError("usage", `There is no task "${id}".`);
    if (other) throw new HandbellError("usage", `"${id}" fits more than one task. Give the whole id.`);
    return match;
  }

  /** While the task `waiter` waits, it gives up its place, or a full queue would never let its child start. */
  async waitFor(
    task: Task,
    { waiter = "", timeoutMs, isAbandoned }: { waiter?: string; timeoutMs?: number; isAbandoned?(): boolean } = {},
  ): Promise<void> {
    const count = (change: number) => {
      const waits = (this.waits.get(waiter) ?? 0) + change;
      if (waits > 0) this.waits.set(waiter, waits);
      else this.waits.delete(waiter);
      this.admit();
    };
    count(1);
    await this.changes.until(() => hasEnded(task.state) || isAbandoned?.(), timeoutMs);
    count(-1);
  }

  /** Resolves once it and all that it delegated have ended. A task that has ended stays as it is. */
  async cancel(task: Task): Promise<void> {
    this.runs.get(task.id)?.stop({ state: "cancelled" });
    const children = [...this.records.all.values()].filter((child) => child.task.parentId === task.id);
    await Promise.all([
      ...children.map((child) => this.cancel(child.task)),
      this.runs.has(task.id) && this.waitFor(task),
    ]);
  }

  /** Lets queued tasks start, as far as there are places. */
  admit(): void {
    let places = this.config().tasks.maxRunning - [...this.admitted].filter((id) => !this.waits.has(id)).length;
    const queued = [...this.runs].filter(([id]) => !this.admitted.has(id));
    // A child goes first, since its parent is under way.
    queued.sort(([, a], [, b]) => b.bench.record.plan.depth - a.bench.record.plan.depth);
    for (const [id] of queued) if (places-- > 0) this.admitted.add(id);
    this.changes.fire();
  }

  private save(record: TaskRecord): void {
    try {
      this.records.save(record);
    } catch (error) {
      // A full disk must not end a running agent. Its state stays true for as long as this hub lives.
      this.log(`Could not save task ${record.task.id}`, error);
    }
  }
}
