import { once } from "node:events";
import { rmSync } from "node:fs";
import { setTimeout as delay } from "node:timers/promises";
import { awakeSince, setAwakeTimeout } from "../../platform/awake-time";
import { type Environment, ownEnvironment } from "../../platform/environment";
import { messageOf } from "../../platform/errors";
import { type Attempt, hasEnded, isProviderFailure } from "../../protocol/task";
import type { CheckResult } from "../../protocol/turns/check";
import { noteAllowable } from "../allowing";
import { MAX_CHAIN } from "../delegation/outbox";
import type { Ending, TaskRecord } from "../records";
import { followAttempt, type RunContext, runName, scratchOf, startAttempt } from "./attempt";
import { usedAfter } from "./attempt-progress";
import { timeLimitEnding } from "./endings";
import { redact } from "./task-log";

const CONTINUATION =
  "The model that worked on this task became unavailable part of the way through, and you are taking over. " +
  "Check what has been done already, do not do it again, and finish the task.";

const READING_MS = 1000;
const SAVE_AGAIN_MS = 5000;

/** Runs the worktree's set-up command if that is due, and throws if it fails. */
export type SetUpWorktree = (
  id: string,
  env: Environment,
  cancelled: AbortSignal,
  tell: (progress: string) => void,
) => Promise<void>;

export interface Admission {
  /** Resolves when the task may start, or is being stopped. */
  turn(): Promise<void>;
  /** Looks again whenever any task changes. */
  until(holds: () => unknown): Promise<unknown>;
  /** Runs `start` only while no other process owns the task's session. */
  claimSession(start: () => Promise<void>): Promise<void>;
  childReports(): Promise<TaskRecord["reports"]>;
  /** Nobody would get their results. */
  endChildren(): Promise<void>;
  setUp: SetUpWorktree;
}

/** What the checks and the rules have to say of a task's work. */
export interface Verdict {
  checks: CheckResult[];
  /** The prompt with which it must go on, for either of the next two. */
  continuation?: string;
  hasFailures: boolean;
  hasRules: boolean;
  /** Why it has failed, if it does not go on. */
  error?: string;
}

/** A task is one turn, with a checkpoint and checks. */
export interface TaskTurns {
  begin(record: TaskRecord): Promise<void>;
  /** What the user has undone in its session, which then counts as told. */
  newsFor(record: TaskRecord): string | undefined;
  judge(record: TaskRecord, env: Environment, cancelled: AbortSignal): Promise<Verdict>;
  /** With `hasLooked`, nothing has run since `judge` looked at the files. */
  end(record: TaskRecord, hasLooked: boolean): Promise<void>;
}

/** One task from its queueing to its end. A new hub makes a new one from the record, which goes on where the last one was. */
export class TaskRun {
  /** Its end is settled, and its children are being ended. */
  isEnding = false;
  private readonly stopped = new AbortController();

  constructor(
    readonly runContext: RunContext,
    private readonly admission: Admission,
    private readonly turns: TaskTurns,
  ) {}

  /** The first reason given is the one recorded. */
  stop(ending: Ending): void {
    const { record } = this.runContext;
    record.stopping ??= ending;
    this.stopped.abort();
    if (!hasEnded(record.task.state)) record.task.activity = "Stopping";
    this.runContext.changed(true);
  }

  /** Never rejects: whatever happens, the record ends in a true state, and only once no process is left. */
  async run(): Promise<void> {
    const { runContext } = this;
    const { task } = runContext.record;
    const { state, failure, error } = await this.attemptAll().catch(
      (thrown): Ending => ({ state: "failed", failure: "other", error: messageOf(thrown) }),
    );
    this.isEnding = true;
    await Promise.allSettled([runContext.keeper.stopRun(), this.admission.endChildren()]);
    await this.turns.end(runContext.record, state === "completed" && !task.checks && !task.review).catch(() => {});
    const endedAt = new Date().toISOString();
    const last = task.attempts.at(-1);
    if (last && !last.endedAt) Object.assign(last, { state, failure, error, endedAt });
    runContext.log.add({ type: "ended", state, failure, error });
    Object.assign(task, { state, failure, error, endedAt, activity: undefined });
    noteAllowable(runContext.record);
    // Until the end is on disk, as when that is full, the keeper's record and the output stay for the next hub to read.
    while (!runContext.changed(true)) await delay(SAVE_AGAIN_MS);
    await runContext.keeper.release().catch(() => {});
    rmSync(scratchOf(runContext), { recursive: true, force: true });
  }

