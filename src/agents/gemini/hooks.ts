import { createHash } from "node:crypto";
import { resolve } from "node:path";
import { type Fields, fieldsOf, listOf, stringOf } from "../../platform/json";
import type { HookDialect, HookEvent } from "../agent";
import { additionalContext, type Write } from "../context-hooks";
import { replacingWrite, wholeWrite } from "../edits";
import { endOfCommand, excerptOf } from "../shell-reads";
import { loadsItself } from "./own-rules";
import { SHELL_TOOL, SUBAGENT_TOOL, WRITE_TOOLS } from "./tools";
import { promptIn } from "./transcripts";

type Meaning = Omit<HookEvent, "sessionId">;

export const READ_TOOL = "read_file";
/** Gemini puts this into the model's mouth after the summary of a compression. */
const AFTER_SUMMARY = /^Got it\. Thanks for the additional context/;

const MEANINGS: Record<string, (payload: Fields) => Meaning | undefined> = {
  SessionStart: () => ({ lifecycle: "start" }),
  BeforeAgent: ({ prompt }) => ({
    prompt: promptIn(stringOf(prompt) ?? ""),
    lifecycle: "progress",
    conversation: "abandoned",
    opensTurn: true,
  }),
  // Unlike a tool's end, a request to the model never follows Esc.
  BeforeModel: ({ llm_request }) => ({
    lifecycle: "progress",
    conversation: "delivered",
    summary: summaryIn(llm_request),
  }),
  BeforeTool: (payload) =>
    aroundSubagent(payload) ??
    (payload.tool_name === SHELL_TOOL ? { command: "starts" } : { writes: writesOf(payload) }),
  AfterTool: (payload) => aroundSubagent(payload) ?? touchedBy(payload),
  // The automatic kind is announced before every request, whether or not anything is then compressed.
  PreCompress: ({ trigger }) => (trigger === "manual" ? { conversation: "forgotten" } : undefined),
  Notification: ({ notification_type, details }) =>
    notification_type === "ToolPermission"
      ? { lifecycle: "needs-input", detail: describeQuestion(fieldsOf(details)) }
      : undefined,
  // It also follows an error of the API, and in some versions Esc.
  AfterAgent: ({ prompt_response }) => ({ lifecycle: "stop", endsTurn: prompt_response !== "[no response text]" }),
  SessionEnd: () => ({ lifecycle: "end" }),
};

export const hooks: HookDialect = {
  read(payload) {
    const sessionId = stringOf(payload.session_id);
    const meaning = MEANINGS[String(payload.hook_event_name)]?.(payload);
    return sessionId && meaning ? { ...meaning, sessionId, cwd: stringOf(payload.cwd) } : undefined;
  },

  hold: (reason) => JSON.stringify({ decision: "deny", reason }),
  add: additionalContext,
  continueTurn: (reason) => JSON.stringify({ decision: "deny", reason }),
  loadsItself,
};

/** A subagent's hooks pass for its parent's, so neither may count on what the other was shown. */
function aroundSubagent({ tool_name }: Fields): Meaning | undefined {
  return tool_name === SUBAGENT_TOOL ? { conversation: "forgotten" } : undefined;
}

function summaryIn(request: unknown): string | undefined {
  const messages = listOf(fieldsOf(request).messages);
  const at = messages.findIndex(({ role, content }) => role === "model" && AFTER_SUMMARY.test(String(content)));
  if (at <= 0) return undefined;
  const summary = String(messages[at - 1]?.content);
  return createHash("sha256").update(summary).digest("hex");
}

function filesOf({ tool_name, tool_input, cwd }: Fields, tools: string[]): string[] {
  const path = tools.includes(String(tool_name)) ? stringOf(fieldsOf(tool_input).file_path) : undefined;
  return path ? [resolve(stringOf(cwd) ?? "", path)] : [];
}

function writesOf(payload: Fields): Write[] {
  const input = fieldsOf(payload.tool_input);
  const replacement = { before: input.old_string, after: input.new_string, everywhere: input.allow_multiple };
  return filesOf(payload, WRITE_TOOLS).map((path) =>
    "content" in input ? wholeWrite(path, input.content) : replacingWrite(path, [replacement], input),
  );
}

function touchedBy(payload: Fields): Meaning {
  const [input, { error, llmContent }] = [fieldsOf(payload.tool_input), fieldsOf(payload.tool_response)];
  if (payload.tool_name === SHELL_TOOL)
    return endOfCommand(
      input.command,
      resolve(stringOf(payload.cwd) ?? "", stringOf(input.dir_path) ?? ""),
      llmContent,
    );
  if (error) return {};
  return {
    written: filesOf(payload, WRITE_TOOLS),
    read: filesOf(payload, [READ_TOOL]),
    excerpt: excerptOf(input, llmContent),
  };
}

function describeQuestion({ title, command, prompt, toolDisplayName }: Fields): string | undefined {
  return [stringOf(title), stringOf(command ?? prompt ?? toolDisplayName)].filter(Boolean).join(": ") || undefined;
}
