import { stripVTControlCharacters } from "node:util";
import type { Agent } from "../../agents/agent";
import type { Exit } from "../../keeper/messages";
import { duration } from "../../platform/text";
import type { FailureKind } from "../../protocol/task";
import type { Ending, Plan } from "../records";
import type { AttemptProgress } from "./attempt-progress";

/** How a program that catches these signals says that it ended by one. */
const SIGNAL_CODES: Record<number, string> = { 129: "SIGHUP", 130: "SIGINT", 137: "SIGKILL", 143: "SIGTERM" };

export function timeLimitEnding({ timeLimitMs = 0 }: Plan): Ending {
  const error = `It reached its time limit of ${duration(timeLimitMs)}. Resume it to let it go on.`;
  return { state: "failed", failure: "time-limit", error };
}

export function failedWith({ failure, message }: { failure: FailureKind; message: string }): Ending {
  return { state: "failed", failure, error: message };
}

/** Exit codes lie, so the agent's own events come first. */
export function endingOf(
  { label }: Agent,
  plan: Plan,
  { outcome, trouble, answeredAt }: AttemptProgress,
  exit: Exit | "unseen",
  stderr: string,
): Ending {
  const signal = exit === "unseen" ? undefined : (exit.signal ?? (outcome ? undefined : SIGNAL_CODES[exit.code ?? 0]));
  const wasStopped = exit !== "unseen" && exit.stopped;
  const cause = exit === "unseen" ? undefined : exit.cause;
  // All that was cut short is what it had left running.
  if (wasStopped && answeredAt) return { state: "completed" };
  if (cause === "time-limit") return timeLimitEnding(plan);
  if (cause === "files-deleted")
    return {
      state: "killed",
      error: `The task's files in Handbell's folder were deleted, so ${label} was ended. Retry it.`,
    };
  // A hub that gave up on the agent's retries may have died before it could record why.
  if (wasStopped && trouble) return failedWith(trouble);
  if (signal || wasStopped || outcome?.type === "killed")
    return { state: "killed", error: `${label} was ended from outside${signal ? ` (${signal})` : ""}.` };
  if (outcome?.type === "completed") return { state: "completed" };
  if (outcome) return failedWith(outcome);
  if (exit === "unseen")
    return {
      state: "lost",
      error: `Handbell lost track of ${label}, which left no result. This happens when the machine restarts. Look at what it changed, then resume or retry the task.`,
    };
  const words = stripVTControlCharacters(stderr).trim();
  const error = exit.error ?? `${label} ended with exit code ${exit.code} and no result.${words && `\n${words}`}`;
  return { state: "failed", failure: "other", error };
}
