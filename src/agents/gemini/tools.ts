import { fieldsOf, stringOf } from "../../platform/json";
import type { Tool, ToolCall } from "../../protocol/policy";
import { delegationCall, SERVER } from "../own-tools";

export const SHELL_TOOL = "run_shell_command";
export const SUBAGENT_TOOL = "invoke_agent";

/** Every built-in tool but those of plan mode, since Gemini's policy cannot say "all the others" and leave these be. */
export const TOOL_NAMES: Record<Exclude<Tool, "task">, string[]> = {
  read: ["read_file", "read_many_files"],
  grep: ["grep_search"],
  find: ["glob"],
  ls: ["list_directory"],
  edit: ["replace"],
  write: ["write_file"],
  bash: [SHELL_TOOL, "list_background_processes", "read_background_output"],
  web: ["web_fetch", "google_web_search"],
  mcp: ["read_mcp_resource", "list_mcp_resources"],
  other: [
    ...[SUBAGENT_TOOL, "complete_task", "activate_skill", "get_internal_docs", "update_topic", "write_todos"],
    ...["create_task", "update_task", "get_task", "list_tasks", "add_dependency", "visualize"].map(
      (name) => `tracker_${name}`,
    ),
  ],
};

export const WRITE_TOOLS = [...TOOL_NAMES.write, ...TOOL_NAMES.edit];

export function callOf(name: string, parameters: unknown): ToolCall {
  if (name.startsWith(`mcp_${SERVER}_task`)) return delegationCall(parameters);
  const known = Object.entries(TOOL_NAMES).find(([, names]) => names.includes(name))?.[0] as Tool | undefined;
  const tool = known ?? (name.startsWith("mcp_") ? "mcp" : "other");
  const input = fieldsOf(parameters);
  if (tool === "mcp" || tool === "other") return { tool, subject: name };
  if (tool === "grep" || tool === "find" || tool === "ls") return { tool, subject: stringOf(input.dir_path) ?? "." };
  return { tool, subject: stringOf(input.file_path ?? input.command ?? input.url ?? input.prompt ?? input.query) };
}
