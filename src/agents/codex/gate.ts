import { join } from "node:path";
import { writeIfChanged } from "../../platform/files";
import { type Fields, fieldsOf, stringOf } from "../../platform/json";
import { shellQuote } from "../../platform/text";
import { batchFile, batchWord } from "../../platform/windows/batch";
import { CMD } from "../../platform/windows/programs";
import type { ToolCall } from "../../protocol/policy";
import { patchCalls } from "../apply-patch";
import { denial } from "../context-hooks";
import type { GateDialect, HeadlessRun } from "../headless";
import { isTaskTool } from "./mcp-server";
import { patchIn } from "./patch";

/** These only keep a turn going, and reach nothing of their own. */
const HARMLESS = /^(wait|update_plan|tool_search|clock_*(curr_time|sleep))$/;
const BROKEN = "Handbell could not check this call, so it is denied.";

export const gate: GateDialect = {
  read(payload) {
    const name = stringOf(payload.tool_name);
    if (name && HARMLESS.test(name) && payload.hook_event_name === "PreToolUse") return [];
    // The hub judges these.
    if (name && isTaskTool(name)) return [];
    const calls = name ? callsOf(name, payload) : [];
    if (calls.length === 0) throw new Error("The hook names no tool, or its patch no file.");
    return calls;
  },

  // Allowing only once Codex would have asked keeps its sandbox, and the user's own rules, in force until then.
  answer({ hook_event_name: hookEventName }, { decision, reason }) {
    if (hookEventName === "PreToolUse") return decision === "deny" ? denial(reason) : "";
    const behavior = { behavior: decision, ...(decision === "deny" && { message: reason }) };
    return decision === "inherit" ? "" : JSON.stringify({ hookSpecificOutput: { hookEventName, decision: behavior } });
  },
};

function callsOf(name: string, payload: Fields): ToolCall[] {
  const input = fieldsOf(payload.tool_input);
  if (name === "apply_patch") return patchCalls(patchIn(payload));
  if (name === "Bash") return [{ tool: "bash", subject: stringOf(input.command) }];
  if (name === "view_image") return [{ tool: "read", subject: stringOf(input.path) }];
  if (/^web_*(run|search)$/.test(name)) return [{ tool: "web" }];
  return [{ tool: /^mcp__|^(list|read)_mcp_resource/.test(name) ? "mcp" : "other", subject: name }];
}

/** The gate as a hook's command. Codex lets a call through if its hook fails, unless that exits with 2 and says why. */
export function gateLine({ gate: { program, args }, scratch }: HeadlessRun): string {
  if (process.platform !== "win32") {
    const script = `"$@" || { echo "${BROKEN}" >&2; exit 2; }`;
    return `/bin/sh -c ${[script, "gate", program, ...args].map(shellQuote).join(" ")}`;
  }
  // PowerShell, which may run the hook, does not pass on the exit code.
  const path = join(scratch, "gate.cmd");
  const word = (arg: string) => (arg === "||" ? "^|^|" : /^[\w/.]+$/.test(arg) ? arg : batchWord(arg));
  const line = [program, ...args].map(word).join(" ");
  // A crash has a negative code, which `if errorlevel 1` would take for success.
  writeIfChanged(path, batchFile([line, `if %errorlevel% neq 0 echo ${denial(BROKEN)}`, "exit /b 0"]));
  return `${CMD} /d /c call "${path}"`;
}
