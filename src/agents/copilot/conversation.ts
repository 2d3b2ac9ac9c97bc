import { contentOf, type Fields, fieldsOf, listOf, numberOf, stringOf } from "../../platform/json";
import { editsInPatch } from "../apply-patch";
import { COMPACTED, type ConversationFormat, INTERRUPTED, inputText, message, type Part } from "../conversation";
import { type Edit, replacement } from "../edits";
import { errorIn, isTyped, resultIn, typeOfLine } from "./records";
import { callsOf, PATCH_TOOL, patchTextIn, toolOf } from "./tools";

const READERS: Record<string, (data: Fields) => Part[]> = {
  "user.message": (data) => (isTyped(data) ? message("prompt", stringOf(data.content)) : []),
  "assistant.message": ({ content, toolRequests }) => [
    ...message("answer", stringOf(content)),
    ...listOf(toolRequests).map(readCall),
  ],
  "tool.execution_complete": (data) => [readResult(data)],
  "session.error": (data) => message("note", errorIn(data).message, { isError: true }),
  "session.compaction_complete": ({ success }) => (success === false ? [] : message("note", COMPACTED)),
  // A subagent that has finished is cancelled all the same.
  abort: ({ reason }) => (reason === "subagent_cancelled" ? [] : message("note", INTERRUPTED)),
};

const readerOf = (type: unknown) => (Object.hasOwn(READERS, String(type)) ? READERS[String(type)] : undefined);

export const conversation: ConversationFormat = {
  version: 1,
  glance(line) {
    const type = typeOfLine(line);
    return type === "tool.execution_complete" ? "result" : type && !readerOf(type) ? "nothing" : undefined;
  },
  read: ({ type, data }) => readerOf(type)?.(fieldsOf(data)) ?? [],
};

function readCall({ toolCallId, name: givenName, arguments: input }: Fields): Part {
  const name = stringOf(givenName) ?? "tool";
  const [tool, edits] = [toolOf(name), editsAskedBy(name, input)];
  const { pattern, description } = fieldsOf(input);
  const acted = tool === "other" || tool === "mcp" ? description : callsOf(name, input)[0]?.subject;
  const subject = edits?.[0]?.path ?? stringOf(pattern ?? acted);
  const call = { kind: "call", id: stringOf(toolCallId), name, tool, subject } as const;
  return edits ? { ...call, edits } : { ...call, input: inputText(input, subject) };
}

function editsAskedBy(name: string, toolInput: unknown): Edit[] | undefined {
  if (name === PATCH_TOOL) return editsInPatch(patchTextIn(toolInput));
  const input = fieldsOf(toolInput);
  const path = stringOf(input.path);
  // It creates only a file that is not there.
  if (path && name === "create") return [{ path, before: null, after: contentOf(input.file_text) ?? "" }];
  return path && name === "edit" ? [{ path, replacements: [replacement(input.old_str, input.new_str)] }] : undefined;
}

function readResult(data: Fields): Part {
  const { text, isError } = resultIn(data);
  // A command that ran is a success to Copilot, however it ended.
  const exitCode = numberOf(fieldsOf(data.shellExecution).exitCode) ?? Number(/ exit code (\d+)>$/.exec(text)?.[1]);
  const status = isError || exitCode > 0 ? "failed" : "done";
  return { kind: "call", id: stringOf(data.toolCallId), output: text, status, edits: editMadeBy(data, text) };
}

/** The diff of one file that was changed in place, which has the line numbers that the request lacks. */
function editMadeBy({ result }: Fields, text: string): Edit[] | undefined {
  const path = /^File (.+) updated with changes\.$/m.exec(text)?.[1];
  const patch = stringOf(fieldsOf(result).detailedContent);
  return path && patch?.includes("\n@@ ") ? [{ path, patch }] : undefined;
}
