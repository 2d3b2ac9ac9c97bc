import { closeSync, openSync, readSync } from "node:fs";
import { statOf } from "../../platform/files";
import { fieldsOf, listOf, parseRecord, stringOf } from "../../platform/json";

/** A hook waits for this, and the first step nearly always reaches back to the response before. */
const TAIL_STEPS = [32, 256, 1024].map((kilobytes) => kilobytes * 1024);
const LAST_RESULT_BYTES = 256 * 1024;

/** Names the model's latest response by its first tool call. A transcript has all of a response's calls before any of their results. */
export function latestResponseIn(transcript: string | undefined): string | undefined {
  const size = transcript && statOf(transcript)?.size;
  if (!size) return undefined;
  let firstCall: string | undefined;
  for (const length of TAIL_STEPS) {
    firstCall = undefined;
    for (const line of textBefore(transcript, size, length).split("\n").reverse()) {
      const record = line.includes('"call_id"') ? parseRecord(line) : undefined;
      if (record?.type !== "response_item") continue;
      const { type, call_id } = fieldsOf(record.payload);
      if (!String(type).endsWith("_output")) firstCall = stringOf(call_id);
      else if (firstCall) return firstCall;
    }
    if (length >= size) break;
  }
  return firstCall;
}

/** Whether the last that the model has heard from its tools, in this turn, is that a script is still running. */
export function leavesScriptRunning(transcript: string | undefined): boolean {
  const size = transcript && statOf(transcript)?.size;
  if (!size) return false;
  for (const line of textBefore(transcript, size, LAST_RESULT_BYTES).split("\n").reverse()) {
    const record = /_call_output"|"task_started"/.test(line) ? parseRecord(line) : undefined;
    const { type, output } = fieldsOf(record?.payload);
    if (type === "task_started") return false;
    if (!String(type).endsWith("_call_output")) continue;
    return String(stringOf(output) ?? listOf(output)[0]?.text).startsWith("Script running");
  }
  return false;
}

function textBefore(path: string, end: number, length: number): string {
  const bytes = Buffer.alloc(Math.min(end, length));
  const file = openSync(path, "r");
  try {
    readSync(file, bytes, { position: end - bytes.length });
    return bytes.toString();
  } finally {
    closeSync(file);
  }
}
