import { setTimeout as delay } from "node:timers/promises";
import { ownEnvironment } from "../../platform/environment";
import { HandbellError, messageOf } from "../../platform/errors";
import { pick } from "../../platform/json";
import { hasEnded, type Task } from "../../protocol/task";
import type { Ending } from "../records";
import type { RunContext } from "../run/attempt";
import { relay } from "./relay-client";

const RECONNECT_MS = { first: 1000, longest: 30_000 };

const HOW_IT_RUNS = ["agent", "subagent", "cwd", "model", "executionMode", "pid", "sessionId"] as const;
const PROGRESS = ["startedAt", "endedAt", "activity", "tokens", "costUsd", "state", "attempts"] as const;
const OUTCOME = ["checks", "response", "error", "failure", "denied", "allowable", "notes"] as const;

/** What the other machine's record says. All else is this machine's own. */
export function mirrored(remote: Task): Partial<Task> {
  return {
    ...pick(remote, [...HOW_IT_RUNS, ...PROGRESS, ...OUTCOME]),
    remoteId: remote.id,
    remoteWorktree: remote.worktree,
  };
}

/** Mirrors a task that another machine's hub runs. Only that hub's word ends it: a lost connection is made again. */
export class RemoteRun {
  /** It delegates nothing here. */
  readonly isEnding = false;
  private interruption = new AbortController();

  constructor(readonly runContext: Pick<RunContext, "record" | "keeper" | "log" | "changed">) {}

  stop(ending: Ending): void {
    this.runContext.record.stopping ??= ending;
    this.runContext.changed(true);
    this.interruption.abort();
  }

  async run(): Promise<void> {
    const { record, keeper, log, changed } = this.runContext;
    const { task } = record;
    let pauseMs = RECONNECT_MS.first;
    const take = (facts: Partial<Task>) => {
      if (facts.state !== task.state || facts.activity !== task.activity)
        log.add({ type: "state", state: facts.state, text: facts.activity ?? facts.error ?? facts.response });
      const isNewState = facts.state !== task.state;
      Object.assign(task, facts);
      changed(isNewState);
    };
    const onTask = (remote: Task) => {
      pauseMs = RECONNECT_MS.first;
      take(mirrored(remote));
    };

    await keeper.greeted;
    while (!hasEnded(task.state)) {
      this.interruption = new AbortController();
      const { signal } = this.interruption;
      const request = { method: record.stopping ? "cancelTask" : "watch", params: { id: record.remoteId } } as const;
      await relay(task.host ?? "", keeper.env ?? ownEnvironment(), request, { onTask, signal }).catch(async (error) => {
        if (signal.aborted || hasEnded(task.state)) return;
        if (error instanceof HandbellError && error.kind === "usage")
          return take({ state: "lost", error: error.message, activity: undefined, endedAt: new Date().toISOString() });
        take({ state: task.state, activity: `Out of touch with its machine, and trying again. ${messageOf(error)}` });
        await delay(pauseMs, undefined, { signal }).catch(() => {});
        pauseMs = Math.min(pauseMs * 2, RECONNECT_MS.longest);
      });
    }
    await keeper.release().catch(() => {});
  }
}
