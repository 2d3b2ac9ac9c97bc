import { contentOf, type Fields, fieldsOf, listOf, stringOf } from "../../platform/json";
import { oneLine } from "../../platform/text";
import type { HookDialect, HookEvent } from "../agent";
import type { Write } from "../context-hooks";
import { replacingWrite, wholeWrite } from "../edits";
import { isAgentsMdAbove } from "../own-rules";
import { endOfCommand } from "../shell-reads";
import { errorText } from "../turn-failure";

type Meaning = Omit<HookEvent, "sessionId">;

/** The extension passes on pi's events under pi's own names. */
const MEANINGS = {
  session_start: () => ({ lifecycle: "start" }),
  before_agent_start: ({ prompt }) => ({ opensTurn: true, prompt: contentOf(prompt) }),
  agent_end: () => ({ endsTurn: true }),
  agent_start: () => ({ lifecycle: "progress" }),
  turn_start: () => ({ conversation: "delivered" }),
  tool_call: ({ path, input }) => ({ writes: typeof path === "string" ? [writeOf(path, fieldsOf(input))] : [] }),
  tool_result: ({ path, writes, excerpt }) => ({
    [writes ? "written" : "read"]: typeof path === "string" ? [path] : [],
    excerpt: contentOf(excerpt),
  }),
  // These two are a shell's `tool_call` and `tool_result`.
  command_start: () => ({ command: "starts" }),
  command_end: ({ command, cwd, output }) => endOfCommand(command, cwd, output),
  ui_prompt_start: ({ title }) => ({ lifecycle: "needs-input", detail: stringOf(title) }),
  // A command may ask between turns, and its answer ends none.
  ui_prompt_end: ({ isRunning }) => ({ lifecycle: isRunning ? "progress" : "start" }),
  agent_settled: ({ aborted, error }) => ({
    lifecycle: "stop",
    conversation: "abandoned",
    interrupted: aborted === true,
    detail: typeof error === "string" ? oneLine(`API error: ${error}`) : undefined,
    error: typeof error === "string" ? errorText(error) : undefined,
  }),
  session_compact: () => ({ conversation: "forgotten" }),
  session_tree: () => ({ conversation: "forgotten" }),
  session_shutdown: () => ({ lifecycle: "end" }),
} satisfies Record<string, (payload: Fields) => Meaning>;

export type EventName = keyof typeof MEANINGS;

export const hooks: HookDialect = {
  read(payload) {
    const [sessionId, name] = [stringOf(payload.sessionId), String(payload.event)];
    if (!sessionId || !Object.hasOwn(MEANINGS, name)) return undefined;
    const transcript = stringOf(payload.transcript);
    const headless = payload.hasUI === false;
    // With no screen and no file, it is some other session's helper: nobody could watch or adopt it.
    const subagentId = headless && !transcript ? sessionId : undefined;
    const meaning: Meaning = MEANINGS[name as EventName](payload);
    return { ...meaning, sessionId, subagentId, transcript, headless, cwd: stringOf(payload.cwd) };
  },

  hold: (reason) => JSON.stringify({ block: true, reason }),
  add: (text) => JSON.stringify({ text }),
  continueTurn: (text) => JSON.stringify({ text }),
  loadsItself: (rule, { folder }) => isAgentsMdAbove(rule, folder),
};

function writeOf(path: string, input: Fields): Write {
  if ("content" in input) return wholeWrite(path, input.content);
  const replacements = listOf(input.edits).map(({ oldText, newText }) => ({ before: oldText, after: newText }));
  return replacingWrite(path, replacements, input);
}
