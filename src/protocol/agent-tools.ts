import * as z from "zod";
import { name, promptText } from "./fields";
import { EXECUTION_MODES } from "./task";

const taskId = name.describe("The id that task or task_resume returned");
const mode = z
  .enum(["sync", "async"])
  .optional()
  .describe(
    "sync waits for the answer. async returns at once, and the answer arrives later as a message. Leave it out for the best that this session supports",
  );

/** The tools that agents get, over MCP or natively. Callers depend on these: only add. */
export const AGENT_TOOLS = {
  task: {
    description:
      "Hand a job to a subagent, which may run on another coding agent. It sees nothing of this conversation, so the prompt must say all that it needs.",
    input: z.strictObject({
      prompt: promptText.describe("The whole job"),
      description: name.optional().describe("A few words to list it by"),
      agent: name
        .optional()
        .describe("claude, pi, codex, gemini, copilot or opencode, if installed; your own by default"),
      subagent: name
        .optional()
        .describe(
          "explorer (the default) and reviewer only read; worker may edit, with the user's permission. The user may have defined more",
        ),
      model: name.optional(),
      mode,
      execution_mode: z.enum(EXECUTION_MODES).optional(),
      cwd: name.optional().describe("The folder to work in; yours by default"),
      worktree: z
        .boolean()
        .optional()
        .describe("Run it in a git worktree of its own, made from the last commit. Only the user can apply its work"),
      with_changes: z.boolean().optional().describe("Start that worktree from the files as they are now"),
      host: name.optional().describe("An SSH host to run it on, of those in the setting handbell.delegation.hosts"),
    }),
  },
  task_status: {
    description: "A task's state and, once it has ended, its answer. With no id, the tasks that you have delegated.",
    input: z.strictObject({
      task_id: taskId.optional(),
      wait: z.boolean().optional().describe("Wait for it to end"),
      timeout_ms: z.int().min(0).optional().describe("The longest to wait"),
    }),
  },
  task_cancel: {
    description: "End a task that you delegated, with all that it started.",
    input: z.strictObject({ task_id: taskId }),
  },
  task_resume: {
    description:
      "Give a task that has ended a further prompt. It keeps its conversation, agent, model and permissions.",
    input: z.strictObject({
      task_id: taskId,
      prompt: promptText,
      mode,
      cwd: name.optional().describe("Another folder to work in; only with sync"),
    }),
  },
  session_list: {
    description: "The agent sessions that are live on this machine, and the latest idle ones of this workspace.",
    input: z.strictObject({}),
  },
  session_send: {
    description:
      "Send a message to another session. It is marked as coming from you, not from the user, and needs the user's permission.",
    input: z.strictObject({
      session_id: name,
      message: promptText,
      wants_reply: z.boolean().optional().describe("Ask the recipient to answer you"),
    }),
  },
};

export type AgentTool = keyof typeof AGENT_TOOLS;
export type InputOf<Tool extends AgentTool> = z.output<(typeof AGENT_TOOLS)[Tool]["input"]>;

/** All that a task which may delegate gets. */
export const TASK_TOOLS: readonly AgentTool[] = ["task", "task_status", "task_cancel", "task_resume"];

const TASK_TOOLS_INTRODUCTION =
  "Handbell runs subagents on any of the user's coding agents, such as Claude Code or Codex. Use its tool task to delegate a job, such as a review by another agent, " +
  "and task_status, task_cancel and task_resume to follow one up.";
const TOOLS_INTRODUCTION = `${TASK_TOOLS_INTRODUCTION} Use session_list and session_send to reach the user's other sessions.`;

export const toolsFor = (isTask: boolean) => (isTask ? TASK_TOOLS : (Object.keys(AGENT_TOOLS) as AgentTool[]));
export const introductionFor = (isTask: boolean) => (isTask ? TASK_TOOLS_INTRODUCTION : TOOLS_INTRODUCTION);

export interface ToolAnswer {
  /** For the model. */
  text: string;
  data: Record<string, unknown>;
  isError?: boolean;
}
