import type { DatabaseSync, SQLInputValue, StatementSync } from "node:sqlite";
import { messageOf } from "../../../platform/errors";
import { openDatabaseToRead } from "../../../platform/sqlite";

/** All that is ever read. The database also holds credentials. */
const COLUMNS = {
  session: ["id", "parent_id", "directory", "title", "model", "time_created", "time_updated", "time_archived"],
  message: ["id", "session_id", "time_created", "time_updated", "data"],
  part: ["id", "message_id", "time_updated", "data"],
};
/** An open connection would keep OpenCode from tidying its log as it exits. */
const CLOSE_AFTER_MS = 100;

export type Select = <Row>(sql: string, ...values: SQLInputValue[]) => Row[];

const connections = new Map<string, { database: DatabaseSync; select: Select; closing: NodeJS.Timeout }>();

/** Runs queries that all see the database as it is at one moment. */
export function reading<Result>(path: string, use: (select: Select) => Result): Result {
  try {
    return inTransaction(path, use);
  } catch (error) {
    // Without SQLite's own code, by which the search index would take the damage for its own.
    throw Object.assign(new Error(messageOf(error)), { code: "EIO" });
  }
}

function inTransaction<Result>(path: string, use: (select: Select) => Result): Result {
  const { database, select, closing } = connections.get(path) ?? connect(path);
  database.exec("BEGIN");
  try {
    return use(select);
  } finally {
    closing.refresh();
    if (database.isTransaction) database.exec("ROLLBACK");
  }
}

/** The first of the columns above that is not there, as `table.column`. */
export function missingColumn(select: Select): string | undefined {
  return Object.entries(COLUMNS).flatMap(([table, needed]) => {
    const present = select<{ name: string }>(`PRAGMA table_info(${table})`).map(({ name }) => name);
    return needed.filter((column) => !present.includes(column)).map((column) => `${table}.${column}`);
  })[0];
}

function connect(path: string) {
  const database = openDatabaseToRead(path);
  const statements = new Map<string, StatementSync>();
  const select: Select = <Row>(sql: string, ...values: SQLInputValue[]) => {
    if (!statements.has(sql)) statements.set(sql, database.prepare(sql));
    return statements.get(sql)?.all(...values) as Row[];
  };
  const closing = setTimeout(() => connections.delete(path) && database.close(), CLOSE_AFTER_MS).unref();
  connections.set(path, { database, select, closing });
  return { database, select, closing };
}
