/** One set of names for every agent's tools. `task` is Handbell's delegation; `other` is whatever else an agent has. */
export const TOOLS = ["read", "grep", "find", "ls", "edit", "write", "bash", "web", "mcp", "task", "other"] as const;
export type Tool = (typeof TOOLS)[number];

export const READING_TOOLS: readonly Tool[] = ["read", "grep", "find", "ls"];
export const WRITING_TOOLS: readonly Tool[] = ["edit", "write"];

/** Strictest first. `inherit` neither grants nor forbids: the user's own settings for the agent decide. */
export const DECISIONS = ["deny", "ask", "inherit", "allow"] as const;
export type Decision = (typeof DECISIONS)[number];

/** The pattern for any path in the task's folder. */
export const IN_FOLDER = "./**";

export interface ToolRule {
  tool: Tool | "*";
  /** Matched against the call's subject. */
  pattern?: string;
  decision: Decision;
}

/** In a layer the last rule that matches wins, and none means deny. Of the layers, the strictest wins. */
export type Policy = ToolRule[][];

export interface ToolCall {
  tool: Tool;
  /** The path (absolute, or from the task's folder), the command, the URL, the subagent, or for `mcp` and `other` the tool's own name. */
  subject?: string;
}

export function describeToolCall({ tool, subject }: ToolCall): string {
  if (!subject) return tool;
  return tool === "other" || tool === "mcp" ? subject : `${tool}: ${subject}`;
}
