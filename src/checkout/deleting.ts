import { rmSync } from "node:fs";
import { chmod, readdir, rm } from "node:fs/promises";
import { join } from "node:path";
import { hasCode } from "../platform/errors";

const WHOLLY = { recursive: true, force: true, maxRetries: 3 };

/** Only for what Handbell itself made, or has a copy of. */
export function deleteOwnFolder(path: string): void {
  rmSync(path, WHOLLY);
}

/** For what was saved and whose time is up. It may be large, and some tools make their folders read-only. */
export async function deleteExpiredFolder(path: string): Promise<void> {
  try {
    await rm(path, WHOLLY);
  } catch (error) {
    if (!hasCode(error, "EACCES", "EPERM")) throw error;
    await makeWritable(path);
    await rm(path, WHOLLY);
  }
}

async function makeWritable(folder: string): Promise<void> {
  try {
    await chmod(folder, 0o700);
    for (const entry of await readdir(folder, { withFileTypes: true }))
      if (entry.isDirectory()) await makeWritable(join(folder, entry.name));
  } catch (error) {
    // The deletion that failed may still be at work in other folders.
    if (!hasCode(error, "ENOENT")) throw error;
  }
}
