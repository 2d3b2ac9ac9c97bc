import { lstatSync, mkdirSync, readdirSync, readFileSync, readlinkSync, realpathSync, statSync } from "node:fs";
import { basename, dirname, isAbsolute, join, relative, resolve, sep } from "node:path";
import writeFileAtomic from "write-file-atomic";
import { hasCode, unlessItFails } from "./errors";
import { despiteReaders } from "./windows/contention";

/** As many as Linux follows. */
const MAX_LINKS = 40;

export function makePrivateFolder(path: string): void {
  mkdirSync(path, { recursive: true, mode: 0o700 });
}

/** The file's text without a byte order mark, or nothing if there is no such file. */
export function readText(path: string): string | undefined {
  try {
    return new TextDecoder().decode(readFileSync(path));
  } catch (error) {
    if (hasCode(error, "ENOENT", "ENOTDIR")) return undefined;
    // Node names the file only if it could not be opened.
    if (error instanceof Error && !error.message.includes(path)) error.message += ` '${path}'`;
    throw error;
  }
}

/** For files that another program may be writing: whatever cannot be read or parsed is nothing. */
export function peekJson(path: string): unknown {
  return unlessItFails(() => JSON.parse(readText(path) ?? ""));
}

/** Replaces the file in one step, following a symlink rather than replacing it. Says whether it changed. */
export function writeIfChanged(path: string, text: string, mode = 0o600): boolean {
  if (readText(path) === text) return false;
  makePrivateFolder(dirname(path));
  despiteReaders(() => writeFileAtomic.sync(path, text, { mode }));
  return true;
}

export function writeJson(path: string, value: unknown): boolean {
  return writeIfChanged(path, `${JSON.stringify(value, null, 2)}\n`);
}

export function statOf(path: string) {
  return unlessItFails(() => statSync(path, { throwIfNoEntry: false }));
}

/** Not merely out of reach, as on a network drive that has a bad moment. */
export function isDeleted(path: string): boolean {
  return unlessItFails(() => !lstatSync(path, { throwIfNoEntry: false })) ?? false;
}

export function isFolder(path: string): boolean {
  return statOf(path)?.isDirectory() ?? false;
}

/** A folder that is missing or unreadable has no entries. */
export function entriesOf(folder: string) {
  return unlessItFails(() => readdirSync(folder, { withFileTypes: true })) ?? [];
}

/** Resolves symlinks as far as they lead, so that a file yet to be created has the real path that writing it would give it. */
export function realPath(path: string): string {
  return resolveLinks(resolve(path), { left: MAX_LINKS });
}

function resolveLinks(absolute: string, links: { left: number }): string {
  try {
    return realpathSync.native(absolute);
  } catch {
    const parent = dirname(absolute);
    if (parent === absolute) return absolute;
    const [folder, target] = [resolveLinks(parent, links), linkTarget(absolute)];
    return target && links.left-- > 0 ? resolveLinks(resolve(folder, target), links) : join(folder, basename(absolute));
  }
}

export function linkTarget(path: string): string | undefined {
  return unlessItFails(() => readlinkSync(path));
}

/** Whether `path` is `folder` or lies below it. */
export function isInside(folder: string, path: string): boolean {
  const route = relative(folder, path);
  return route !== ".." && !route.startsWith(`..${sep}`) && !isAbsolute(route);
}

/** `folder`, then each folder above it. */
export function* foldersUpFrom(folder: string): Generator<string> {
  yield folder;
  if (dirname(folder) !== folder) yield* foldersUpFrom(dirname(folder));
}
