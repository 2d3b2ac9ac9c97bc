import { contentOf, type Fields, fieldsOf, listOf, numberOf, stringOf } from "../../platform/json";
import { editsInPatch } from "../apply-patch";
import { COMPACTED, type ConversationFormat, IMAGE, INTERRUPTED, inputText, message, type Part } from "../conversation";
import { type Edit, replacement } from "../edits";
import { errorIn, promptIn } from "./messages";
import { INVALID_TOOL, PATCH_TOOL, patchIn, toolOf } from "./tools";

/** A record is one message, with its `id` and its `parts`. It is read again as it grows, so each entry has a lasting id. */
export const conversation: ConversationFormat = {
  version: 1,
  glance: () => undefined,

  read(record) {
    const { created, completed = created } = fieldsOf(record.time);
    const [id, at, parts] = [String(record.id), numberOf(created), listOf(record.parts)];
    if (record.role === "user") {
      const images = parts.filter(({ mime }) => String(mime).startsWith("image/")).map(() => IMAGE);
      return message("prompt", [promptIn(parts), ...images].join("\n"), { id, at });
    }
    const said =
      record.summary === true
        ? message("note", record.finish ? COMPACTED : "", { id, at })
        : parts.flatMap((part) => readPart(part, at));
    if (!record.error) return said;
    const { isAbort, message: words } = errorIn(record.error);
    const ending = { id: `${id}.end`, at: numberOf(completed) };
    return [
      ...said,
      ...(isAbort ? message("note", INTERRUPTED, ending) : message("note", words, { ...ending, isError: true })),
    ];
  },
};

function readPart(part: Fields, messageAt: number | undefined): Part[] {
  const state = fieldsOf(part.state);
  const place = { id: String(part.id), at: numberOf(fieldsOf(state.time ?? part.time).start) ?? messageAt };
  if (part.type === "text") return part.synthetic ? [] : message("answer", stringOf(part.text), place);
  // A call that is pending has no input yet.
  if (part.type !== "tool" || state.status === "pending") return [];
  const [name, input, metadata] = [stringOf(part.tool) ?? "tool", fieldsOf(state.input), fieldsOf(state.metadata)];
  const edits = editsBy(name, input, metadata);
  const { command, pattern, filePath, url, query, description } = input;
  const subject = edits?.[0]?.path ?? stringOf(command ?? pattern ?? filePath ?? url ?? query ?? description);
  // A command that ran is completed to OpenCode, however it ended.
  const hasFailed = state.status === "error" || name === INVALID_TOOL || Boolean(metadata.exit);
  const status = state.status === "running" ? undefined : hasFailed ? "failed" : "done";
  const call = {
    ...place,
    kind: "call",
    name,
    tool: toolOf(name),
    subject,
    status,
    output: stringOf(state.error ?? state.output),
  } as const;
  return [edits ? { ...call, edits } : { ...call, input: inputText(input, subject) }];
}

function editsBy(name: string, input: Fields, { exists, diff }: Fields): Edit[] | undefined {
  if (name === PATCH_TOOL) return editsInPatch(patchIn(input, "").text);
  const path = stringOf(input.filePath);
  if (path && name === "write")
    return [{ path, before: exists === false ? null : undefined, after: contentOf(input.content) ?? "" }];
  if (!path || name !== "edit") return undefined;
  if (input.oldString === "") return [{ path, after: contentOf(input.newString) ?? "" }];
  return [
    {
      path,
      patch: stringOf(diff),
      isUnindented: true,
      replacements: [replacement(input.oldString, input.newString, input.replaceAll)],
    },
  ];
}
