import { resolve } from "node:path";
import { contentOf, type Fields, fieldsOf, stringOf } from "../../platform/json";
import { oneLine } from "../../platform/text";
import type { HookDialect, HookEvent } from "../agent";
import { patchedPaths, patchWrites } from "../apply-patch";
import type { Write } from "../context-hooks";
import { replacingWrite, wholeWrite } from "../edits";
import { isAgentsMdAbove } from "../own-rules";
import { endOfCommand } from "../shell-reads";
import { PATCH_TOOL, patchIn } from "./tools";

type Meaning = Omit<HookEvent, "sessionId">;

/** What Handbell's plugin tells. A session's state is in the plugin's own records, and in none of these. */
const MEANINGS = {
  prompt: ({ prompt }) => ({
    prompt: contentOf(prompt) ?? "",
    lifecycle: "progress",
    conversation: "abandoned",
    opensTurn: true,
  }),
  request: () => ({ conversation: "delivered" }),
  tool_call: (payload) => (payload.tool === "bash" ? { command: "starts" } : { writes: writesOf(payload) }),
  tool_result: touchedBy,
  compacted: () => ({ conversation: "forgotten" }),
  permission: () => ({}),
  idle: ({ isInterrupted, error, canGoOn }) => ({
    lifecycle: "stop",
    endsTurn: canGoOn === true,
    interrupted: isInterrupted === true,
    error: stringOf(error),
    detail: typeof error === "string" ? oneLine(`API error: ${error}`) : undefined,
  }),
} satisfies Record<string, (payload: Fields) => Meaning>;

export type EventName = keyof typeof MEANINGS;

export const hooks: HookDialect = {
  read(payload) {
    const [sessionId, name] = [stringOf(payload.sessionId), String(payload.event)];
    if (!sessionId || !Object.hasOwn(MEANINGS, name)) return undefined;
    const meaning: Meaning = MEANINGS[name as EventName](payload);
    const [subagentId, cwd, transcript] = [payload.subagentId, payload.cwd, payload.transcript].map(stringOf);
    return { ...meaning, sessionId, subagentId, cwd, transcript };
  },

  hold: (reason) => JSON.stringify({ reason }),
  add: (text) => JSON.stringify({ text }),
  continueTurn: (text) => JSON.stringify({ text }),
  // It adds the `AGENTS.md` of the folders below to what it reads there.
  loadsItself: (rule, { folder, occasion }) =>
    (occasion === "read" && rule.format === "agentsMd") || isAgentsMdAbove(rule, folder),
};

function pathIn({ input, cwd }: Fields): string {
  return resolve(stringOf(cwd) ?? "", stringOf(fieldsOf(input).filePath) ?? "");
}

function writesOf(payload: Fields): Write[] {
  const [path, input] = [pathIn(payload), fieldsOf(payload.input)];
  if (payload.tool === PATCH_TOOL) return patchWrites(patchIn(input, String(payload.cwd)));
  if (payload.tool === "write") return [wholeWrite(path, input.content)];
  return [
    replacingWrite(path, [{ before: input.oldString, after: input.newString, everywhere: input.replaceAll }], input),
  ];
}

function touchedBy(payload: Fields): Meaning {
  const { tool, output } = payload;
  const [input, cwd] = [fieldsOf(payload.input), String(payload.cwd)];
  if (tool === "bash") return endOfCommand(input.command, resolve(cwd, stringOf(input.workdir) ?? ""), output);
  if (tool === "read") return { read: [pathIn(payload)], excerpt: stringOf(output) };
  return { written: tool === PATCH_TOOL ? patchedPaths(patchIn(input, cwd)) : [pathIn(payload)] };
}
