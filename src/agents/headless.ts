import type { Exit } from "../keeper/messages";
import type { Environment } from "../platform/environment";
import type { Fields } from "../platform/json";
import type { Decision, Policy, Tool, ToolCall, ToolRule } from "../protocol/policy";
import type { ExecutionMode, FailureKind, ProviderFailure } from "../protocol/task";
import type { LaunchSite } from "./site";

/** How an agent runs a task with nobody at its keyboard. */
export interface Headless {
  /** Why the agent cannot hold a task to these permissions, as a clause. It may grant less than they do, and never more. */
  cannotEnforce(permissions: Permissions, site: LaunchSite): string | undefined;
  /**
   * Handbell's hooks are added here too, where the agent has a way, so that rules reach a task.
   * It gets Handbell's `TASK_TOOLS` if and only if `access.task` is usable; the hub judges each of those calls.
   */
  prepare(run: HeadlessRun): Promise<HeadlessCommand>;
  /** One for each run. After a hub's restart a new one reads the run's output again from its start. */
  reader(permissions: Permissions, scratch: string): RunReader;
  /** Its output tells nothing of tokens, so they are counted in the transcript once a run has ended. */
  countsInTranscript?: boolean;
  /** For an agent that may not tell which file in `HeadlessRun.keep` it has written a fork to. */
  transcriptIn?(keep: string, sessionId: string): string | undefined;
  /** For an agent that can have each call judged by `HeadlessRun.gate`. */
  gate?: GateDialect;
  /** The names of files and folders in a project that configure the agent, such as `.claude` or `.github/hooks`. Leave to edit the folder does not cover them. */
  setupNames: string[];
  /** For an agent that runs no task in a folder which the user has not told it to trust. */
  trust?: FolderTrust;
  /** For an agent whose tasks can share one process, which is then their default. */
  inProcess?: {
    /** The bundle that calls `serveInProcess`, such as `pi-sdk.js`. */
    bundle: string;
    /** What that bundle needs to load the agent's SDK. Throws an error that says why, where it cannot work. */
    setup(site: LaunchSite): unknown;
  };
}

export interface FolderTrust {
  /** `refused` if the user has said so, and `unknown` if they have said nothing. The folder need not exist. */
  of(folder: string, site: LaunchSite): "trusted" | "refused" | "unknown";
  /** Adds the folder to those that it trusts, or takes it out again. Gives the file that lists them. */
  set(folder: string, isTrusted: boolean, site: LaunchSite): string;
}

export interface Permissions {
  policy: Policy;
  access: Record<Tool, ToolAccess>;
  /** Writing to a path with one of these names in it needs a person's leave, even where `access` allows. */
  setupNames: string[];
}

/** What a policy comes to for one tool. */
export interface ToolAccess {
  /** For a call that no pattern matches; for a tool that takes a path, one in the task's folder. */
  usual: Decision;
  /** For a path outside the task's folder. The same as `usual` for tools that take none. */
  outside: Decision;
  /** The rules that make it depend on the call, other than by being in the folder. */
  patterns: ToolRule[];
  /** Every decision that some call may get. */
  possible: Decision[];
}

/** Whether it lets a call go ahead, as far as the user's own settings do. */
export function isOpen(decision: Decision): boolean {
  return decision === "allow" || decision === "inherit";
}

export function isUsable({ possible }: ToolAccess): boolean {
  return possible.some((decision) => decision !== "deny");
}

export interface HeadlessRun {
  site: LaunchSite;
  mode: ExecutionMode;
  cwd: string;
  /** Plain text: nothing in it may act as a flag, a command or a file to include. */
  prompt: string;
  /** The subagent's own prompt, to add to the agent's system prompt. May be empty. */
  instructions: string;
  /** None means the user's default. */
  model?: string;
  permissions: Permissions;
  /** In a worktree: the folders outside `cwd` that a commit writes to, which a sandbox must leave open. */
  gitFolders?: string[];
  /** The session to continue, with the `transcript` that an earlier run reported. */
  resume?: { sessionId: string; transcript?: string };
  /** A private folder for this run's files, removed when it has ended. */
  scratch: string;
  /** A private folder that lasts as long as the task's record, for a session that is kept out of the agent's own list. */
  keep: string;
  /** Judges one call, given on stdin in the `GateDialect`, with no need of the hub. Any exit but 0 means deny. It may wait for a person. */
  gate: { program: string; args: string[] };
}

