import { contentOf, type Fields, fieldsOf, listOf, stringOf, timeOf } from "../../platform/json";
import { COMPACTED, type ConversationFormat, inputText, message, type Part } from "../conversation";
import { type Edit, replacement } from "../edits";
import { apiMessageIn } from "./api-errors";
import { callOf } from "./tools";
import { BULK, NOT_A_PROMPT, promptIn, textOf } from "./transcripts";

/** What Gemini shows as Handbell sends it back to work, beside the prompt that says the same. No request has failed. */
const REPEATED_NOTICE = /^(Agent execution blocked: Handbell:|This request failed\. Press F12)/;

const SUBJECTS = ["file_path", "absolute_path", "command", "pattern", "query", "dir_path", "agent_name"];
const STATUSES: Record<string, "done" | "failed"> = { success: "done", error: "failed", cancelled: "failed" };

/** A message is written again under its id whenever one of its calls moves on, and each time is a part of one entry. */
export const conversation: ConversationFormat = {
  version: 1,
  glance(line) {
    const head = line.toString("latin1", 0, 160);
    // A result is also in the message that made the call.
    return BULK.test(head) || head.includes('"type":"user","content":[{"functionResponse"') ? "nothing" : undefined;
  },

  read(record) {
    if (record.$rewindTo) return message("note", "The conversation was rewound to an earlier point.");
    return (record.type ? [record] : listOf(fieldsOf(record.$set ?? record).messages)).flatMap(readMessage);
  },
};

function readMessage(said: Fields): Part[] {
  const place = { id: stringOf(said.id), at: timeOf(said.timestamp) };
  const text = textOf(said.displayContent) || textOf(said.content);
  if (said.type === "user") {
    const prompt = promptIn(text);
    if (prompt.startsWith("<state_snapshot>")) return message("note", COMPACTED, place);
    return NOT_A_PROMPT.test(prompt) ? [] : message("prompt", prompt, place);
  }
  if (said.type === "error") return message("note", apiMessageIn(text), { ...place, isError: true });
  if (said.type !== "gemini") return REPEATED_NOTICE.test(text) ? [] : message("note", text, place);
  const calls = listOf(said.toolCalls);
  // Without these it is a filler that Gemini put in the model's mouth.
  if (!said.model && !said.tokens && calls.length === 0) return [];
  return [...message("answer", text, place), ...calls.map((call) => readCall(call, place.at))];
}

function readCall(call: Fields, at: number | undefined): Part {
  const name = stringOf(call.name) ?? "tool";
  const input = fieldsOf(call.args);
  const { tool } = callOf(name, input);
  const subject = SUBJECTS.map((field) => stringOf(input[field])).find(Boolean);
  const response = fieldsOf(fieldsOf(listOf(call.result)[0]?.functionResponse).response);
  const output = contentOf(response.error ?? response.output);
  const edits = subject && (tool === "edit" || tool === "write") ? [editOf(subject, call)] : undefined;
  // A command that ran is a success to Gemini, however it ended.
  const hasFailed = tool === "bash" && /^Exit Code: [1-9]/m.test(output?.slice(-200) ?? "");
  return {
    kind: "call",
    id: stringOf(call.id),
    at,
    name,
    tool,
    subject,
    edits,
    input: edits ? undefined : inputText(input, subject),
    output: stringOf(call.resultDisplay) ?? output,
    status: hasFailed ? "failed" : STATUSES[String(call.status)],
  };
}

function editOf(path: string, { args, resultDisplay }: Fields): Edit {
  const [input, result] = [fieldsOf(args), fieldsOf(resultDisplay)];
  if (typeof result.newContent === "string") {
    const before = result.isNewFile || result.originalContent === null ? null : contentOf(result.originalContent);
    return { path: stringOf(result.filePath) ?? path, before, after: result.newContent };
  }
  if (typeof input.content === "string") return { path, after: input.content };
  return { path, replacements: [replacement(input.old_string, input.new_string, input.allow_multiple)] };
}
