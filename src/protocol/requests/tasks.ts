import * as z from "zod";
import { ALL_BUT_TASKS, ANYONE, openTo } from "../access";
import { name, path, promptText, startWish } from "../fields";
import { DECISIONS, TOOLS } from "../policy";
import type { Session } from "../session";
import { EXECUTION_MODES, MAX_MINUTES, type Task, type TaskPage } from "../task";

const MAX_MODELS = 20;
const MAX_CHECKS = 20;

const byId = z.object({ id: name });
const taskRequest = z.object({
  prompt: promptText,
  cwd: path,
  description: name.optional(),
  agent: name.optional(),
  subagent: name.optional(),
  models: z.array(name).max(MAX_MODELS).optional(),
  executionMode: z.enum(EXECUTION_MODES).optional(),
  background: z.boolean().optional(),
  host: name.optional(),
  madeIn: path.optional(),
  worktree: z.boolean().optional(),
  ...startWish.shape,
  /** It gets no more than this policy gives. */
  ceiling: z
    .array(
      z.array(z.object({ tool: z.enum([...TOOLS, "*"]), pattern: z.string().optional(), decision: z.enum(DECISIONS) })),
    )
    .optional(),
  /** From another machine: it is a retry of this task. The rest is for a Handbell that does not know this field. */
  retryOf: name.optional(),
  timeLimitMinutes: z.number().min(0).max(MAX_MINUTES).optional(),
  /** Commands that its work must pass. Like `allow`, only from a person. */
  checks: z.array(name).max(MAX_CHECKS).optional(),
  /** Tools that it may use beyond its subagent's own. */
  allow: z.array(z.enum(TOOLS)).optional(),
});
const resumeRequest = z.object({
  prompt: promptText,
  cwd: path.optional(),
  /** For a task that ran in a worktree: go on in the checkout that it was made from. */
  inCheckout: z.boolean().optional(),
  background: z.boolean().optional(),
  /** Tools that the resumed task may use beyond its policy. */
  allow: z.array(z.enum(TOOLS)).optional(),
});
const raceRequest = taskRequest
  .pick({ prompt: true, cwd: true, description: true, subagent: true, background: true, base: true, withChanges: true })
  .extend({
    ...taskRequest.pick({ timeLimitMinutes: true, checks: true, allow: true }).shape,
    entrants: z.array(z.object({ agent: name, model: name.optional() })),
  });
export type RaceRequest = z.output<typeof raceRequest>;
export type TaskRequest = z.output<typeof taskRequest>;
export type ResumeRequest = z.output<typeof resumeRequest>;

/** What an agent may do with a task depends on the task, so `Authority` judges those calls further. */
export const taskRequests = {
  /** These three return once the new task is queued. */
  runTask: openTo(ANYONE).returning<Task>().takes(taskRequest),
  resumeTask: openTo(ANYONE).returning<Task>().takes(resumeRequest.extend(byId.shape)),
  retryTask: openTo(ANYONE).returning<Task>().takes(byId),
  /** Returns once all entrants are queued. */
  runRace: openTo(ALL_BUT_TASKS).returning<Task[]>().takes(raceRequest),
  /** Both give the latest task of each entrant. */
  tasksOfRace: openTo(ALL_BUT_TASKS)
    .returning<Task[]>()
    .takes(byId.extend({ wait: z.boolean().optional() })),
  cancelRace: openTo(ALL_BUT_TASKS).returning<Task[]>().takes(byId),
  task: openTo(ANYONE)
    .returning<Task>()
    .takes(
      byId.extend({
        wait: z.boolean().optional(),
        timeoutMs: z
          .int()
          .min(0)
          .max(2 ** 31 - 1)
          .optional(),
      }),
    ),
  cancelTask: openTo(ANYONE).returning<Task>().takes(byId),
  /** Its session, made ready to adopt. */
  sessionOfTask: openTo(ALL_BUT_TASKS).returning<Session>().takes(byId),
  /** Newest first. */
  tasks: openTo(ANYONE)
    .returning<TaskPage>()
    .takes(
      z.object({
        folders: z.array(path).optional(),
        /** For an agent, only those that it delegated, wherever they run. A task never gets more. */
        own: z.boolean().optional(),
        /** Those that have not ended are listed all the same. */
        limit: z.int().min(0).optional(),
        /** With prompts and responses cut short. */
        brief: z.boolean().optional(),
      }),
    ),
  /** From a task's gate, which sends no hello: whether a person allows this call. */
  askForCall: openTo(ANYONE)
    .returning<boolean>()
    .takes(byId.extend({ call: z.object({ tool: z.enum(TOOLS), subject: z.string().optional() }) })),
};
