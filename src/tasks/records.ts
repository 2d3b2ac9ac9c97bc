import { existsSync, renameSync, rmSync } from "node:fs";
import * as z from "zod";
import { messageOf } from "../platform/errors";
import { entriesOf, readText, writeJson } from "../platform/files";
import type { StateFolder } from "../platform/state-folder";
import type { Policy, Tool } from "../protocol/policy";
import { sessionKey } from "../protocol/session";
import { type Attempt, type EndState, hasEnded, type Task } from "../protocol/task";
import type { StartWish } from "../protocol/worktrees/worktree";
import { PrunedSessions } from "./pruned-sessions";

const FORMAT = 1;
const DAY_MS = 86_400_000;

export interface Ending extends Pick<Attempt, "failure" | "error"> {
  state: EndState;
}

/** What was settled when the task was spawned. A resume runs by the same plan. */
export interface Plan {
  instructions: string;
  policy: Policy;
  /** To try in order; none means the agent's default. */
  models: string[];
  /** The agent's config folder. */
  home: string;
  /** Its agent was named with the job, and not by its definition or by default. */
  isAgentAsked?: boolean;
  depth: number;
  maxDepth: number;
  timeLimitMs?: number;
  /** The mode that was asked for, if one was. */
  mode?: Task["executionMode"];
  /** The folder of which it was given a worktree. */
  worktreeOf?: string;
  /** What that worktree was asked to start from. */
  worktreeStart?: StartWish;
  /** The worktree that was made for this very task, whose set-up comes first. */
  setsUp?: string;
  /** What a commit in its worktree writes to. */
  gitFolders?: string[];
  /** The task as it was before a person allowed it more tools. An agent may go on only from there. */
  widenedFrom?: string;
  /** The tools that a person allowed it from the start. */
  allowed?: Tool[];
  /** Commands that a person asked its work to pass. */
  checks?: string[];
}

/** `tasks/ID/task.json`. It never holds the environment. */
export interface TaskRecord {
  format: typeof FORMAT;
  task: Task;
  plan: Plan;
  keeper: string;
  /** Its id on `task.host`. */
  remoteId?: string;
  /** How often it has been sent back for failing checks, and whether for rules. */
  checkRounds?: number;
  wasGivenRules?: boolean;
  /** What its children or its checks have reported, which is the prompt of its current attempt, and which children it has heard from. */
  reports?: { prompt: string; from: string[] };
  /** The session's file, for an agent that must be told. */
  transcript?: string;
  /** What the session had used before the current attempt. */
  usedBefore: { tokens: number; costUsd: number };
  /** Where the current attempt starts in the log, which a new hub writes again from there. */
  logOffset: number;
  /** Set before Handbell ends the task, so that a new hub knows why it ended. */
  stopping?: Ending;
}

const readable = z.object({
  format: z.literal(FORMAT),
  keeper: z.string(),
  plan: z.object({ policy: z.array(z.array(z.object({}))), models: z.array(z.string()) }),
  task: z.object({
    id: z.string(),
    state: z.string(),
    agent: z.string(),
    cwd: z.string(),
    createdAt: z.string(),
    attempts: z.array(z.object({})),
  }),
});

/** Every task's record, in memory and on disk. */
export class TaskRecords {
  readonly all = new Map<string, TaskRecord>();
  /** Records that could not be opened. */
  readonly problems: string[] = [];
  readonly prunedSessions: PrunedSessions;
  private sessionKeys: Set<string> | undefined;

  constructor(private readonly state: StateFolder) {
    this.prunedSessions = new PrunedSessions(state);
    for (const { name } of entriesOf(state.file("tasks"))) this.load(name);
  }

  private get tasks(): Task[] {
    return [...this.all.values()].map(({ task }) => task);
  }

  /** Those that an agent on this machine is at work on. */
  get running(): Task[] {
    return this.tasks.filter(({ host, state }) => !host && state !== "queued" && !hasEnded(state));
  }

  /** Whether the session with this key, which last changed then, is that of a task. */
  haveSession(key: string, updatedAt: number): boolean {
    this.sessionKeys ??= new Set(this.tasks.flatMap(sessionKeysOf));
    return this.sessionKeys.has(key) || this.prunedSessions.has(key, updatedAt);
  }

  inWorktree(id: string): TaskRecord[] {
    return [...this.all.values()].filter(({ task }) => task.worktree === id);
  }

  file(id: string, ...parts: string[]): string {
    return this.state.file("tasks", id, ...parts);
  }

  save(record: TaskRecord): void {
    this.sessionKeys = undefined;
    writeJson(this.file(record.task.id, "task.json"), record);
    this.all.set(record.task.id, record);
  }

  remove(id: string): void {
    this.sessionKeys = undefined;
    this.all.delete(id);
    rmSync(this.file(id), { recursive: true, force: true });
  }

  /** A task stays while one that is kept was resumed from it or spawned by it. With 0 days, all stay. */
  prune(keepDays: number): void {
    const isOld = ({ state, endedAt = "" }: Task) =>
      keepDays > 0 && hasEnded(state) && Date.now() - Date.parse(endedAt) > keepDays * DAY_MS;
    const kept = new Set(this.tasks.filter((task) => !isOld(task)));
    for (const { resumedFrom = "", parentId = "" } of kept) {
      for (const needed of [this.all.get(resumedFrom), this.all.get(parentId)]) if (needed) kept.add(needed.task);
    }
    const old = this.tasks.filter((task) => !kept.has(task));
    this.prunedSessions.add(
      old.flatMap((task) => sessionKeysOf(task).map((key): [string, string] => [key, task.endedAt ?? ""])),
    );
    for (const { id } of old) this.remove(id);
  }

  private load(id: string): void {
    const path = this.file(id, "task.json");
    try {
      const text = readText(path);
      const record = text === undefined ? undefined : JSON.parse(text);
      if (record?.format > FORMAT) this.problems.push(`${path} was written by a newer Handbell, so it is not shown.`);
      else if (record !== undefined && !readable.safeParse(record).success)
        throw new SyntaxError("It is not a task's record.");
      else if (record) this.all.set(id, record);
    } catch (error) {
      if (error instanceof SyntaxError) renameSync(path, `${path}.damaged`);
      else this.problems.push(`${path} cannot be read: ${messageOf(error)}`);
    }
    if (existsSync(`${path}.damaged`))
      this.problems.push(
        `The record of task ${id} is damaged, and was set aside in ${this.file(id)}. Delete that folder to dismiss this.`,
      );
  }
}

function sessionKeysOf({ agent, sessionId, attempts }: Task): string[] {
  return [sessionId, ...attempts.map((attempt) => attempt.sessionId)].flatMap((id) =>
    id ? sessionKey({ agent, id }) : [],
  );
}
