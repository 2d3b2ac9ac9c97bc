import { resolve } from "node:path";
import { isInside } from "../../platform/files";
import { type Fields, fieldsOf, stringOf } from "../../platform/json";
import { compareVersions } from "../../platform/versions";
import type { HookDialect, HookEvent } from "../agent";
import { type Patch, patchedPaths, patchWrites } from "../apply-patch";
import type { Write } from "../context-hooks";
import { replacingWrite, wholeWrite } from "../edits";
import { namesPaths } from "../own-rules";
import { endOfCommand } from "../shell-reads";
import { patchTextIn } from "./tools";

type Meaning = Omit<HookEvent, "sessionId">;

/** Under these events' names, Copilot gives its tools those of Claude Code. Its patches count as `Edit`. */
export const WRITE_TOOLS = ["Edit", "Write"];
export const READ_TOOL = "Read";
export const SHELL_TOOL = "Bash";
/** The first version that is known to. An earlier one gets them from Handbell. */
const LOADS_CLAUDE_RULES = "1.0.102";

/** The transcript tells of questions, errors and Esc, each more truly than a hook. */
const MEANINGS: Record<string, (payload: Fields) => Meaning> = {
  UserPromptSubmit: ({ prompt }) => ({
    prompt: stringOf(prompt) ?? "",
    lifecycle: "progress",
    conversation: "abandoned",
    opensTurn: true,
  }),
  // The hooks of all calls of one response run before any of the calls, and tell the same time.
  PreToolUse: (payload) => ({
    response: stringOf(payload.timestamp),
    ...(payload.tool_name === SHELL_TOOL ? { command: "starts" } : { writes: writesOf(payload) }),
  }),
  PostToolUse: touchedBy,
  PostToolUseFailure: ({ tool_name }) => (tool_name === SHELL_TOOL ? { command: "ends" } : {}),
  PreCompact: () => ({ conversation: "forgotten" }),
  Stop: () => ({ lifecycle: "stop", endsTurn: true, conversation: "delivered" }),
  SessionEnd: () => ({ lifecycle: "end" }),
};

export const hooks: HookDialect = {
  read(payload) {
    const [ownId, parentId] = [stringOf(payload.session_id), stringOf(payload.parent_agent_id)];
    const name = String(payload.hook_event_name);
    const meaning = Object.hasOwn(MEANINGS, name) ? MEANINGS[name]?.(payload) : undefined;
    if (!ownId || !meaning) return undefined;
    return { ...meaning, sessionId: parentId ?? ownId, subagentId: parentId && ownId, cwd: stringOf(payload.cwd) };
  },

  hold: denial,
  add: (additionalContext) => JSON.stringify({ additionalContext }),
  continueTurn: (reason) => JSON.stringify({ decision: "block", reason }),

  // It loads what holds everywhere at the start, and the rest once it has viewed a file in its scope.
  loadsItself({ format, source, base, general }, { folder, occasion, payload }) {
    if (format === "claude" && compareVersions(stringOf(payload.copilot_version) ?? "0", LOADS_CLAUDE_RULES) < 0)
      return false;
    if (format !== "agentsMd" && format !== "copilot" && format !== "claude") return false;
    if (occasion === "read") return true;
    if (!isInside(base, folder)) return false;
    return format === "agentsMd" || (general === true && !namesPaths(source));
  },
};

export function denial(permissionDecisionReason: string): string {
  return JSON.stringify({ permissionDecision: "deny", permissionDecisionReason });
}

function pathIn({ tool_input, cwd }: Fields): string | undefined {
  const path = stringOf(fieldsOf(tool_input).path);
  return path && resolve(stringOf(cwd) ?? "", path);
}

function patchIn({ tool_input, cwd }: Fields): Patch {
  return { text: patchTextIn(tool_input), cwd: stringOf(cwd) ?? "" };
}

function writesOf(payload: Fields): Write[] {
  if (!WRITE_TOOLS.includes(String(payload.tool_name))) return [];
  const [path, input] = [pathIn(payload), fieldsOf(payload.tool_input)];
  if (!path) return patchWrites(patchIn(payload));
  if ("file_text" in input) return [wholeWrite(path, input.file_text)];
  return [replacingWrite(path, [{ before: input.old_str, after: input.new_str }], input)];
}

function touchedBy(payload: Fields): Meaning {
  const [input, path] = [fieldsOf(payload.tool_input), pathIn(payload)];
  const output = stringOf(fieldsOf(payload.tool_result).text_result_for_llm) ?? "";
  if (payload.tool_name === SHELL_TOOL) return endOfCommand(input.command, payload.cwd, output);
  if (payload.tool_name === READ_TOOL)
    return { read: path ? [path] : [], excerpt: input.view_range ? output : undefined };
  if (!WRITE_TOOLS.includes(String(payload.tool_name))) return {};
  return { written: path ? [path] : patchedPaths(patchIn(payload)) };
}
