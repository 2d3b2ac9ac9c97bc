import { closeSync, openSync, readSync } from "node:fs";
import { statOf } from "../../platform/files";
import { fieldsOf, parseRecord, stringOf } from "../../platform/json";

const TAIL_BYTES = 1024 * 1024;

/** Names the model's latest response by its first tool call. A transcript has all of a response's calls before any of their results. */
export function latestResponseIn(transcript: string | undefined): string | undefined {
  const size = transcript && statOf(transcript)?.size;
  if (!size) return undefined;
  const tail = Buffer.alloc(Math.min(size, TAIL_BYTES));
  const file = openSync(transcript, "r");
  try {
    readSync(file, tail, { position: size - tail.length });
  } finally {
    closeSync(file);
  }
  let firstCall: string | undefined;
  for (const line of tail.toString().split("\n").reverse()) {
    const record = line.includes('"call_id"') ? parseRecord(line) : undefined;
    if (record?.type !== "response_item") continue;
    const { type, call_id } = fieldsOf(record.payload);
    if (!String(type).endsWith("_output")) firstCall = stringOf(call_id);
    else if (firstCall) break;
  }
  return firstCall;
}
