import { randomBytes } from "node:crypto";
import { agentNamed } from "../agents";
import type { Agent } from "../agents/agent";
import type { Headless } from "../agents/headless";
import type { KeeperClient } from "../keeper/client";
import { TAKEOVER_MS } from "../keeper/keeper-link";
import { within } from "../platform/awake-time";
import { HandbellError } from "../platform/errors";
import { Emitter } from "../platform/events";
import { isInside, writeIfChanged } from "../platform/files";
import type { Log } from "../platform/log";
import type { StateFolder } from "../platform/state-folder";
import type { Config } from "../protocol/config";
import { hasEnded, type Task } from "../protocol/task";
import type { Adoption } from "../sessions/terminals/adoption";
import { noteAllowable } from "./allowing";
import type { Delegator } from "./delegation/delegator";
import type { TaskRecord, TaskRecords } from "./records";
import { RemoteRun } from "./remote/remote-run";
import { enveloped, MAX_DELIVERED_CHARACTERS, reportOn } from "./result-text";
import { releaseKeepersOfEndedTasks } from "./run/leftovers";
import { TaskKeeper } from "./run/task-keeper";
import { TaskLog } from "./run/task-log";
import { type SetUpWorktree, TaskRun, type TaskTurns } from "./run/task-run";

const MIN_PREFIX_LENGTH = 4;
/** Each holds a keeper, and with it some memory, while it waits. */
const MAX_UNFINISHED_TASKS = 200;
/** It leaves the command time to start and to answer within ten seconds. */
const CANCEL_MS = 9000;

export function headlessOf(agent: Agent): Headless {
  if (!agent.headless) throw new HandbellError("usage", `${agent.label} cannot run tasks.`);
  return agent.headless;
}

/** All tasks, and the queue of those that have not ended. */
export class Tasks {
  readonly changes = new Emitter();
  /** Its end has been recorded, and nobody has been told yet. */
  readonly settlings = new Emitter<Task>();
  /** It has been tidied up after, too. */
  readonly endings = new Emitter<Task>();
  /** In the order of queueing. */
  readonly runs = new Map<string, TaskRun | RemoteRun>();
  private readonly admitted = new Set<string>();
  /** How many of its children each task is waiting for. */
  private readonly waits = new Map<string, number>();

  constructor(
    private readonly state: StateFolder,
    readonly records: TaskRecords,
    private readonly adoption: Adoption,
    private readonly turns: TaskTurns,
    private readonly setUp: SetUpWorktree,
    private readonly config: () => Config,
    private readonly log: Log,
  ) {}

  /** Picks up the tasks that the last hub left unfinished. */
  async reconcile(): Promise<void> {
    // Earlier releases noted this only after a denial.
    for (const record of this.records.all.values())
      if (hasEnded(record.task.state) && !record.task.host && !record.task.allowable?.length) noteAllowable(record);
    releaseKeepersOfEndedTasks(this.state, this.records).catch((error) =>
      this.log("Could not tidy up after an ended task", error),
    );
    const unfinished = [...this.records.all.values()].filter(({ task }) => !hasEnded(task.state));
    unfinished.sort((a, b) => a.task.createdAt.localeCompare(b.task.createdAt));
    for (const { task } of unfinished) if (task.state !== "queued" && !task.host) this.admitted.add(task.id);
    for (const record of unfinished) {
      try {
        this.add(record);
      } catch (error) {
        this.log(`Could not pick up task ${record.task.id}`, error);
      }
    }
    await within(TAKEOVER_MS, Promise.all(this.runs.values().map(({ runContext }) => runContext.keeper.greeted)));
  }

  requireRoom(): void {
    if (this.runs.size >= MAX_UNFINISHED_TASKS)
      throw new HandbellError(
        "refused",
        `${MAX_UNFINISHED_TASKS} tasks are queued or running already. Wait for some to end.`,
      );
  }

  /** What every new task starts with. */
  blank({ parent, session, wantsReport, onBehalfOf }: Delegator) {
    const id = randomBytes(4).toString("hex");
    return {
      id,
      state: "queued",
      createdAt: new Date().toISOString(),
      attempts: [],
      denied: [],
      parentId: parent?.task.id ?? onBehalfOf?.parentId,
      origin: session ?? parent?.task.origin ?? onBehalfOf?.origin,
      // A task hears of all its children before it ends, however it spawned them.
      delivery: wantsReport || parent ? "pending" : undefined,
      log: this.records.file(id, "log.jsonl"),
    } satisfies Partial<Task>;
  }

