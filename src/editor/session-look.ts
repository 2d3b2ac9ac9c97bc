import { basename } from "node:path";
import { age, oneLine } from "../platform/text";
import { describeFailure, describeQueue, type Session, type SessionState } from "../protocol/session";
import { describeCheckState } from "../protocol/turns/check";

export const STATE_LOOKS: Record<SessionState, { word: string; icon: string; color: string }> = {
  "needs-input": { word: "needs you", icon: "bell-dot", color: "list.warningForeground" },
  working: { word: "working", icon: "loading~spin", color: "charts.blue" },
  ready: { word: "ready", icon: "circle-large-filled", color: "charts.green" },
  idle: { word: "closed", icon: "circle-large-outline", color: "descriptionForeground" },
  unknown: { word: "may be open", icon: "question", color: "descriptionForeground" },
};

export function lookOf({ state, failure, checkState, lastSeenAt }: Session) {
  if (lastSeenAt) return { ...STATE_LOOKS.unknown, word: "out of reach", icon: "debug-disconnect" };
  const trouble = { icon: "error", color: "list.errorForeground" };
  if (state === "working" && checkState === "checking") return { ...STATE_LOOKS.working, word: "checking" };
  if (state === "ready" && failure) return { ...trouble, word: "failed" };
  return state === "ready" && checkState === "failed" ? { ...trouble, word: "checks failed" } : STATE_LOOKS[state];
}

/** How its checks came out, once they have. */
export function verdictOf({ checkState }: Session): string | undefined {
  return checkState === "checking" ? undefined : describeCheckState(checkState);
}

export function questionOf({ state, request, detail, questions = [] }: Session): string | undefined {
  const first = request?.summary ?? questions[0]?.summary ?? detail;
  return state === "needs-input" ? withCount(first, questions.length) : undefined;
}

/** The count comes first, since a narrow sidebar cuts off the end. */
export function withCount(summary: string | undefined, questions: number): string | undefined {
  return questions > 1 ? `(1 of ${questions}) ${summary}` : summary;
}

/** What stands beside a session's title, most telling first, since a narrow sidebar cuts off the end. */
export function captionOf(session: Session, withFolder: boolean): string {
  const { state, agent, cwd, updatedAt, muted, parentId } = session;
  const words = [
    session.host,
    state !== "idle" && lookOf(session).word,
    session.lastSeenAt && `seen ${age(session.lastSeenAt) === "now" ? "just now" : `${age(session.lastSeenAt)} ago`}`,
    verdictOf(session) !== lookOf(session).word && verdictOf(session),
    oneLine(questionOf(session) ?? "", 60),
    session.failure && oneLine(describeFailure(session.failure), 60),
    describeQueue(session),
    age(updatedAt),
    !parentId && agent,
    withFolder && basename(cwd),
    session.worktree && "worktree",
    session.pinned && "pinned",
    session.archived && "archived",
    muted && "muted",
    session.holdsPaused && "writes unchecked",
  ];
  return words.filter(Boolean).join(" · ");
}
