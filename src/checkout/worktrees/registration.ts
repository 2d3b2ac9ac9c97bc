// A worktree's own folder in the repository. It comes and goes by a rename, since half of one can break the person's git.
import { existsSync, mkdirSync, renameSync } from "node:fs";
import { cp } from "node:fs/promises";
import { dirname, join, resolve } from "node:path";
import { isInside, readText, realPath } from "../../platform/files";
import { deleteOwnFolder } from "../deleting";
import { repositoryOf } from "./commits";
import type { WorktreeRecord } from "./records";

/** Once it is free, git may give the same folder to another worktree. */
export function isRegistered({ gitFolder, path }: WorktreeRecord): boolean {
  const pointer = readText(join(gitFolder, "gitdir"))?.trim();
  return pointer ? isInside(realPath(dirname(path)), realPath(dirname(resolve(gitFolder, pointer)))) : false;
}

export async function copyRegistration(from: string, to: string): Promise<void> {
  deleteOwnFolder(to);
  // A lock that was left there would block the first command after a restore.
  const filter = (path: string) => !path.endsWith(".lock");
  await cp(from, to, { recursive: true, verbatimSymlinks: true, preserveTimestamps: true, filter });
}

export async function register(record: WorktreeRecord, copy: string): Promise<void> {
  await copyRegistration(copy, inTransit(record));
  mkdirSync(dirname(record.gitFolder), { recursive: true });
  renameSync(inTransit(record), record.gitFolder);
}

export function unregister(record: WorktreeRecord): void {
  if (existsSync(inTransit(record))) deleteOwnFolder(inTransit(record));
  if (!isRegistered(record)) return;
  renameSync(record.gitFolder, inTransit(record));
  deleteOwnFolder(inTransit(record));
}

function inTransit(record: WorktreeRecord): string {
  return join(repositoryOf(record), `.handbell-${record.id}`);
}
