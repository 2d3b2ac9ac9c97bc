import { appendFileSync, existsSync, truncateSync } from "node:fs";
import type { DatabaseSync } from "node:sqlite";
import { HandbellError, messageOf } from "./errors";
import { statOf } from "./files";

const WAIT_FOR_WRITER_MS = 500;

function builtInSqlite() {
  const sqlite = process.getBuiltinModule("node:sqlite");
  if (!sqlite) throw new HandbellError("failed", `${process.execPath} has no node:sqlite. Update VS Code, or Node.js.`);
  return sqlite;
}

/** For another program's database. */
export function openDatabaseToRead(path: string): DatabaseSync {
  const database = new (builtInSqlite().DatabaseSync)(path, { readOnly: true });
  database.exec(`PRAGMA busy_timeout = ${WAIT_FOR_WRITER_MS}`);
  return database;
}

export function openDatabase(path: string): DatabaseSync {
  const sqlite = builtInSqlite();
  // SQLite would make it readable to all. Its side files take this mode too.
  if (!existsSync(path)) appendFileSync(path, "", { mode: 0o600 });
  return new sqlite.DatabaseSync(path);
}

const SQLITE = { busy: 5, corrupt: 11, notADatabase: 26 };

export interface Lock {
  release(): void;
  /** False once its file was deleted or replaced, since another process can then take a lock of its own. */
  isIntact(): boolean;
}

/**
 * A lock that the system releases when its holder ends, however it ends; nothing if another process holds it.
 * Node has no file locks of its own, and SQLite's work on every platform.
 */
export function tryLock(path: string): Lock | undefined {
  try {
    return lockOnce(path);
  } catch (error) {
    if (!isDamage(error))
      throw new HandbellError("failed", `${path} cannot be locked: ${messageOf(error)}. Delete it, then try again.`);
    // Its content means nothing. Emptied and not replaced, it is still the file on which another process may hold the lock.
    truncateSync(path);
    return lockOnce(path);
  }
}

function lockOnce(path: string): Lock | undefined {
  const database = openDatabase(path);
  const file = statOf(path)?.ino;
  try {
    // IMMEDIATE takes its lock in one step, so of two racers one always wins.
    database.exec("PRAGMA journal_mode = OFF; BEGIN IMMEDIATE");
    return { release: () => database.close(), isIntact: () => statOf(path)?.ino === file };
  } catch (error) {
    database.close();
    if (hasSqliteCode(error, SQLITE.busy)) return undefined;
    throw error;
  }
}

export const isDamage = (error: unknown) => hasSqliteCode(error, SQLITE.corrupt, SQLITE.notADatabase);

/** The higher bits of a code only refine it. */
function hasSqliteCode(error: unknown, ...codes: number[]): boolean {
  return error instanceof Error && "errcode" in error && codes.includes(Number(error.errcode) & 0xff);
}
