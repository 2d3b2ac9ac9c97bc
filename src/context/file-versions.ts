import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import { structuredPatch } from "diff";
import { unlessItFails } from "../platform/errors";
import { statOf } from "../platform/files";

const MAX_FILE_BYTES = 1024 * 1024;
const MAX_KEPT_BYTES = 32 * 1024 * 1024;
const DIFF_TIMEOUT_MS = 100;
/** A hook waits for all of this. Beyond it, files are known by their stamps, and changes come with no diff. */
const WORK_OF_A_HOOK_MS = 400;
const ABSENT = "absent";
/** What a formatter may add or take away. */
const LAYOUT = /[\s"'`;,()]/g;

/** A file as it was at one moment. */
export interface FileVersion {
  stamp: string;
  /** Of its content, unless that is too large or cannot be read. */
  hash?: string;
  /** When the file last changed. */
  changedAt: number;
}

/** Differs after any change to the file. */
export function stampOf(path: string): string {
  const stats = statOf(path);
  return stats ? `${stats.ino} ${stats.size} ${stats.mtimeMs} ${stats.ctimeMs}` : ABSENT;
}

export const isAbsent = ({ stamp }: FileVersion) => stamp === ABSENT;

export function isSame(one: FileVersion, other: FileVersion): boolean {
  return one.hash && other.hash ? one.hash === other.hash : one.stamp === other.stamp;
}

/** Takes versions of files, and keeps the texts of the latest, once for all sessions. */
export class FileVersions {
  private readonly contents = new Map<string, Buffer>();
  private keptBytes = 0;
  private workEndsAt: number | undefined;

  take(path: string): FileVersion {
    const [stamp, stats] = [stampOf(path), statOf(path)];
    const version = { stamp, changedAt: stats?.ctimeMs ?? 0 };
    const content = stats?.isFile() && stats.size <= MAX_FILE_BYTES && this.hasTime() ? bytesOf(path) : undefined;
    if (!content) return version;
    const hash = createHash("sha256").update(content).digest("base64");
    if (!content.includes(0)) this.keep(hash, content);
    return { ...version, hash };
  }

  /** The lines of a unified diff, if both texts are still known. */
  diff(from: FileVersion, to: FileVersion): string[] | undefined {
    const [before, after] = [this.textOf(from), this.textOf(to)];
    if (before === undefined || after === undefined || !this.hasTime()) return undefined;
    const options = { context: 2, timeout: DIFF_TIMEOUT_MS, stripTrailingCr: true };
    return structuredPatch("", "", before, after, undefined, undefined, options)?.hunks.flatMap((hunk) => [
      `@@ -${hunk.oldStart},${hunk.oldLines} +${hunk.newStart},${hunk.newLines} @@`,
      ...hunk.lines,
    ]);
  }

  differInLayoutOnly(one: FileVersion, other: FileVersion): boolean {
    const [first, second] = [one, other].map((version) => this.textOf(version)?.replace(LAYOUT, ""));
    return first !== undefined && first === second;
  }

  private textOf({ hash = "" }: FileVersion): string | undefined {
    return this.contents.get(hash)?.toString();
  }

  private keep(hash: string, content: Buffer): void {
    if (!this.contents.delete(hash)) this.keptBytes += costOf(content);
    this.contents.set(hash, content);
    for (const [oldest, dropped] of this.contents) {
      if (this.keptBytes <= MAX_KEPT_BYTES) break;
      this.contents.delete(oldest);
      this.keptBytes -= costOf(dropped);
    }
  }

  /** The time counts from the first work in this turn of the event loop. */
  private hasTime(): boolean {
    if (this.workEndsAt === undefined) {
      this.workEndsAt = performance.now() + WORK_OF_A_HOOK_MS;
      queueMicrotask(() => {
        this.workEndsAt = undefined;
      });
    }
    return performance.now() < this.workEndsAt;
  }
}

/** A small buffer is a piece of a larger one, which it keeps alive. */
function costOf(content: Buffer): number {
  return Math.max(content.buffer.byteLength, 1024);
}

function bytesOf(path: string): Buffer | undefined {
  return unlessItFails(() => readFileSync(path));
}