  private async attemptAll(): Promise<Ending> {
    const { runContext } = this;
    const { record, keeper } = runContext;
    const { task, plan } = record;
    await keeper.greeted;
    if (task.state === "queued") await this.admission.turn();
    const unready = await this.setUp();
    if (unready) return unready;
    const cancelTimeLimit = await this.limitTime();
    try {
      if (!record.stopping) await Promise.race([this.turns.begin(record), once(this.stopped.signal, "abort")]);
      for (let next: Pick<Attempt, "continued"> = { continued: task.resumedFrom !== undefined }; ; ) {
        let attempt = task.attempts.at(-1);
        if (!attempt || attempt.endedAt || keeper.record?.run !== runName(runContext)) {
          // An attempt that the last hub recorded and never started is made afresh.
          if (attempt && !attempt.endedAt) next = task.attempts.pop() ?? next;
          await this.admission.until(() => keeper.status !== "silent" || record.stopping);
          if (record.stopping) return record.stopping;
          if (!keeper.env)
            return {
              state: "lost",
              error:
                "The task was lost before the agent was started. This happens when the machine restarts. Retry it.",
            };
          attempt = await this.begin(next.continued, keeper.env);
          if (keeper.record?.run !== runName(runContext))
            return (
              record.stopping ?? {
                state: "lost",
                error: `The task was lost while ${runContext.agent.label} was being started. Retry it.`,
              }
            );
        }
        const hasFallback = () =>
          this.failures + 1 < plan.models.length && task.denied.length === 0 && keeper.status !== "gone";
        const { hasActed, ...ending } = await followAttempt(runContext, attempt, hasFallback);
        const fromChildren = ending.state === "completed" ? await this.admission.childReports() : undefined;
        if (fromChildren) task.response = undefined;
        if (fromChildren && record.stopping) return record.stopping;
        if (fromChildren && task.attempts.length - this.failures - (record.checkRounds ?? 0) > MAX_CHAIN)
          return {
            state: "failed",
            failure: "other",
            error: `It was stopped because it went on handing work to other tasks after ${MAX_CHAIN} rounds of their results. Give it a narrower job.`,
          };
        const verdict = ending.state === "completed" && !fromChildren ? await this.judge() : undefined;
        if (verdict && "state" in verdict) return verdict;
        const reports = fromChildren ?? verdict;
        const continued = hasActed || attempt.continued || reports !== undefined;
        const goesOn = reports || (isProviderFailure(ending.failure) && hasFallback());
        if (!goesOn || (continued && !task.sessionId)) return ending;
        record.reports = reports ?? record.reports;
        // It is saved together with the next attempt, so a new hub always finds one that is open.
        Object.assign(attempt, ending, { sessionId: task.sessionId, endedAt: new Date().toISOString() });
        record.usedBefore = continued ? usedAfter(record, attempt) : { tokens: 0, costUsd: 0 };
        next = { continued };
      }
    } finally {
      cancelTimeLimit?.();
    }
  }

  /** Gives its ending, if it cannot start. A set-up that a hub's end cut short is run again. */
  private async setUp(): Promise<Ending | undefined> {
    const { record, keeper, changed } = this.runContext;
    const { task, plan } = record;
    if (!plan.setsUp || task.state !== "queued" || record.stopping || !keeper.env) return undefined;
    const tell = (progress: string) => {
      if (!record.stopping) task.activity = progress;
      changed(false);
    };
    try {
      return void (await this.admission.setUp(plan.setsUp, keeper.env, this.stopped.signal, tell));
    } catch (error) {
      return record.stopping ?? { state: "failed", failure: "setup", error: redact(messageOf(error)) };
    }
  }

  /** Gives the prompt with which it goes on, or its ending if that is not the agent's own. Its answer stays either way. */
  private async judge(): Promise<TaskRecord["reports"] | Ending> {
    const { record, keeper, changed } = this.runContext;
    const { task } = record;
    if (record.stopping) return undefined;
    const verdict = await this.turns.judge(record, keeper.env ?? ownEnvironment(), this.stopped.signal);
    task.checks = verdict.checks.length > 0 ? verdict.checks : undefined;
    changed(false);
    if (this.stopped.signal.aborted) return record.stopping;
    if (!verdict.continuation || !task.sessionId || !keeper.env)
      return verdict.error ? { state: "failed", failure: "check", error: verdict.error } : undefined;
    if (verdict.hasFailures) record.checkRounds = (record.checkRounds ?? 0) + 1;
    record.wasGivenRules ||= verdict.hasRules;
    return { prompt: verdict.continuation, from: record.reports?.from ?? [] };
  }

  /** Each has used up one of its models. */
  private get failures(): number {
    return this.runContext.record.task.attempts.filter(({ state }) => state === "failed").length;
  }

  private async begin(continued: boolean | undefined, env: Record<string, string>): Promise<Attempt> {
    const { runContext } = this;
    const { record } = runContext;
    const { task, plan } = record;
    const isFallback = task.attempts.at(-1)?.state === "failed";
    const attempt: Attempt = {
      model: plan.models[this.failures] ?? task.model,
      startedAt: new Date().toISOString(),
      continued: continued || undefined,
    };
    const news = continued && task.attempts.length === 0 ? this.turns.newsFor(record) : undefined;
    const asked = record.reports?.prompt ?? (news ? `${task.prompt}\n\n${news}` : task.prompt);
    const prompt = isFallback && continued ? `${CONTINUATION}\n\nThe last prompt was:\n${asked}` : asked;
    const start = () => {
      runContext.log.add({ type: "attempt", model: attempt.model, after: task.attempts.at(-1)?.error, prompt });
      record.logOffset = runContext.log.size;
      task.attempts.push(attempt);
      Object.assign(task, {
        state: isFallback ? "retrying" : "running",
        model: attempt.model,
        activity: "Starting",
        pid: undefined,
      });
      return startAttempt(runContext, attempt, prompt, env);
    };
    await (task.state === "queued" && continued ? this.admission.claimSession(start) : start());
    return attempt;
  }

  /** The keeper ends a run that is past the limit even with no hub. This ends the task whatever it is waiting for. */
  private async limitTime(): Promise<(() => void) | undefined> {
    const { record, keeper } = this.runContext;
    const { task, plan, stopping } = record;
    if (stopping) return undefined;
    task.startedAt ??= new Date().toISOString();
    if (!plan.timeLimitMs) return undefined;
    const left = await keeper.limitTime(plan.timeLimitMs - awakeSince(Date.parse(task.startedAt)));
    // A run that ended in time, while there was no hub, gets a moment to be read.
    return setAwakeTimeout(() => this.stop(timeLimitEnding(plan)), Math.max(READING_MS, left));
  }
}
