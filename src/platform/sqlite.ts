import { appendFileSync, existsSync } from "node:fs";
import type { DatabaseSync } from "node:sqlite";
import { HandbellError } from "./errors";

export function openDatabase(path: string): DatabaseSync {
  const sqlite = process.getBuiltinModule("node:sqlite");
  if (!sqlite) throw new HandbellError("failed", `${process.execPath} has no node:sqlite. Update VS Code, or Node.js.`);
  // SQLite would make it readable to all. Its side files take this mode too.
  if (!existsSync(path)) appendFileSync(path, "", { mode: 0o600 });
  return new sqlite.DatabaseSync(path);
}

const SQLITE_BUSY = 5;

/**
 * A lock that the system releases when its holder ends, however it ends; nothing if another process holds it.
 * Node has no file locks of its own, and SQLite's work on every platform.
 */
export function tryLock(path: string): { release(): void } | undefined {
  const database = openDatabase(path);
  try {
    // IMMEDIATE takes its lock in one step, so of two racers one always wins.
    database.exec("PRAGMA journal_mode = OFF; BEGIN IMMEDIATE");
    return { release: () => database.close() };
  } catch (error) {
    database.close();
    if (error instanceof Error && "errcode" in error && error.errcode === SQLITE_BUSY) return undefined;
    throw error;
  }
}