  /** The caller, such that its new task reports to whoever this one reported to. For a parent that has ended, that is the next above. */
  reportingLike(task: Task, by: Delegator): Delegator {
    const parent = this.records.all.get(task.parentId ?? "");
    if (by.kind !== "person") return { ...by, wantsReport: by.wantsReport ?? (!parent && task.delivery !== undefined) };
    const isListening = parent && !parent.stopping && this.runs.get(parent.task.id)?.isEnding === false;
    if (parent && !isListening) return this.reportingLike(parent.task, by);
    const onBehalfOf = { origin: task.origin, parentId: parent?.task.id };
    return { ...by, onBehalfOf, wantsReport: Boolean(parent || (task.origin && task.delivery)) };
  }

  /** Nothing is awaited between the check, the listing and the run, so that no cancel can miss the task. */
  async enqueue(record: TaskRecord, keeper: KeeperClient): Promise<Task> {
    try {
      const { parentId } = record.task;
      if (parentId && (this.find(parentId).stopping || this.runs.get(parentId)?.isEnding !== false))
        throw new HandbellError("refused", "This task is being stopped.");
      this.records.save(record);
    } catch (error) {
      await keeper.request("release", {}).finally(() => keeper.close());
      throw error;
    }
    this.add(record, keeper);
    return record.task;
  }

  private add(record: TaskRecord, client?: KeeperClient): void {
    const { task } = record;
    const keeper = new TaskKeeper(this.state, record.keeper, client);
    const log = new TaskLog(task.log, (error) => this.log(`Could not write the log of task ${task.id}`, error));
    let isSettled = false;
    const changed = (lasting: boolean) => {
      const isSaved = !lasting || this.save(record);
      if (!isSettled && hasEnded(task.state)) this.settlings.fire(task);
      isSettled = hasEnded(task.state);
      this.changes.fire();
      return isSaved;
    };
    const runContext = { record, keeper, log, changed };
    const run = task.host ? new RemoteRun(runContext) : this.localRun(runContext);
    keeper.changes.on(() => this.admit());
    this.runs.set(task.id, run);
    this.admit();
    void run.run().finally(() => {
      this.runs.delete(task.id);
      this.admitted.delete(task.id);
      this.admit();
      this.endings.fire(task);
    });
  }

  private localRun(runContext: RemoteRun["runContext"]): TaskRun {
    const { record, keeper } = runContext;
    const { task } = record;
    const agent = agentNamed(task.agent);
    const mayGoOn = () =>
      (this.admitted.has(task.id) && keeper.status === "answering") || keeper.status === "gone" || !!record.stopping;
    return new TaskRun(
      { ...runContext, state: this.state, agent, headless: headlessOf(agent), folder: this.records.file(task.id) },
      {
        turn: async () => void (await this.changes.until(mayGoOn)),
        until: (holds) => this.changes.until(holds),
        claimSession: (start) => this.adoption.whileUnowned({ agent, id: task.sessionId ?? "" }, start),
        childReports: () => this.childReports(record),
        endChildren: () => this.cancelChildren(task),
        setUp: this.setUp,
      },
      this.turns,
    );
  }

  /** Waits for the children whose results the task has yet to get. Nothing if there are none. */
  private async childReports(record: TaskRecord): Promise<TaskRecord["reports"]> {
    const heard = record.reports?.from ?? [];
    for (const id of heard) this.setDelivery(id, "delivered");
    const owing = this.childrenOf(record.task).filter(({ delivery }) => delivery === "pending");
    if (owing.length === 0) return undefined;
    record.task.activity = "Waiting for the tasks that it delegated";
    const patience = { waiter: record.task.id, isAbandoned: () => record.stopping !== undefined };
    await Promise.all(owing.map((child) => this.waitFor(child, patience)));
    const reports = owing.map((child) => enveloped(child.id, "a task that you delegated", this.reportOn(child)));
    const prompt = [
      ...reports,
      "Finish your task with these results. Only your next answer is passed on, so make it complete.",
    ].join("\n\n");
    return { prompt, from: [...heard, ...owing.map(({ id }) => id)] };
  }

