import { crc32 } from "node:zlib";
import { parseRecord } from "../../../platform/json";
import type { TranscriptSummary } from "../../transcript-format";
import type { Reading } from "../../transcript-source";
import { modelOf } from "../messages";
import { missingColumn, type Select } from "./connection";

/** Rows change in place, but only those of a session's last messages: the response, and prompts that wait behind it. */
const CHANGING_MESSAGES = 4;
const BYTES_PER_MESSAGE = 2000;
const UNTITLED = /^(New|Child) session - \d{4}-/;

const SESSIONS = `
  SELECT id, parent_id, directory, title, model, time_created, time_updated, time_archived,
    (SELECT count(*) FROM message WHERE session_id = session.id) AS messages,
    (SELECT max(max(time_updated, coalesce((SELECT max(time_updated) FROM part WHERE message_id = last.id), 0)))
      FROM (SELECT id, time_updated FROM message WHERE session_id = session.id
        ORDER BY time_created DESC, id DESC LIMIT ${CHANGING_MESSAGES}) AS last) AS said_at,
    (SELECT CASE WHEN json_valid(data) THEN data ->> '$.time.completed' END IS NULL FROM message
      WHERE session_id = session.id ORDER BY time_created DESC, id DESC LIMIT 1) AS is_unfinished
  FROM session`;

interface Row {
  id: string;
  parent_id: string | null;
  directory: string;
  title: string;
  model: string | null;
  time_created: number;
  time_updated: number;
  time_archived: number | null;
  messages: number;
  said_at: number | null;
  is_unfinished: number | null;
}

/** What can be told of a session without reading its messages. */
export interface SessionRow extends Reading<never> {
  summary: TranscriptSummary;
  messages: number;
  isUnfinished: boolean;
}

/** Where the tables stood at one look. */
export interface Mark {
  updatedAt: number;
  lastMessage: number;
}

export interface Look {
  mark: Mark;
  /** How many sessions there are, by which a deletion shows. */
  total: number;
  rows: SessionRow[];
}

export function sessionRow(select: Select, id: string): SessionRow | undefined {
  return select<Row>(`${SESSIONS} WHERE id = ?`, id).map(described)[0];
}

/** All sessions; or those that have changed since a mark, and the ones named. */
export function look(select: Select, since?: Mark, named: string[] = []): Look | { missingColumn: string } {
  const missing = missingColumn(select);
  if (missing) return { missingColumn: missing };
  const [{ total = 0, updatedAt = 0, lastMessage = 0 } = {}] = select<Mark & { total: number }>(
    `SELECT count(*) AS total, min(coalesce(max(time_updated), 0), ?) AS updatedAt,
      (SELECT coalesce(max(rowid), 0) FROM message) AS lastMessage FROM session`,
    Date.now(),
  );
  const rows = since
    ? select<Row>(
        `${SESSIONS} WHERE id IN (SELECT id FROM session WHERE time_updated >= ?
          UNION SELECT session_id FROM message WHERE rowid > ? UNION SELECT value FROM json_each(?))`,
        since.updatedAt,
        since.lastMessage,
        JSON.stringify(named),
      )
    : select<Row>(SESSIONS);
  return { total, mark: { updatedAt, lastMessage }, rows: rows.map(described) };
}

function described(row: Row): SessionRow {
  const { id, directory, title, messages, said_at, is_unfinished } = row;
  return {
    messages,
    isUnfinished: Boolean(is_unfinished),
    // Not every change moves a time.
    size: messages * BYTES_PER_MESSAGE + (crc32(JSON.stringify(row)) % BYTES_PER_MESSAGE),
    modifiedAt: Math.max(row.time_updated, said_at ?? 0),
    bornAt: row.time_created,
    summary: {
      id,
      parentId: row.parent_id ?? undefined,
      cwd: directory,
      title: UNTITLED.test(title) ? undefined : title,
      model: modelOf(parseRecord(row.model ?? "") ?? {}),
      updatedAt: said_at ?? row.time_created,
      isEmpty: messages === 0 || undefined,
    },
  };
}
