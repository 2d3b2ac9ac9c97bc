import { resolve } from "node:path";
import type { Outcome, RunEvent } from "../../agents/headless";
import { oneLine } from "../../platform/text";
import { HOLD_NOTICE } from "../../protocol/context";
import { describeToolCall, type ToolCall } from "../../protocol/policy";
import type { Attempt, ProviderFailure } from "../../protocol/task";
import { takesPath } from "../policy/policy";
import type { TaskRecord } from "../records";
import { redact } from "./task-log";

const MAX_DENIALS = 50;

/** Folds the events of one attempt into its task's record. */
export class AttemptProgress {
  outcome: Outcome | undefined;
  /** The agent has been retrying since then, with nothing to show for it. */
  trouble: { failure: ProviderFailure; message: string; since: number; latest: number; retries: number } | undefined;
  /** When it gave an answer after which it has nothing more to do. */
  answeredAt: number | undefined;
  /** Starting again from scratch might do something twice. */
  hasActed = false;
  private readonly calls = new Map<string, ToolCall>();
  private readonly heldCalls = new Set<string>();

  constructor(
    private readonly record: TaskRecord,
    private readonly attempt: Attempt,
    private readonly isForbidden: (call: ToolCall) => boolean,
  ) {}

  take(event: RunEvent): void {
    const { task } = this.record;
    if (event.type !== "usage" && event.type !== "denied") this.answeredAt = undefined;
    switch (event.type) {
      case "session":
        task.sessionId = event.sessionId ?? task.sessionId;
        this.record.transcript = event.transcript ?? this.record.transcript;
        this.attempt.model ??= event.model;
        task.model = this.attempt.model;
        break;
      case "said":
        this.advance(event.text);
        break;
      case "recovered":
        this.advance("Thinking");
        break;
      case "call":
        this.hasActed = true;
        this.calls.set(event.id, event.call);
        this.advance(describeToolCall(event.call));
        break;
      case "result": {
        const call = this.calls.get(event.id);
        this.calls.delete(event.id);
        if (event.isError && call && this.isForbidden(call)) this.deny(call);
        else if (event.text.includes(HOLD_NOTICE)) this.heldCalls.add(event.id);
        if (this.calls.size === 0) this.advance("Thinking");
        break;
      }
      case "denied":
        if (!this.heldCalls.has(event.id)) this.deny(event.call);
        break;
      case "usage":
        this.count(event);
        break;
      case "retrying":
        this.trouble = {
          ...event,
          since: this.trouble?.since ?? Date.now(),
          latest: Date.now(),
          retries: (this.trouble?.retries ?? 0) + 1,
        };
        Object.assign(task, { state: "retrying", activity: oneLine(redact(event.message)) });
        break;
      default:
        this.outcome = event;
        this.trouble = undefined;
        if (event.type === "completed" && event.waitsFor !== "helpers") this.answeredAt = Date.now();
    }
  }

  private advance(activity: string): void {
    this.trouble = undefined;
    Object.assign(this.record.task, { state: "running", activity: oneLine(redact(activity.slice(0, 2000))) });
  }

  private deny({ tool, subject }: ToolCall): void {
    const { denied, cwd } = this.record.task;
    // The gate and the agent may each tell of one call, and spell its path differently.
    const meaning = (spelling = "") => (takesPath(tool) ? resolve(cwd, spelling) : spelling);
    const call = { tool, subject: subject && redact(subject.slice(0, 2000)) };
    const isKnown = denied.some((known) => known.tool === tool && meaning(known.subject) === meaning(call.subject));
    if (!isKnown && denied.length < MAX_DENIALS) denied.push(call);
  }

  private count(usage: Extract<RunEvent, { type: "usage" }>): void {
    const { tokens, costUsd, tokensAreCumulative, costIsCumulative } = usage;
    const { task, usedBefore } = this.record;
    if (tokens !== undefined) this.attempt.tokens = Math.max(0, tokens - (tokensAreCumulative ? usedBefore.tokens : 0));
    if (costUsd !== undefined)
      this.attempt.costUsd = Math.max(0, costUsd - (costIsCumulative ? usedBefore.costUsd : 0));
    for (const measure of ["tokens", "costUsd"] as const) {
      task[measure] = task.attempts.reduce((sum, attempt) => sum + (attempt[measure] ?? 0), 0) || undefined;
    }
  }
}

/** What the session has used once this attempt is over. */
export function usedAfter({ usedBefore }: TaskRecord, attempt: Attempt | undefined): TaskRecord["usedBefore"] {
  return { tokens: usedBefore.tokens + (attempt?.tokens ?? 0), costUsd: usedBefore.costUsd + (attempt?.costUsd ?? 0) };
}
