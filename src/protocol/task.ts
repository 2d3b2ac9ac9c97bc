import { count, oneLine } from "../platform/text";
import type { Problem } from "./context";
import { describeToolCall, type Tool, type ToolCall } from "./policy";
import type { QuestionMention } from "./question";
import type { Review } from "./review/review";
import type { CheckResult } from "./turns/check";

export const MAX_PROMPT_CHARACTERS = 1_000_000;

export const END_STATES = ["completed", "failed", "cancelled", "killed", "lost"] as const;
export type EndState = (typeof END_STATES)[number];
export type TaskState = "queued" | "running" | "retrying" | EndState;

export const EXECUTION_MODES = ["process", "in-process"] as const;
export type ExecutionMode = (typeof EXECUTION_MODES)[number];

export const MAX_MINUTES = 10_080;

/** The failures that another model may not have. */
export const PROVIDER_FAILURES = ["auth", "missing-model", "rate-limit", "overload", "network"] as const;
export type ProviderFailure = (typeof PROVIDER_FAILURES)[number];
export type FailureKind = ProviderFailure | "time-limit" | "check" | "setup" | "other";

export interface Attempt {
  model?: string;
  startedAt: string;
  endedAt?: string;
  /** Its session, if it failed and the task went on. */
  sessionId?: string;
  /** It went on in the session of the attempt before it. */
  continued?: boolean;
  state?: EndState;
  failure?: FailureKind;
  error?: string;
  tokens?: number;
  costUsd?: number;
}

export interface Task {
  id: string;
  state: TaskState;
  agent: string;
  subagent: string;
  /** A few words on the job. */
  description: string;
  prompt: string;
  cwd: string;
  model?: string;
  executionMode: ExecutionMode;
  background: boolean;
  /** The agent's; none in in-process mode. */
  pid?: number;
  sessionId?: string;
  /** The task that delegated this one. */
  parentId?: string;
  /** The session that delegated this one, or its topmost ancestor. */
  origin?: { agent: string; id: string };
  resumedFrom?: string;
  /** For a task that reports back: `pending` until it ends, then `queued` until whoever delegated it is seen to have the result. */
  delivery?: "pending" | "queued" | "delivered";
  /** The SSH host that runs it. `cwd` and `pid` are then that machine's. */
  host?: string;
  /** Its id on that host, and that of the worktree that it runs in there. */
  remoteId?: string;
  remoteWorktree?: string;
  /** The folder here from which a task on another machine or in a worktree was spawned. */
  madeIn?: string;
  /** The id of the Handbell worktree that it runs in, until that is applied or discarded. */
  worktree?: string;
  /** The id of the race that it is in, and its entrant's name there. */
  race?: string;
  entrant?: string;
  review?: Review;
  createdAt: string;
  startedAt?: string;
  endedAt?: string;
  /** What it waits for a person to answer. */
  questions?: QuestionMention[];
  /** What it is doing now. */
  activity?: string;
  tokens?: number;
  costUsd?: number;
  attempts: Attempt[];
  response?: string;
  error?: string;
  failure?: FailureKind;
  /** The checks of its work, as they last came out. */
  checks?: CheckResult[];
  /** The calls that it was not permitted to make. */
  denied: ToolCall[];
  /** What Allow and Resume offers: the tools of denied calls that it would help with, or else those that were withheld. */
  allowable?: Tool[];
  /** Where it runs otherwise than its definition says. */
  notes: string[];
  log: string;
}

export interface TaskPage {
  tasks: Task[];
  total: number;
  totalEverywhere: number;
  problems: string[];
}

export interface SubagentSummary {
  name: string;
  description: string;
  scope: "built-in" | "user" | "project" | "code";
  source?: string;
  agent?: string;
  background?: boolean;
  /** Set while a project's definition asks for more than it gets unapproved. Approving takes this digest of its content. */
  awaitsApproval?: string;
  /** It cannot run until these are mended. */
  problems: Problem[];
}

export function caveatsOf({
  awaitsApproval,
  problems,
}: Pick<SubagentSummary, "awaitsApproval" | "problems">): string[] {
  const hasMistakes = problems.some(({ severity }) => severity === "error");
  return [...(awaitsApproval ? ["not approved"] : []), ...(hasMistakes ? ["has mistakes"] : [])];
}

export function hasEnded(state: TaskState): state is EndState {
  return (END_STATES as readonly string[]).includes(state);
}

export function isProviderFailure(kind: FailureKind | undefined): kind is ProviderFailure {
  return (PROVIDER_FAILURES as readonly unknown[]).includes(kind);
}

/** Whether it asked for what Allow and Resume offers, and was not merely without it. */
export function askedForAllowable({ denied, allowable = [] }: Task): boolean {
  return denied.some(({ tool }) => allowable.includes(tool));
}

/** Of a task that has ended without completing. */
export function describeEnd({ id, state, error = "" }: Task): string {
  return `Task ${id} ${state === "failed" ? "failed" : `was ${state}`}. ${error}`.trim();
}

export function describeDenials({ denied }: Task): string | undefined {
  const calls = denied.map((call) => oneLine(describeToolCall(call), 80));
  return calls.length > 0 ? `It was denied ${count(calls.length, "tool call")}: ${calls.join("; ")}.` : undefined;
}
