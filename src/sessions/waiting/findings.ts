import { errorText, turnFailureOf } from "../../agents/turn-failure";
import { describeFailure, type Session, type TurnFailure } from "../../protocol/session";
import type { WaitResult } from "../../protocol/waiting";
import type { RecordedTurn } from "../../transcripts/reading/turns";
import { SETTLE_MS } from "../bell";
import type { Typing } from "../terminals/prompt-delivery";

/** How long a transcript may trail the state of its session. */
const RECORDED_WITHIN_MS = 3000;
/** How long an agent that has taken a prompt may go on looking ready. */
export const BEGINS_WITHIN_MS = 10_000;

/** What one look at a session suggests. It is believed once it has been so for `holdsForMs`. */
export interface Finding extends Pick<WaitResult, "outcome" | "response" | "error" | "failure" | "question"> {
  holdsForMs: number;
}

export interface TurnEvidence {
  session: Session;
  turn: RecordedTurn | undefined;
  /** When the last turn that ran to its end did so. */
  finishedAt?: number;
  /** By the agent's own marks in the transcript, more is to come. */
  isUnfinished?: boolean;
  isCommand?: boolean;
  /** By the same marks, it was cut short. An agent may then take its prompt out of the transcript. */
  isCutShort?: boolean;
}

/** For a turn that another has followed, or one whose session is ready or closed. */
export function findingOfTurn(evidence: TurnEvidence): Finding {
  const { session, turn, finishedAt = 0, isUnfinished, isCommand, isCutShort } = evidence;
  const { last, text = "", startedAt = 0, isFollowed = false } = turn ?? {};
  const hasExited = !isFollowed && session.state === "idle";
  const hasFinished = !isFollowed && turn !== undefined && finishedAt >= startedAt;
  const [briefly, atLength] = isFollowed || hasExited ? [0, 0] : [SETTLE_MS, RECORDED_WITHIN_MS];

  if (last === "error") {
    const failure = (!isFollowed && session.failure) || turnFailureOf(errorText(text), startedAt);
    return failed(failure, briefly);
  }
  if (hasFinished && session.failure) return failed(session.failure, atLength);
  if (last === "answer" && !(hasExited && isUnfinished))
    return { outcome: "completed", response: text, holdsForMs: isUnfinished ? atLength : briefly };
  if (last === "interruption" || (!turn && isCutShort))
    return { outcome: "interrupted", error: "The turn was interrupted.", holdsForMs: briefly };
  if (isCommand && (!last || last === "prompt")) return { outcome: "completed", response: "", holdsForMs: atLength };
  // A session is taken for closed a moment before its agent's last records are there to be read.
  if (hasExited) return { outcome: "exited", error: "The session ended before its turn did.", holdsForMs: SETTLE_MS };
  if (!turn) {
    const error = "No turn was recorded for the message. Look at the session's terminal.";
    return { outcome: "unknown", error, holdsForMs: BEGINS_WITHIN_MS };
  }
  if (hasFinished && last === "call") return { outcome: "completed", response: "", holdsForMs: atLength };
  return { outcome: "interrupted", error: "The turn ended without an answer.", holdsForMs: atLength };
}

/** A question may be gone again at once, as when a hook or a model answers it. */
export function findingOfQuestion(session: Session, obstacle?: Typing["obstacle"]): Finding | undefined {
  const { id, state, detail, questions } = session;
  if (state === "ready" && obstacle) {
    const cause = obstacle === "draft" ? "has unsent text in its prompt box" : "shows no prompt box";
    const question = { summary: `Its terminal ${cause}, so a queued message cannot be typed.` };
    return { outcome: "question", question, holdsForMs: BEGINS_WITHIN_MS };
  }
  if (state !== "needs-input") return undefined;
  const question = { id, summary: questions?.[0]?.summary ?? detail ?? "See its terminal" };
  return { outcome: "question", question, holdsForMs: SETTLE_MS };
}

function failed(failure: TurnFailure, holdsForMs: number): Finding {
  return { outcome: "failed", failure, error: `The turn failed (${describeFailure(failure)}).`, holdsForMs };
}
