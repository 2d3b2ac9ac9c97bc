import { createHash } from "node:crypto";
import type { FileHandle } from "node:fs/promises";
import type { TranscriptFormat, TranscriptSummary } from "../agents/agent";
import { parseRecord } from "../platform/json";
import { readLines, withFile } from "../platform/lines";

const SEAM_BYTES = 256;
export const MAX_DOCUMENT_BYTES = 64 * 1024 * 1024;

/** How far a transcript has been read, and what was found. */
export interface Reading {
  size: number;
  modifiedAt: number;
  summary?: TranscriptSummary;
  /** Absent after a glance, which saw only the two ends. */
  progress?: Progress;
}

interface Progress {
  offset: number;
  /** A hash of the file's first bytes and those before the offset: if they change, it was replaced and not appended to. */
  seam: string;
  digest: unknown;
  oversizedLines: number;
}

/** Reads on from `earlier`, or from the start if the file is no longer the one that was read. */
export function readFully(format: TranscriptFormat, path: string, earlier?: Progress): Promise<Reading> {
  return withFile(path, async (file) => {
    const { size, mtimeMs } = await file.stat();
    const isDocument = format.isDocument?.(path);
    const progress = await (isDocument ? readDocument(format, file, size) : readOn(format, file, size, earlier));
    const summary = format.summarize(progress.digest, path);
    // A document is always read from its start, so its digest is not kept.
    return { size, modifiedAt: mtimeMs, summary, progress: isDocument ? { ...progress, digest: undefined } : progress };
  });
}

async function readOn(format: TranscriptFormat, file: FileHandle, size: number, earlier?: Progress): Promise<Progress> {
  const from =
    earlier && earlier.offset <= size && earlier.seam === (await seamAt(file, earlier.offset)) ? earlier : undefined;
  const digest = from ? structuredClone(from.digest) : format.begin();
  const { offset, rest, oversized } = await readLines(file, { start: from?.offset ?? 0, end: size }, (line) =>
    foldLine(format, digest, line),
  );
  // A last line with no newline counts once it is whole; the newline that may follow is then an empty line.
  const last = rest.length > 0 ? parseRecord(rest) : undefined;
  if (last) format.fold(digest, last);
  const reached = last ? offset + rest.length : offset;
  const oversizedLines = (from?.oversizedLines ?? 0) + oversized;
  return { offset: reached, seam: await seamAt(file, reached), digest, oversizedLines };
}

async function readDocument(format: TranscriptFormat, file: FileHandle, size: number): Promise<Progress> {
  const digest = format.begin();
  const isOversized = size > MAX_DOCUMENT_BYTES;
  const document = isOversized ? undefined : parseRecord(await file.readFile());
  if (document) format.fold(digest, document);
  return { offset: size, seam: "", digest, oversizedLines: Number(isOversized) };
}

export function foldLine(format: TranscriptFormat, digest: unknown, line: Buffer): void {
  const record = (format.mayMatter?.(line, digest) ?? true) ? parseRecord(line) : undefined;
  if (record) format.fold(digest, record);
}

export async function seamAt(file: FileHandle, offset: number): Promise<string> {
  const length = Math.min(SEAM_BYTES, offset);
  const bytes = Buffer.alloc(length * 2);
  await Promise.all([file.read(bytes, 0, length, 0), file.read(bytes, length, length, offset - length)]);
  return createHash("sha256").update(bytes).digest("base64").slice(0, 16);
}
