import { contentOf, type Fields, fieldsOf, listOf, stringOf } from "../../platform/json";
import { COMPACTED, type ConversationFormat, IMAGE, INTERRUPTED, inputText, message, type Part } from "../conversation";
import { type Edit, replacement } from "../edits";
import { callOf } from "./tools";
import { blocksOf, NOT_A_PROMPT } from "./transcripts";
import { withoutAddedBlocks } from "./typed-words";

const BULK = /^\{"type":"(api-request|file-history|call-started)|"attachment":\{"type":"(?!queued_command)/;
const STOP_FEEDBACK = "Stop hook feedback:";
const RESULT = /"content":\[\{"(tool_use_id"|type":"tool_result")/;

export const conversation: ConversationFormat = {
  version: 2,
  glance(line) {
    const head = line.toString("latin1", 0, 300);
    return BULK.test(head) ? "nothing" : RESULT.test(head) ? "result" : undefined;
  },

  // Claude may write a record again, under the same id.
  read: (record) =>
    readRecord(record).map((part, index) => ({ id: stringOf(record.uuid)?.concat(`.${index}`), ...part })),
};

function readRecord(record: Fields): Part[] {
  const { content, model } = fieldsOf(record.message);
  // It parts the answer that a hook has turned down from the next.
  if (record.isMeta && stringOf(content)?.startsWith(STOP_FEEDBACK))
    return message("note", String(content).slice(STOP_FEEDBACK.length));
  if (record.type === "user") return record.isMeta || record.isCompactSummary ? [] : readUser(record, content);
  if (record.subtype === "compact_boundary") return message("note", COMPACTED);
  // A prompt that was typed during a turn.
  const attachment = fieldsOf(record.attachment);
  if (attachment.type === "queued_command") return readPrompt(attachment, textOf(attachment.prompt));
  if (record.type !== "assistant") return [];
  if (record.isApiErrorMessage) return message("note", textOf(content), { isError: true });
  if (model === "<synthetic>") return [];
  return blocksOf(content).flatMap((block) =>
    block.type === "tool_use" ? readCall(block) : message("answer", stringOf(block.text)),
  );
}

function textOf(content: unknown): string {
  return blocksOf(content)
    .flatMap((block) => (block.type === "image" ? IMAGE : (stringOf(block.text) ?? [])))
    .map(withoutAddedBlocks)
    .filter(Boolean)
    .join("\n");
}

function readUser(record: Fields, content: unknown): Part[] {
  const results = listOf(content).filter(({ type }) => type === "tool_result");
  const parts = results.map(
    (result): Part => ({
      kind: "call",
      id: stringOf(result.tool_use_id),
      output: textOf(result.content),
      status: result.is_error ? "failed" : "done",
      edits: results.length === 1 ? editsMade(fieldsOf(record.toolUseResult)) : undefined,
    }),
  );
  return [...parts, ...readPrompt(record, textOf(content).trimStart())];
}

function readPrompt({ origin }: Fields, text: string): Part[] {
  const tagged = (tag: string) => new RegExp(`<${tag}>([^<]*)`).exec(text)?.[1] ?? "";
  if (!NOT_A_PROMPT.test(text)) {
    const isTyped = (fieldsOf(origin).kind ?? "human") === "human";
    return message(isTyped ? "prompt" : "note", text.replace(/<\/?pasted_content[^<>]*>/g, ""));
  }
  if (text.startsWith("[Request interrupted")) return message("note", INTERRUPTED);
  if (text.startsWith("<task-notification")) return message("note", tagged("summary"));
  if (text.startsWith("<bash-input")) return message("prompt", `!${tagged("bash-input")}`);
  return message("prompt", `${tagged("command-name")} ${tagged("command-args")}`);
}

function readCall(block: Fields): Part {
  const name = stringOf(block.name) ?? "tool";
  const input = fieldsOf(block.input);
  const call = callOf(name, input);
  const subject = stringOf(input.pattern) ?? (call.subject === name ? stringOf(input.description) : call.subject);
  const edits = subject && (call.tool === "edit" || call.tool === "write") ? [editAsked(subject, input)] : undefined;
  const details = edits && !input.notebook_path ? undefined : inputText(input, subject);
  return { kind: "call", id: stringOf(block.id), name, tool: call.tool, subject, input: details, edits };
}

function editAsked(path: string, input: Fields): Edit {
  if (input.notebook_path) return { path };
  if (typeof input.content === "string") return { path, after: input.content };
  const changes = input.edits ? listOf(input.edits) : [input];
  return { path, replacements: changes.map((one) => replacement(one.old_string, one.new_string, one.replace_all)) };
}

/** Claude's own `structuredPatch` has its tabs turned into spaces, so it does not fit the file. */
function editsMade(result: Fields): Edit[] | undefined {
  const notebook = stringOf(result.notebook_path);
  if (notebook)
    return [{ path: notebook, before: stringOf(result.original_file), after: stringOf(result.updated_file) }];
  const path = stringOf(result.filePath);
  const before = result.type === "create" ? null : contentOf(result.originalFile);
  if (!path) return undefined;
  if (typeof result.content === "string") return [{ path, before, after: result.content }];
  if (typeof result.newString !== "string") return undefined;
  if (result.oldString === "") return [{ path, before: before || null, after: result.newString }];
  return [{ path, before, replacements: [replacement(result.oldString, result.newString, result.replaceAll)] }];
}