  /** Adds to a task's record what its run has no part in. */
  amend(id: string, fields: Partial<Task>): void {
    const record = this.find(id);
    Object.assign(record.task, fields);
    this.save(record);
  }

  setDelivery(id: string, delivery: Task["delivery"]): void {
    const record = this.records.all.get(id);
    if (!record || record.task.delivery === delivery) return;
    record.task.delivery = delivery;
    this.save(record);
    this.changes.fire();
  }

  forgetWorktree(id: string): void {
    for (const record of this.records.inWorktree(id)) {
      record.task.worktree = undefined;
      this.records.save(record);
    }
    this.changes.fire();
  }

  rememberWorktree(id: string, path: string): void {
    for (const record of this.records.all.values()) {
      if (record.task.host || !isInside(path, record.task.cwd)) continue;
      record.task.worktree = id;
      this.records.save(record);
    }
    this.changes.fire();
  }

  answerPath({ id }: Task): string {
    return this.records.file(id, "answer.md");
  }

  /** For an agent. An answer that has to be cut is written where the agent can read it whole. */
  reportOn(task: Task, limit = MAX_DELIVERED_CHARACTERS): string {
    if (task.response && task.response.length > limit) writeIfChanged(this.answerPath(task), task.response);
    return reportOn(task, this.answerPath(task), limit);
  }

  /** By its id, or by a start of it that no other shares. */
  find(id: string): TaskRecord {
    const exact = this.records.all.get(id);
    const starting = () =>
      [...this.records.all.values()].filter(({ task }) => id.length >= MIN_PREFIX_LENGTH && task.id.startsWith(id));
    const [match, other] = exact ? [exact] : starting();
    if (!match) throw new HandbellError("usage", `There is no task "${id}". "handbell task list --all" lists them.`);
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

  /** Resolves once it and all that it delegated have ended, or says which has not. A task that has ended stays as it is. */
  async cancel(task: Task): Promise<void> {
    const family = [task];
    for (const member of family) family.push(...this.childrenOf(member));
    for (const { id } of family) this.runs.get(id)?.stop({ state: "cancelled" });
    const unended = () => family.find(({ id, state }) => this.runs.has(id) && !hasEnded(state));
    await this.changes.until(() => !unended(), CANCEL_MS);
    for (const { id, delivery } of family.slice(1)) if (delivery === "pending") this.setDelivery(id, undefined);
    const { id, host } = unended() ?? {};
    if (host) throw new HandbellError("failed", `${host} does not answer. The task is cancelled as soon as it does.`);
    if (id)
      throw new HandbellError(
        "failed",
        `Task ${id} has not stopped yet, and may still change files. It is cancelled as soon as it stops. To wait for that: handbell task status ${id} --wait`,
      );
  }

  private async cancelChildren(parent: Task): Promise<void> {
    const children = this.childrenOf(parent);
    await Promise.allSettled(children.map((child) => this.cancel(child)));
    for (const { id, delivery } of children) if (delivery === "pending") this.setDelivery(id, undefined);
  }

  private childrenOf({ id }: Task): Task[] {
    return [...this.records.all.values()].map(({ task }) => task).filter(({ parentId }) => parentId === id);
  }

  /** Lets queued tasks start, as far as there are places. */
  admit(): void {
    // One that cannot start holds no place from the others.
    const cannotStart = ({ runContext: { keeper, record } }: TaskRun | RemoteRun) =>
      keeper.status === "silent" && record.task.state === "queued";
    for (const [id, run] of this.runs) if (cannotStart(run)) this.admitted.delete(id);
    let places = this.config().tasks.maxRunning - [...this.admitted].filter((id) => !this.waits.has(id)).length;
    const queued = [...this.runs].filter(
      ([id, run]) => !this.admitted.has(id) && run instanceof TaskRun && !cannotStart(run),
    );
    // A child goes first, since its parent is under way.
    queued.sort(([, a], [, b]) => b.runContext.record.plan.depth - a.runContext.record.plan.depth);
    for (const [id] of queued) if (places-- > 0) this.admitted.add(id);
    this.changes.fire();
  }

  private save(record: TaskRecord): boolean {
    try {
      this.records.save(record);
      return true;
    } catch (error) {
      // A full disk must not end a running agent. Its state stays true for as long as this hub lives.
      this.log(`Could not save task ${record.task.id}`, error);
      return false;
    }
  }
}
