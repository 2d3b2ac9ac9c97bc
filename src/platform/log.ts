import { appendFileSync, renameSync } from "node:fs";
import { statOf } from "./files";

const MAX_LOG_BYTES = 2 * 1024 * 1024;

export type Log = (message: string, error?: unknown) => void;

export function fileLog(path: string): Log {
  return (message, error) => {
    const cause = error === undefined ? "" : `: ${error instanceof Error ? error.stack : String(error)}`;
    try {
      if ((statOf(path)?.size ?? 0) > MAX_LOG_BYTES) renameSync(path, `${path}.old`);
      appendFileSync(path, `${new Date().toISOString()} [${process.pid}] ${message}${cause}\n`, { mode: 0o600 });
    } catch {
      // A full disk must not take down what was being logged.
    }
  };
}
