import { resolve } from "node:path";
import { type Fields, fieldsOf, stringOf } from "../../platform/json";
import type { HookDialect, HookEvent } from "../agent";
import { SUBAGENT_TOOL, WRITE_TOOLS } from "./tools";

type Meaning = Omit<HookEvent, "sessionId">;

const MEANINGS: Record<string, (payload: Fields) => Meaning | undefined> = {
  SessionStart: () => ({ lifecycle: "start" }),
  BeforeAgent: () => ({ lifecycle: "progress", conversation: "abandoned" }),
  // Unlike a tool's end, a request to the model never follows Esc.
  BeforeModel: () => ({ lifecycle: "progress", conversation: "delivered" }),
  BeforeTool: (payload) => aroundSubagent(payload) ?? { writes: writesOf(payload) },
  AfterTool: aroundSubagent,
  // The automatic kind is announced before every request, whether or not anything is then compressed.
  PreCompress: ({ trigger }) => (trigger === "manual" ? { conversation: "forgotten" } : undefined),
  Notification: ({ notification_type, details }) =>
    notification_type === "ToolPermission"
      ? { lifecycle: "needs-input", detail: describeQuestion(fieldsOf(details)) }
      : undefined,
  AfterAgent: () => ({ lifecycle: "stop" }),
  SessionEnd: () => ({ lifecycle: "end" }),
};

export const hooks: HookDialect = {
  read(payload) {
    const sessionId = stringOf(payload.session_id);
    const meaning = MEANINGS[String(payload.hook_event_name)]?.(payload);
    return sessionId && meaning ? { ...meaning, sessionId, cwd: stringOf(payload.cwd) } : undefined;
  },

  hold: (reason) => JSON.stringify({ decision: "deny", reason }),
};

/** A subagent's hooks pass for its parent's, so neither may count on what the other was shown. */
function aroundSubagent({ tool_name }: Fields): Meaning | undefined {
  return tool_name === SUBAGENT_TOOL ? { conversation: "forgotten" } : undefined;
}

function writesOf({ tool_name, tool_input, cwd }: Fields): string[] {
  const path = WRITE_TOOLS.includes(String(tool_name)) ? stringOf(fieldsOf(tool_input).file_path) : undefined;
  return path ? [resolve(stringOf(cwd) ?? "", path)] : [];
}

function describeQuestion({ title, command, prompt, toolDisplayName }: Fields): string | undefined {
  return [stringOf(title), stringOf(command ?? prompt ?? toolDisplayName)].filter(Boolean).join(": ") || undefined;
}
