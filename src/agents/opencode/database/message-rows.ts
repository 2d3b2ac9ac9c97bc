import { type Fields, fieldsOf, parseRecord } from "../../../platform/json";
import type { Cursor } from "../../transcript-source";
import type { Select } from "./connection";

const MAX_PART_BYTES = 32 * 1024 * 1024;
const STRETCH_BYTES = 1024 * 1024;

/** A session's messages in their order. A cursor counts them. */
export interface Outline {
  ids: string[];
  /** Those from here on may still change. */
  settled: Cursor;
}

export interface StoredMessage {
  record: Fields;
  bytes: number;
  /** One of its parts was left out. */
  isTooLarge: boolean;
}

export function outline(select: Select, session: string): Outline {
  const sql = "SELECT id FROM message WHERE session_id = ? ORDER BY time_created, id";
  const ids = select<{ id: string }>(sql, session).map(({ id }) => id);
  // Prompts are written a part at a time, and may wait behind a response that is under way.
  const lastResponse = ids.findLastIndex((id) => messageFields(select, id).role === "assistant");
  const isUnderWay = lastResponse !== -1 && !fieldsOf(messageFields(select, ids[lastResponse] ?? "").time).completed;
  return { ids, settled: isUnderWay ? lastResponse : Math.max(lastResponse + 1, ids.length - 1) };
}

/** Without the diffs of its turn, which a prompt may hold megabytes of. */
export function messageFields(select: Select, id: string): Fields {
  const sql = "SELECT json_remove(data, '$.summary.diffs') AS data FROM message WHERE id = ? AND json_valid(data)";
  return parseRecord(select<{ data: string }>(sql, id)[0]?.data ?? "") ?? {};
}

export function wholeMessage(select: Select, id: string): StoredMessage {
  const sql =
    "SELECT id, CASE WHEN octet_length(data) <= ? THEN data END AS data FROM part WHERE message_id = ? ORDER BY id";
  const rows = select<{ id: string; data: string | null }>(sql, MAX_PART_BYTES, id);
  return {
    record: {
      ...messageFields(select, id),
      id,
      parts: rows.map((row) => ({ ...parseRecord(row.data ?? ""), id: row.id })),
    },
    bytes: rows.reduce((sum, { data }) => sum + (data?.length ?? 0), 0),
    isTooLarge: rows.some(({ data }) => data === null),
  };
}

/** The first of these, as many as make a stretch. */
export function stretchOf(select: Select, ids: string[]): StoredMessage[] {
  const messages: StoredMessage[] = [];
  let bytes = 0;
  for (const id of ids) {
    const message = wholeMessage(select, id);
    messages.push(message);
    bytes += message.bytes;
    if (bytes >= STRETCH_BYTES) break;
  }
  return messages;
}
