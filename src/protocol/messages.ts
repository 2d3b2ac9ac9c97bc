import * as z from "zod";
import type { Build } from "../platform/runtime";
import { contextRequests } from "./context-messages";
import { dailyRequests } from "./daily-messages";
import { environment, name, nothing, path, promptText, terminalSize } from "./fields";
import { returning } from "./peer";
import { readingRequests } from "./reading-messages";
import type { Dialog, Ring, Session } from "./session";
import type { AgentReport, AgentSummary, ConnectionChange } from "./setup";
import type { Question, Task } from "./task";
import { taskRequests, toolRequests } from "./task-messages";

/** A session by its id, or by a start of it that no other shares. */
const target = z.object({ id: name, agent: name.optional() });
const launch = z.object({
  prompt: promptText.optional(),
  size: terminalSize.optional(),
  waitUntilUp: z.boolean().optional(),
});

export interface HubStatus extends Build {
  pid: number;
  /** The program that it runs on has since been updated or removed, as with the editor that brought it. */
  hasLostRuntime?: boolean;
}

export interface SessionPage {
  sessions: Session[];
  /** How many match, listed or not. */
  total: number;
  /** How many there are in all projects. */
  totalEverywhere: number;
  /** Settings that could not be read, and the like. */
  problems: string[];
}

/**
 * What clients ask of the hub. Older clients keep talking to newer hubs:
 * add requests and optional fields, and never change what an existing one means.
 */
export const hubRequests = {
  /** Comes first. The environment is the caller's, which its agents get; the hub never stores it. */
  hello: returning<HubStatus>().takes(z.object({ env: environment, pid: z.int() })),
  stopHub: returning().takes(nothing),
  changeConfig: returning().takes(z.object({ changes: z.record(name, z.unknown()) })),
  /** A window describes itself, at first and whenever it changes, and so subscribes to notices. */
  window: returning().takes(z.object({ folders: z.array(path), focused: z.boolean(), watching: name.optional() })),

  agents: returning<AgentSummary[]>().takes(nothing),
  connect: returning<ConnectionChange[]>().takes(z.object({ agent: name.optional() })),
  disconnect: returning<ConnectionChange[]>().takes(z.object({ agent: name.optional() })),
  refreshConnections: returning<ConnectionChange[]>().takes(nothing),
  doctor: returning<AgentReport[]>().takes(nothing),

  sessions: returning<SessionPage>().takes(
    z.object({
      /** Only sessions in these folders, below them or in their other worktrees. */
      folders: z.array(path).optional(),
      order: z.enum(["newest", "urgent"]).default("newest"),
      limit: z.int().min(0).optional(),
      /** Only those that are live or unread. */
      active: z.boolean().optional(),
      agent: name.optional(),
      /** Only the archived, or only the rest and whatever is live. */
      archived: z.boolean().optional(),
      /** Look at processes and files first, rather than answer with what is known. */
      fresh: z.boolean().optional(),
    }),
  ),
  session: returning<Session>().takes(target),
  subagentSessions: returning<Session[]>().takes(target),
  start: returning<Session>().takes(launch.extend({ agent: name, cwd: path, worktree: z.boolean().optional() })),
  adopt: returning<Session>().takes(
    launch.extend({
      ...target.shape,
      cwd: path.optional(),
      fork: z.boolean().optional(),
      force: z.boolean().optional(),
      /** Wait for the owner to end, for as long as the caller stays connected. */
      wait: z.boolean().optional(),
    }),
  ),
  /** The session with a keeper to attach to: its own, or a new one on the agent's viewer for a background session. */
  attach: returning<Session>().takes(target.extend({ size: terminalSize.optional() })),
  /** `waiting` if the agent is busy: the prompt is then submitted when its turn ends. `note` says if it is not typed. */
  send: returning<{ waiting: boolean; note?: string }>().takes(target.extend({ text: promptText })),
  dialog: returning<Dialog>().takes(target),
  /** With `question`, only if that is still the one on screen. */
  answer: returning<{ option: string }>().takes(target.extend({ option: name, question: z.string().optional() })),
  /** Both return the session as it is afterwards. */
  interrupt: returning<Session>().takes(target),
  stop: returning<Session>().takes(target),
  output: returning<{ text: string }>().takes(target),
  /** The user closed its terminal: it ends if nothing would be lost, else `kept` says why it goes on. */
  terminalClosed: returning<{ kept?: string }>().takes(target),
  mute: returning().takes(target.extend({ muted: z.boolean() })),
  markRead: returning().takes(target),

  ...dailyRequests,
  ...readingRequests,
  ...taskRequests,
  ...toolRequests,
  ...contextRequests,
};

export type HubRequests = typeof hubRequests;

export interface HubNotices {
  changed: { topics: ("sessions" | "tasks" | "writes")[] };
  warning: { message: string };
  ask: Question;
  /** To a tool call that waits for a task. */
  progress: { taskId: string; message: string };
  taskEnded: { task: Task; anyWindowFocused: boolean };
  ring: { rings: (Ring & { inWorkspace: boolean })[]; anyWindowFocused: boolean };
}
