import { fieldsOf, stringOf } from "../platform/json";
import type { ToolCall } from "../protocol/policy";

/** The name under which agents know Handbell's MCP server. */
export const SERVER = "handbell";
/** Its calls wait for tasks. */
export const SERVER_TIMEOUT_MS = 24 * 3_600_000;

/** A call of one of Handbell's own tools, as a task's log and policy have it. */
export function delegationCall(input: unknown): ToolCall {
  return { tool: "task", subject: stringOf(fieldsOf(input).subagent) ?? "explorer" };
}
