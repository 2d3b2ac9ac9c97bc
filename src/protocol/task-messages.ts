import * as z from "zod";
import { AGENT_TOOLS, type AgentTool, type ToolAnswer } from "./agent-tools";
import type { Problem } from "./context";
import { name, path, promptText } from "./fields";
import { returning } from "./peer";
import { DECISIONS, TOOLS } from "./policy";
import type { Session } from "./session";
import { EXECUTION_MODES, MAX_MINUTES, type SubagentSummary, type Task, type TaskPage } from "./task";

const MAX_MODELS = 20;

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
  /** It gets no more than this policy gives. */
  ceiling: z
    .array(
      z.array(z.object({ tool: z.enum([...TOOLS, "*"]), pattern: z.string().optional(), decision: z.enum(DECISIONS) })),
    )
    .optional(),
  timeLimitMinutes: z.number().min(0).max(MAX_MINUTES).optional(),
});
const resumeRequest = z.object({
  prompt: promptText,
  cwd: path.optional(),
  background: z.boolean().optional(),
  /** Tools that the resumed task may use beyond its policy. */
  allow: z.array(z.enum(TOOLS)).optional(),
});
export type TaskRequest = z.output<typeof taskRequest>;
export type ResumeRequest = z.output<typeof resumeRequest>;

export const taskRequests = {
  /** These three return once the new task is queued. */
  runTask: returning<Task>().takes(taskRequest),
  resumeTask: returning<Task>().takes(resumeRequest.extend(byId.shape)),
  retryTask: returning<Task>().takes(byId),
  task: returning<Task>().takes(
    byId.extend({
      wait: z.boolean().optional(),
      timeoutMs: z
        .int()
        .min(0)
        .max(2 ** 31 - 1)
        .optional(),
    }),
  ),
  cancelTask: returning<Task>().takes(byId),
  /** Its session, made ready to adopt. */
  sessionOfTask: returning<Session>().takes(byId),
  /** Newest first. */
  tasks: returning<TaskPage>().takes(
    z.object({
      folders: z.array(path).optional(),
      /** For an agent, only those that it delegated, wherever they run. */
      own: z.boolean().optional(),
      /** Those that have not ended are listed all the same. */
      limit: z.int().min(0).optional(),
      /** With prompts and responses cut short. */
      brief: z.boolean().optional(),
    }),
  ),
  /** From a task's gate, which sends no hello: whether a person allows this call. */
  askForCall: returning<boolean>().takes(
    byId.extend({ call: z.object({ tool: z.enum(TOOLS), subject: z.string().optional() }) }),
  ),
  /** A window's answer to an `ask` notice; no option if it was dismissed. */
  answerQuestion: returning().takes(byId.extend({ option: name.optional() })),

  subagents: returning<{ subagents: SubagentSummary[]; problems: Problem[] }>().takes(z.object({ cwd: path })),
  approveSubagent: returning().takes(z.object({ name, cwd: path, digest: name.optional() })),
  /** Replaces those that this client registered before. They last until it disconnects. */
  registerSubagents: returning().takes(z.object({ definitions: z.array(z.looseObject({ name, prompt: z.string() })) })),
};

export const toolRequests = {
  /** An agent's tool call. Who the caller is, the hub finds out for itself. */
  tool: returning<ToolAnswer>().takes(
    z.object({
      tool: z.enum(Object.keys(AGENT_TOOLS) as AgentTool[]),
      input: z.unknown(),
      cwd: path,
      hints: z.array(z.string()).optional(),
      client: name.optional(),
    }),
  ),
};
