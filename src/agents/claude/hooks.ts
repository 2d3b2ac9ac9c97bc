import { resolve } from "node:path";
import { type Fields, fieldsOf, listOf, stringOf } from "../../platform/json";
import type { HookDialect, HookEvent } from "../agent";
import { additionalContext, denial, type Write } from "../context-hooks";
import { replacingWrite, wholeWrite } from "../edits";
import { endOfCommand, excerptOf } from "../shell-reads";
import { loadsItself } from "./own-rules";
import { withoutAddedBlocks } from "./typed-words";

type Meaning = Omit<HookEvent, "sessionId">;

export const WRITE_TOOLS = ["Edit", "MultiEdit", "Write", "NotebookEdit"];
export const READ_TOOL = "Read";
export const SHELL_TOOLS = ["Bash", "PowerShell"];

const MEANINGS: Record<string, (payload: Fields) => Meaning> = {
  // Compaction starts a session anew in the middle of a turn.
  SessionStart: ({ source }) => ({
    lifecycle: source === "compact" ? undefined : "start",
    conversation: source === "compact" || source === "clear" ? "forgotten" : undefined,
    opensTurn: source === "compact",
  }),
  UserPromptSubmit: ({ prompt }) => ({
    prompt: withoutAddedBlocks(stringOf(prompt) ?? ""),
    lifecycle: "progress",
    conversation: "abandoned",
    opensTurn: true,
  }),
  SubagentStart: () => ({ opensTurn: true }),
  PreToolUse: (payload) => ({
    writes: filesOf(payload, WRITE_TOOLS).map((path) => writeOf(path, fieldsOf(payload.tool_input))),
    command: isShell(payload) ? "starts" : undefined,
  }),
  PostToolUse: touchedBy,
  // A command that fails may have changed files all the same, as a linter does.
  PostToolUseFailure: (payload) => (isShell(payload) ? { command: "ends" } : {}),
  PostToolBatch: () => ({ conversation: "delivered" }),
  PermissionRequest: (payload) => ({
    lifecycle: "needs-input",
    detail: describeCall(payload.tool_name, payload.tool_input),
  }),
  Stop: (payload) => ({ lifecycle: listOf(payload.background_tasks).length > 0 ? "progress" : "stop", endsTurn: true }),
  StopFailure: ({ error, last_assistant_message }) => ({
    lifecycle: "stop",
    detail: `API error: ${stringOf(error) ?? "unknown"}`,
    error: stringOf(last_assistant_message) || stringOf(error) || "unknown",
  }),
  SessionEnd: () => ({ lifecycle: "end" }),
};

export const hooks: HookDialect = {
  read(payload) {
    const sessionId = stringOf(payload.session_id);
    const meaning = MEANINGS[String(payload.hook_event_name)]?.(payload);
    if (!sessionId || !meaning || isImitation(payload)) return undefined;
    return { ...meaning, sessionId, subagentId: stringOf(payload.agent_id), cwd: stringOf(payload.cwd) };
  },

  hold: denial,
  add: additionalContext,
  continueTurn: (reason) => JSON.stringify({ decision: "block", reason }),
  maxAddedCharacters: 9900,
  loadsItself,
};

/** Other agents run Claude's project hooks with payloads of the same shape, but only theirs tell the time. */
function isImitation({ timestamp, transcript_path }: Fields): boolean {
  return timestamp !== undefined && !/[\\/]projects[\\/][^\\/]+[\\/][^\\/]+$/.test(String(transcript_path));
}

/** A tool call in a few words: the tool, and what it acts on. */
export function describeCall(tool: unknown, toolInput: unknown): string {
  const input = fieldsOf(toolInput);
  const question = stringOf(listOf(input.questions)[0]?.question);
  const subject =
    pathOf(input) ?? stringOf(input.command ?? input.pattern ?? input.url ?? input.query ?? input.description);
  return question ?? (subject ? `${tool}: ${subject}` : String(tool));
}

function isShell({ tool_name }: Fields): boolean {
  return SHELL_TOOLS.includes(String(tool_name));
}

function touchedBy(payload: Fields): Meaning {
  const [input, output] = [fieldsOf(payload.tool_input), payload.tool_response];
  if (isShell(payload)) return endOfCommand(input.command, payload.cwd, output);
  return {
    written: filesOf(payload, WRITE_TOOLS),
    read: filesOf(payload, [READ_TOOL]),
    excerpt: excerptOf(input, output),
  };
}

function filesOf({ tool_name, tool_input, cwd }: Fields, tools: string[]): string[] {
  const path = tools.includes(String(tool_name)) ? pathOf(fieldsOf(tool_input)) : undefined;
  return path ? [resolve(stringOf(cwd) ?? "", path)] : [];
}

function writeOf(path: string, input: Fields): Write {
  if ("content" in input) return wholeWrite(path, input.content);
  const edits = "edits" in input ? listOf(input.edits) : [input];
  const replacements = edits.map((edit) => ({
    before: edit.old_string,
    after: edit.new_string,
    everywhere: edit.replace_all,
  }));
  return replacingWrite(path, replacements, input);
}

function pathOf(input: Fields): string | undefined {
  return stringOf(input.file_path ?? input.notebook_path);
}
