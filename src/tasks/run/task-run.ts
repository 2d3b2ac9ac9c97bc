import { rmSync } from "node:fs";
import { setTimeout as delay } from "node:timers/promises";
import { awakeSince, setAwakeTimeout } from "../../platform/awake-time";
import { messageOf } from "../../platform/errors";
import { type Attempt, hasEnded, isProviderFailure } from "../../protocol/task";
import { noteAllowable } from "../allowing";
import { MAX_CHAIN } from "../delegation/outbox";
import type { Ending, TaskRecord } from "../records";
import { followAttempt, type RunContext, runName, scratchOf, startAttempt } from "./attempt";
import { usedAfter } from "./attempt-progress";
import { timeLimitEnding } from "./endings";

const CONTINUATION =
  "The model that worked on this task became unavailable part of the way through, and you are taking over. " +
  "Check what has been done already, do not do it again, and finish the task.";

const READING_MS = 1000;
const SAVE_AGAIN_MS = 5000;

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
}

/** One task from its queueing to its end. A new hub makes a new one from the record, which goes on where the last one was. */
export class TaskRun {
  /** Its end is settled, and its children are being ended. */
  isEnding = false;

  constructor(
    readonly runContext: RunContext,
    private readonly admission: Admission,
  ) {}

  /** The first reason given is the one recorded. */
  stop(ending: Ending): void {
    const { record } = this.runContext;
    record.stopping ??= ending;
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
    const cancelTimeLimit = await this.limitTime();
    try {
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
        const reports = ending.state === "completed" ? await this.admission.childReports() : undefined;
        if (reports) task.response = undefined;
        if (reports && record.stopping) return record.stopping;
        if (reports && task.attempts.length - this.failures > MAX_CHAIN)
          return {
            state: "failed",
            failure: "other",
            error: `It was stopped because it went on handing work to other tasks after ${MAX_CHAIN} rounds of their results. Give it a narrower job.`,
          };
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
    const asked = record.reports?.prompt ?? task.prompt;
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
