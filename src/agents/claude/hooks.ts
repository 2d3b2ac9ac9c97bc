import { resolve } from "node:path";
import { type Fields, fieldsOf, listOf, stringOf } from "../../platform/json";
import type { HookDialect, HookEvent } from "../agent";

type Meaning = Omit<HookEvent, "sessionId">;

export const WRITE_TOOLS = ["Edit", "MultiEdit", "Write", "NotebookEdit"];

const MEANINGS: Record<string, (payload: Fields) => Meaning> = {
  // Compaction starts a session anew in the middle of a turn.
  SessionStart: ({ source }) => ({
    lifecycle: source === "compact" ? undefined : "start",
    conversation: source === "compact" || source === "clear" ? "forgotten" : undefined,
  }),
  UserPromptSubmit: () => ({ lifecycle: "progress", conversation: "abandoned" }),
  PreToolUse: (payload) => {
    const path = WRITE_TOOLS.includes(String(payload.tool_name)) ? pathOf(fieldsOf(payload.tool_input)) : undefined;
    return { writes: path ? [resolve(stringOf(payload.cwd) ?? "", path)] : [] };
  },
  PostToolBatch: () => ({ conversation: "delivered" }),
  PermissionRequest: (payload) => ({
    lifecycle: "needs-input",
    detail: describeCall(payload.tool_name, payload.tool_input),
  }),
  Stop: (payload) => ({ lifecycle: listOf(payload.background_tasks).length > 0 ? "progress" : "stop" }),
  StopFailure: ({ error }) => ({ lifecycle: "stop", detail: `API error: ${stringOf(error) ?? "unknown"}` }),
  SessionEnd: () => ({ lifecycle: "end" }),
};

export const hooks: HookDialect = {
  read(payload) {
    const sessionId = stringOf(payload.session_id);
    const meaning = MEANINGS[String(payload.hook_event_name)]?.(payload);
    if (!sessionId || !meaning) return undefined;
    return { ...meaning, sessionId, subagentId: stringOf(payload.agent_id), cwd: stringOf(payload.cwd) };
  },

  hold: (reason) =>
    JSON.stringify({
      hookSpecificOutput: { hookEventName: "PreToolUse", permissionDecision: "deny", permissionDecisionReason: reason },
    }),
};

/** A tool call in a few words: the tool, and what it acts on. */
export function describeCall(tool: unknown, toolInput: unknown): string {
  const input = fieldsOf(toolInput);
  const question = stringOf(listOf(input.questions)[0]?.question);
  const subject =
    pathOf(input) ?? stringOf(input.command ?? input.pattern ?? input.url ?? input.query ?? input.description);
  return question ?? (subject ? `${tool}: ${subject}` : String(tool));
}

function pathOf(input: Fields): string | undefined {
  return stringOf(input.file_path ?? input.notebook_path);
}
