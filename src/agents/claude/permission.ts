import { relative } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { createTwoFilesPatch, FILE_HEADERS_ONLY } from "diff";
import { isInside, readText, statOf } from "../../platform/files";
import { type Fields, fieldsOf, listOf, parseRecord, stringOf, timeOf } from "../../platform/json";
import { readLines, withFile } from "../../platform/lines";
import type { Permission } from "../../protocol/requests/permissions";
import type { CallProgress, PermissionDialect } from "../agent";
import { describeCall } from "./hooks";

/** Their dialogs take more than a yes or a no. */
const QUESTIONS = ["AskUserQuestion", "ExitPlanMode"];
const MAX_DIFFED_BYTES = 1024 * 1024;
const TAIL_BYTES = 1024 * 1024;
const DIFF_TIMEOUT_MS = 200;

export const permission: PermissionDialect = {
  // A subagent's prompt is drawn only after the hook has ended.
  isAnswerable: ({ tool_name, agent_id }) => agent_id === undefined && !QUESTIONS.includes(String(tool_name)),

  read({ tool_name, tool_input, cwd }) {
    const input = fieldsOf(tool_input);
    const [folder, path] = [stringOf(cwd), stringOf(input.file_path)];
    const isNear = folder && path && isInside(folder, path);
    const summary = describeCall(tool_name, isNear ? { file_path: relative(folder, path) } : input);
    const shown = tool_name === "Bash" ? commandIn(input) : diffIn(tool_name, input);
    return { summary, isWhole: false, kind: "text", body: `${tool_name} ${JSON.stringify(input, null, 2)}`, ...shown };
  },

  // The hook does not name the call, so it is known by its input.
  async progressOf({ tool_name, tool_input, transcript_path }, askedAt) {
    const path = stringOf(transcript_path) ?? "";
    const end = statOf(path)?.size ?? 0;
    let call: (CallProgress & { id: unknown }) | undefined;
    const read = (line: Buffer, offset: number) => {
      const { message, timestamp } = parseRecord(line) ?? {};
      for (const [index, block] of listOf(fieldsOf(message).content).entries()) {
        if (block.name === tool_name && isDeepStrictEqual(block.input, tool_input))
          call = { id: block.id, place: offset + index, isOver: false };
        // A result from before the question is that of an earlier call just like it.
        else if (call && block.tool_use_id === call.id)
          call = (timeOf(timestamp) ?? 0) < askedAt ? undefined : { ...call, isOver: true };
      }
    };
    await withFile(path, (file) => readLines(file, { start: Math.max(0, end - TAIL_BYTES), end }, read));
    return call;
  },

  answer(allow) {
    const decision = allow ? { behavior: "allow" } : { behavior: "deny", message: "The user denied this." };
    return JSON.stringify({ hookSpecificOutput: { hookEventName: "PermissionRequest", decision } });
  },
};

/** Any other field, such as the one that lifts the sandbox, is part of what is allowed. */
function commandIn(input: Fields): Partial<Permission> | undefined {
  const { command, description: _words, timeout: _limit, ...more } = input;
  if (typeof command !== "string") return undefined;
  const options = Object.entries(more).map(([name, value]) => `# ${name}: ${JSON.stringify(value)}\n`);
  return { body: options.join("") + command, isWhole: options.length === 0 };
}

/** Nothing where the outcome is not certain: the input itself is then shown. */
function diffIn(tool: unknown, input: Fields): Partial<Permission> | undefined {
  const path = stringOf(input.file_path);
  if (!path || (tool !== "Write" && tool !== "Edit")) return undefined;
  const stats = statOf(path);
  if (stats && (!stats.isFile() || stats.size > MAX_DIFFED_BYTES)) return undefined;
  const before = readText(path) ?? "";
  const after = tool === "Write" ? input.content : edited(before, input);
  if (typeof after !== "string") return undefined;
  const options = { timeout: DIFF_TIMEOUT_MS, headerOptions: FILE_HEADERS_ONLY };
  const body = createTwoFilesPatch(stats ? path : "/dev/null", path, before, after, undefined, undefined, options);
  return body === undefined ? undefined : { kind: "diff", body };
}

function edited(text: string, { old_string, new_string, replace_all }: Fields): string | undefined {
  if (!stringOf(old_string) || typeof new_string !== "string") return undefined;
  const parts = text.split(String(old_string));
  return parts.length === 2 || (parts.length > 2 && replace_all === true) ? parts.join(new_string) : undefined;
}
