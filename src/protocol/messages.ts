import * as z from "zod";
import type { Build } from "../platform/installation/runtime";
import { ALL_BUT_TASKS, ANYONE, type HubRequest, openTo, personWhoMay } from "./access";
import { environment, name, nothing, path } from "./fields";
import { checkRequests } from "./requests/checks";
import { contextRequests } from "./requests/context";
import { delegationRequests } from "./requests/delegation";
import { hostRequests } from "./requests/hosts";
import { olderHookRequests } from "./requests/older-hooks";
import { permissionRequests } from "./requests/permissions";
import { questionRequests } from "./requests/questions";
import { readingRequests } from "./requests/reading";
import { reviewRequests } from "./requests/review";
import { sessionRequests } from "./requests/sessions";
import { setupRequests } from "./requests/setup";
import { subagentRequests } from "./requests/subagents";
import { taskRequests } from "./requests/tasks";
import { terminalRequests } from "./requests/terminals";
import { turnRequests } from "./requests/turns";
import { usageRequests } from "./requests/usage";
import { waitingRequests } from "./requests/waiting";
import { worktreeRequests } from "./requests/worktrees";
import type { Ring, Session } from "./session";
import type { Task } from "./task";
import type { ProjectCheck } from "./turns/check";

export interface HubStatus extends Build {
  pid: number;
  /** The program that it runs on has since been updated or removed, as with the editor that brought it. */
  hasLostRuntime?: boolean;
  /** The mistakes in the settings. */
  problems?: string[];
}

/**
 * What clients ask of the hub. Older clients keep talking to newer hubs:
 * add requests and optional fields, and never change what an existing one means.
 */
export const hubRequests = {
  /** Comes first. The environment is the caller's, which its agents get; the hub never stores it. */
  hello: openTo(ANYONE)
    .returning<HubStatus>()
    .takes(z.object({ env: environment, pid: z.int() })),
  stopHub: openTo(personWhoMay("stop Handbell's background process")).returning().takes(nothing),
  /** A window describes itself, at first and whenever it changes, and so subscribes to notices. */
  window: openTo(ALL_BUT_TASKS)
    .returning()
    .takes(
      z.object({
        folders: z.array(path),
        focused: z.boolean(),
        watching: name.optional(),
        isRemote: z.boolean().optional(),
        projects: z.array(z.string()).optional(),
      }),
    ),

  ...setupRequests,
  ...sessionRequests,
  ...terminalRequests,
  ...waitingRequests,
  ...permissionRequests,
  ...questionRequests,
  ...readingRequests,
  ...usageRequests,
  ...worktreeRequests,
  ...reviewRequests,
  ...turnRequests,
  ...contextRequests,
  ...checkRequests,
  ...taskRequests,
  ...subagentRequests,
  ...delegationRequests,
  ...hostRequests,
  ...olderHookRequests,
} satisfies Record<string, HubRequest>;

export type HubRequests = typeof hubRequests;

export interface HubNotices {
  changed: {
    topics: ("sessions" | "tasks" | "writes" | "questions" | "checks" | "worktrees" | "comments" | "hosts")[];
  };
  /** The checks of this project are not approved as they are written now. */
  checksAwaitApproval: { root: string };
  /** The turn that started `at` has changed nothing yet. So what the window knows of, or finds in `paths`, is not its doing. */
  noteProblems: { at: number; paths: string[] };
  /** To be answered with `problemsSeen`. `since` is when the turn started. */
  lookForProblems: { id: string; paths: string[]; level: NonNullable<ProjectCheck["problems"]>; since: number };
  /** `unsent` is a message that waited for a session and was not delivered. */
  warning: { message: string; unsent?: { id: string; agent: string; text: string; hasEnded: boolean } };
  /** A question has come, or the window that was told of it has gone. Older windows read only the first four fields. */
  ask: {
    id: string;
    message: string;
    detail: string;
    options: string[];
    inWorkspace: boolean;
    anyWindowFocused: boolean;
  };
  /** To whoever asked for `sessions` in batches. */
  someSessions: { sessions: Session[] };
  /** To a tool call that waits for a task. */
  progress: { taskId: string; message: string };
  /** To whoever asked for `doctor`: what is being checked now. */
  doctorProgress: { message: string };
  /** To whoever starts a session in a worktree: how far that has got. */
  worktreeProgress: { message: string };
  taskEnded: { task: Task; anyWindowFocused: boolean };
  ring: { rings: (Ring & { inWorkspace: boolean })[]; anyWindowFocused: boolean };
}
