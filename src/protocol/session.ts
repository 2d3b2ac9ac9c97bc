import { count, localTime, oneLine } from "../platform/text";
import type { QuestionMention } from "./question";
import type { CheckState } from "./turns/check";

export type LiveState = "working" | "needs-input" | "ready";
export type SessionState = LiveState | "idle" | "unknown";

/** Of a name that the user gives a session. */
export const MAX_TITLE_CHARACTERS = 200;

export interface Session {
  /** The agent's own id. Until a new session has one, the id of its keeper. */
  id: string;
  agent: string;
  title: string;
  cwd: string;
  state: SessionState;
  updatedAt: string;
  /** More on the state: what is asked, why the owner is unknown, or what cannot be seen. */
  detail?: string;
  branch?: string;
  model?: string;
  tokens?: number;
  costUsd?: number;
  transcript?: string;
  /** Set on one of the agent's own subagents. */
  parentId?: string;
  /** How many of the agent's own subagents it has run. */
  subagents?: number;
  /** The ids of those that are working now. */
  workingSubagents?: string[];
  owner?: Owner;
  /** It rang and the user has not looked since. */
  unread?: boolean;
  muted?: boolean;
  holdsPaused?: boolean;
  pinned?: boolean;
  archived?: boolean;
  /** What it waits for a person to answer, but for what it asks only in its own terminal. */
  questions?: QuestionMention[];
  /** The first permission prompt that can be answered from outside. With `isWhole`, the summary leaves nothing out. */
  request?: { id: string; summary: string; isWhole: boolean };
  /** The id of the Handbell worktree that it runs in, until that is applied or discarded. */
  worktree?: string;
  /** Messages from tasks and other sessions that it has yet to receive. */
  queuedMessages?: number;
  /** The start of each of the user's messages that waits to be typed, oldest first. */
  queuedPrompts?: string[];
  /** Its last turn ended on an error. The state is then `ready` or `idle` all the same. */
  failure?: TurnFailure;
  /** Of the checks of its latest turn. */
  checkState?: CheckState;
  /** The id that it had before its agent named it, which every request still takes. */
  startId?: string;
  /** The SSH host that it is on. Its paths and pids are then that machine's. */
  host?: string;
  /** Set while its host is out of reach. */
  lastSeenAt?: string;
}

export interface TurnFailure {
  kind: "usage-limit" | "api-error";
  /** In the words of the agent or its provider. */
  message: string;
  resetsAt?: string;
}

export type OwnerKind = "handbell" | "task" | "terminal" | "background" | "headless";

export interface Owner {
  kind: OwnerKind;
  description: string;
  pid?: number;
  /** The pids above the owner, by which a window finds the terminal that it runs in. */
  ancestors?: number[];
  /** Set when a keeper runs it. */
  keeper?: string;
}

/** What can be done about a session that cannot be adopted. */
export type Alternative = "show" | "attach" | "fork" | "wait" | "force" | "choose-folder";

/** The `details` of the error that turns an adoption down. */
export interface Refusal {
  session: Session;
  alternatives: Alternative[];
  /** The folder that a fork would go on in, if that is not the session's own. */
  cwd?: string;
}

export interface Dialog {
  question: string;
  options: string[];
  /** The terminal is too low to show all the options, and the list scrolls. */
  hasMore?: boolean;
}

/** Something that happened in a session and is worth telling the user. */
export interface Ring {
  event: "needs-input" | "finished";
  session: Session;
  /** The question has rung already, before it could be answered from outside. */
  isRepeat?: boolean;
  /** The id of the turn that has finished, if it changed files. */
  changingTurn?: string;
}

/** "usage limit, resets 2026-11-01 09:30", or the error in its own words. */
export function describeFailure({ kind, message, resetsAt }: TurnFailure): string {
  if (resetsAt) return `usage limit, resets ${localTime(resetsAt).slice(0, -3)}`;
  return `${kind === "usage-limit" ? "usage limit" : "API error"}: ${message}`;
}

export function describeQueue({ queuedMessages = 0, queuedPrompts = [] }: Session): string | undefined {
  const total = queuedMessages + queuedPrompts.length;
  const first = queuedPrompts[0] ? `: ${oneLine(queuedPrompts[0], 40)}` : "";
  return total > 0 ? `${count(total, "message")} queued${first}` : undefined;
}

export function isLive(state: SessionState): state is LiveState {
  return state !== "idle" && state !== "unknown";
}

export function sessionKey({ agent, id }: { agent: string; id: string }): string {
  return `${agent}:${id}`;
}

/** The reverse of `sessionKey`. An id may hold colons of its own. */
export function parseSessionKey(key: string): { agent: string; id: string } {
  const [agent = "", ...rest] = key.split(":");
  return { agent, id: rest.join(":") };
}
