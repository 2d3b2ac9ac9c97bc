import { contentOf, type Fields, fieldsOf, listOf, stringOf } from "../../platform/json";
import { COMPACTED, type ConversationFormat, IMAGE, INTERRUPTED, inputText, message, type Part } from "../conversation";
import { type Edit, replacement } from "../edits";
import { textOf } from "./messages";
import { callOf } from "./tools";
import { SKILL } from "./transcripts";

/** Entries form a tree. They are read in the order written, so a branch that was left is still there to be read. */
export const conversation: ConversationFormat = {
  version: 1,
  glance(line) {
    const role = /"message":\{"role":"(\w+)"/.exec(line.toString("latin1", 0, 160))?.[1];
    return role === "system" ? "nothing" : role === "toolResult" ? "result" : undefined;
  },

  read(record) {
    if (record.type === "compaction") return message("note", COMPACTED);
    if (record.type === "branch_summary") return message("note", "The conversation went back to an earlier point.");
    if (record.type === "custom_message") return record.display ? message("note", textOf(record)) : [];
    const said = fieldsOf(record.message);
    switch (said.role) {
      case "user": {
        const images = listOf(said.content).flatMap(({ type }) => (type === "image" ? IMAGE : []));
        const typed = textOf(said).replace(SKILL, "/skill:$1");
        return message("prompt", [typed.replace(/^\u200b/, ""), ...images].join("\n"));
      }
      case "assistant":
        return [...listOf(said.content).flatMap(readBlock), ...readEnding(said)];
      case "toolResult":
        return [readResult(said)];
      case "bashExecution":
        return message("prompt", `!${stringOf(said.command) ?? ""}`);
      default:
        return [];
    }
  },
};

function readBlock(block: Fields): Part[] {
  if (block.type !== "toolCall") return message("answer", stringOf(block.text));
  const name = stringOf(block.name) ?? "tool";
  const input = fieldsOf(block.arguments);
  const { tool, subject: target } = callOf(name, input);
  const subject = stringOf(input.pattern ?? input.command) ?? (target === name ? undefined : target);
  const edits = target && (tool === "edit" || tool === "write") ? [editAsked(target, input)] : undefined;
  const details = edits ? undefined : inputText(input, subject);
  return [{ kind: "call", id: stringOf(block.id), name, tool, subject, input: details, edits }];
}

function editAsked(path: string, input: Fields): Edit {
  if (input.content !== undefined) return { path, after: contentOf(input.content) };
  const changes = input.edits ? listOf(input.edits) : [input];
  return { path, replacements: changes.map(({ oldText, newText }) => replacement(oldText, newText)) };
}

function readEnding({ stopReason, errorMessage }: Fields): Part[] {
  if (stopReason === "aborted") return message("note", INTERRUPTED);
  return stopReason === "error" ? message("note", stringOf(errorMessage) ?? "API error", { isError: true }) : [];
}

function readResult(result: Fields): Part {
  const patch = result.toolName === "edit" ? stringOf(fieldsOf(result.details).patch) : undefined;
  const path = patch && callOf("edit", { path: /^--- ([^\t\n]+)/.exec(patch)?.[1] }).subject;
  return {
    kind: "call",
    id: stringOf(result.toolCallId),
    output: textOf(result),
    status: result.isError ? "failed" : "done",
    // A name that the patch's header has to quote is taken from the call instead.
    edits: path && path !== "." && !path.startsWith('"') ? [{ path, patch }] : undefined,
  };
}
