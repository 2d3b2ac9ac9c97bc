import { contentOf, type Fields, fieldsOf, listOf, parseRecord, stringOf } from "../../platform/json";
import { editsInPatch } from "../apply-patch";
import { COMPACTED, type ConversationFormat, IMAGE, INTERRUPTED, inputText, message, type Part } from "../conversation";
import type { Edit } from "../edits";
import { errorText } from "../turn-failure";
import { INJECTED, RECORD_KIND, textsOf, withoutWrapper } from "./transcripts";

const BULK = /^(world_state|turn_context|token_usage_record|token_count|reasoning|additional_tools)$/;
const HOOK_PROMPT = /^<hook_prompt [^>]*>(.*)<\/hook_prompt>$/s;
const ESCAPED: Record<string, string> = { lt: "<", gt: ">", amp: "&", quot: '"', apos: "'" };
const SHELL_TOOLS = /^(shell|shell_command|exec_command|local_shell|container\.exec)$/;
/** The tools of a script that Codex records as items of their own. */
const ITEMIZED = /^tools\.(exec_command|write_stdin|apply_patch)$/;
const FAILURE =
  /^(Script (failed|terminated)|apply_patch verification failed|patch rejected|aborted)|^(Process exited with code|Exit code:) [1-9]|"exit_code":[1-9]/m;

/** Words are read from the model's items, which every format has; what tools did, from the events of newer ones. */
export const conversation: ConversationFormat = {
  version: 3,
  glance(line) {
    const [, type = "", kind = type] = RECORD_KIND.exec(line.toString("latin1", 0, 160)) ?? [];
    return BULK.test(kind) ? "nothing" : kind.endsWith("_output") ? "result" : undefined;
  },

  read(record) {
    const item = fieldsOf(record.payload ?? record);
    if (record.type === "compacted") return message("note", COMPACTED);
    if (record.type === "event_msg") return readEvent(item);
    if (record.type === "session_meta") {
      const origin = stringOf(item.forked_from_id);
      return message("note", origin && `Forked from session ${origin}, which holds the earlier turns.`);
    }
    if (item.role === "user") return readPrompt(item, fieldsOf(record.metadata).user_input_order !== undefined);
    if (item.role === "assistant") return message("answer", textsOf(item).join("\n"));
    if (item.type === "agent_message") return message("note", textsOf(item).join("\n"));
    if (/_call_output$/.test(String(item.type))) return [readOutput(item)];
    return /_call$/.test(String(item.type)) ? [readCall(item)] : [];
  },
};

function readPrompt(item: Fields, isTyped: boolean): Part[] {
  // What a hook says to keep a turn going is marked as the user's input too.
  const ofHooks = textsOf(item).flatMap((text) => HOOK_PROMPT.exec(text)?.[1] ?? []);
  if (ofHooks.length > 0)
    return message(
      "note",
      ofHooks.join("\n\n").replace(/&(lt|gt|amp|quot|apos);/g, (_, name: string) => ESCAPED[name] ?? ""),
    );
  const texts = textsOf(item)
    .map(withoutWrapper)
    .filter((text) => !/^<\/?image\b/.test(text) && (isTyped || !INJECTED.test(text)));
  const images = listOf(item.content).flatMap(({ type }) => (type === "input_image" ? IMAGE : []));
  return message("prompt", [...texts, ...images].join("\n"));
}

function readEvent(event: Fields): Part[] {
  if (event.type === "turn_aborted") return message("note", INTERRUPTED);
  if (event.type === "task_complete")
    return message("note", errorText(stringOf(fieldsOf(event.error).message) ?? ""), { isError: true });
  if (event.type !== "item_completed") return [];
  const item = fieldsOf(event.item);
  const status = item.status === "completed" ? "done" : "failed";
  const call = { kind: "call", id: stringOf(item.id), status } as const;
  switch (item.type) {
    case "CommandExecution": {
      const output = contentOf(item.aggregated_output);
      return [{ ...call, name: "shell", tool: "bash", subject: commandOf(item.command), output }];
    }
    case "FileChange": {
      const edits = Object.entries(fieldsOf(item.changes)).map(([path, change]) => editOf(path, fieldsOf(change)));
      return [{ ...call, ...patching(edits), output: stringOf(item.stderr) }];
    }
    case "McpToolCall": {
      const output = stringOf(fieldsOf(item.error).message) ?? textsOf(fieldsOf(item.result)).join("\n");
      return [{ ...call, name: `${item.server}.${item.tool}`, tool: "mcp", input: inputText(item.arguments), output }];
    }
    default:
      return [];
  }
}

function readCall(item: Fields): Part {
  const name = stringOf(item.name) ?? String(item.type).replace(/_call$/, "");
  const call = { kind: "call", id: stringOf(item.call_id), name } as const;
  const input = parseRecord(stringOf(item.arguments) ?? "") ?? fieldsOf(item.action);
  const text = stringOf(item.input ?? input.input);
  if (name === "apply_patch") return { ...call, ...patching(editsInPatch(text ?? "")) };
  if (SHELL_TOOLS.test(name))
    return { ...call, name: "shell", tool: "bash", subject: commandOf(input.cmd ?? input.command) };
  const used = name === "exec" ? text?.match(/\btools\.\w+/g) : undefined;
  return {
    ...call,
    subject: used ? [...new Set(used)].join(", ").replaceAll("tools.", "") : stringOf(input.query ?? input.task_name),
    input: text ?? inputText(input),
    status: item.type === "web_search_call" ? "done" : undefined,
    isWrapper: used?.every((tool) => ITEMIZED.test(tool)),
  };
}

function readOutput({ call_id, output }: Fields): Part {
  const parts = contentOf(output) === undefined ? textsOf({ content: output }) : [String(output)];
  // What a script printed says nothing of how the script ended.
  const hasFailed = FAILURE.test(parts[0]?.slice(0, 200).split("\nOutput:", 1)[0] ?? "");
  const old = parseRecord(parts[0] ?? "");
  return {
    kind: "call",
    id: stringOf(call_id),
    output: contentOf(old?.output) ?? parts.join(""),
    status: hasFailed || fieldsOf(old?.metadata).exit_code ? "failed" : "done",
  };
}

function patching(edits: Edit[]) {
  return { name: "apply_patch", tool: "edit", subject: edits[0]?.path, edits } as const;
}

function commandOf(command: unknown): string | undefined {
  if (!Array.isArray(command)) return stringOf(command);
  return command.length === 3 && /^-l?c$|^-Command$/.test(command[1]) ? String(command[2]) : command.join(" ");
}

/** Adding a file replaces one that is there without a word, so what it held is not known. */
function editOf(path: string, change: Fields): Edit {
  if (change.type === "add") return { path, after: contentOf(change.content) };
  if (change.type === "delete") return { path, before: contentOf(change.content), after: null };
  return { path, movedTo: stringOf(change.move_path), patch: contentOf(change.unified_diff) };
}