export interface HeadlessCommand {
  args: string[];
  env?: Environment;
  /** In in-process mode, the job's `input`. */
  stdin: string;
  /** For an agent that, asked to end, takes the turn so far out of its session, so that nobody could go on from it. */
  endsAbruptly?: boolean;
  /** Where it can be fixed beforehand. */
  sessionId?: string;
  transcript?: string;
  /** It goes on in a copy of the session, which gets an id and a transcript of its own. */
  isFork?: boolean;
  /** The model that it will use, for an agent whose output does not say. */
  model?: string;
}

export interface RunReader {
  /** One line of stdout. */
  record(record: Fields): RunEvent[];
  /** For an agent that tells of its retries nowhere else. */
  stderr?(line: string): RunEvent[];
  /** With no outcome even after this, a run counts as killed if a signal ended it, and else as failed with its stderr. */
  end?(exit: Pick<Exit, "code" | "signal">): RunEvent[];
}

export type RunEvent =
  | { type: "session"; sessionId?: string; transcript?: string; model?: string }
  | { type: "said"; text: string }
  | { type: "call"; id: string; call: ToolCall }
  /** An error counts as a denial if the policy does not permit the call. */
  | { type: "result"; id: string; text: string; isError: boolean }
  /** The agent itself refused the call, by the user's settings or its sandbox. */
  | { type: "denied"; id: string; call: ToolCall }
  /** The totals of this run so far. A cumulative one includes the session's earlier runs. */
  | { type: "usage"; tokens?: number; costUsd?: number; tokensAreCumulative?: boolean; costIsCumulative?: boolean }
  /** The agent is about to try the same model again. Handbell decides how long it may. */
  | { type: "retrying"; failure: ProviderFailure; message: string }
  /** A retry got through, and the model is answering. */
  | { type: "recovered" }
  | Outcome;

/** The last one counts. */
export type Outcome =
  /** `waitsFor` is what it has left running and will not exit before. Its own helpers are part of the job, and commands are not. */
  | { type: "completed"; response: string; waitsFor?: "commands" | "helpers" }
  /** With `mustStop`, the agent runs on although it should not, and is ended. */
  | { type: "failed"; failure: FailureKind; message: string; mustStop?: boolean }
  | { type: "killed" };

/** A hook that times out lets the call through, so the gate's must never. */
export const GATE_TIMEOUT_SECONDS = 14 * 86_400;

export interface GateDialect {
  /** Throws if the payload makes no sense, which denies. */
  read(payload: Fields): ToolCall[];
  /** What the gate prints. `reason` is for the model. */
  answer(payload: Fields, verdict: { decision: Exclude<Decision, "ask">; reason: string }): string;
}

/** Where an agent's users keep subagent definitions of their own. Those default to this agent. */
export interface DefinitionSources {
  /** Each is read recursively, and a later one wins. */
  userFolders(env: Environment): string[];
  /** The same, from the project's root. */
  projectFolders: string[];
  /** The agent takes a page with no front matter for no subagent, and any other Markdown file for one, even a README. */
  needsFrontMatter?: boolean;
  /** What a name in a definition stands for, if it is one of the agent's own spellings. Any other is an `other` tool. */
  toolNamed?(name: string): Omit<ToolRule, "decision">[] | undefined;
  /** A field of the agent's own, the value with which it makes a definition read-only, and its other values. */
  readOnlyField?: { name: string; readOnly: string; others: string[] };
  /** `model` as the agent's definitions spell "the parent's". */
  inheritedModel?: string;
}

export function failureOfStatus(status: number | undefined): ProviderFailure | undefined {
  if (status === 401 || status === 402 || status === 403) return "auth";
  if (status === 404) return "missing-model";
  if (status === 408) return "network";
  if (status === 429) return "rate-limit";
  return status !== undefined && status >= 500 ? "overload" : undefined;
}
