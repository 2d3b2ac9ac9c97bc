import type { TranscriptFormat } from "../../agents/transcript-format";
import type { OpenTranscript, RecordVisitor, StretchRead, TranscriptStamp } from "../../agents/transcript-source";
import { type Fields, parseRecord } from "../../platform/json";
import { readLines } from "../../platform/lines";
import { mayHoldSecondRecord, recordsIn } from "./torn-lines";
import { isOverwritten, seamAt, type TranscriptContent, wholeOf } from "./transcript-content";
import { MAX_DOCUMENT_BYTES } from "./transcript-reader";

const STRETCH_BYTES = 512 * 1024;
const SEEK_BYTES = 32 * 1024;
const NEWLINE = 0x0a;

/** A file with a record on each line. Its cursors are the offsets at which lines begin. */
export class OpenLines implements OpenTranscript {
  readonly isDocument = false;
  readonly end: number;

  constructor(
    private readonly format: TranscriptFormat,
    private readonly content: TranscriptContent,
    /** Only the records of this subagent, and not those of the file's own session. */
    private readonly subagent?: string,
  ) {
    this.end = content.size;
  }

  seam(offset: number): Promise<string> {
    return seamAt(this.content, offset);
  }

  isOverwrittenSince(stamp: TranscriptStamp): boolean {
    return isOverwritten(this.content, stamp);
  }

  async readAfter(start: number, visitor: RecordVisitor): Promise<StretchRead> {
    return this.read(start, await this.lineStartAfter(start + STRETCH_BYTES), visitor);
  }

  async readBefore(end: number, visitor: RecordVisitor): Promise<StretchRead> {
    return this.read(await this.lineStartBefore(end - STRETCH_BYTES), end, visitor);
  }

  private async read(start: number, end: number, visitor: RecordVisitor): Promise<StretchRead> {
    let expected = start;
    const { format, subagent } = this;
    const take = (records: Fields[], at: number) =>
      visitor.take(format.subagentOf ? records.filter((one) => format.subagentOf?.(one) === subagent) : records, at);
    const { offset, rest } = await readLines(this.content, { start, end }, (line, at) => {
      if (at > expected) visitor.skip?.(expected);
      expected = at + line.length + 1;
      if (subagent && !line.includes(subagent)) return;
      if (visitor.wants(line) || mayHoldSecondRecord(format, line)) take(recordsIn(line).records, at);
    });
    if (offset > expected) visitor.skip?.(expected);
    // A last line with no newline counts once it is whole.
    const last = rest.length > 0 ? parseRecord(rest) : undefined;
    if (last) take([last], offset);
    const reached = last ? offset + rest.length : offset;
    return { start, end: reached, isLast: end >= this.end, bytes: reached - start };
  }

  private async lineStartAfter(position: number): Promise<number> {
    for (let from = position; from < this.end; from += SEEK_BYTES) {
      const at = (await this.peek(from, SEEK_BYTES)).indexOf(NEWLINE);
      if (at !== -1) return Math.min(this.end, from + at + 1);
    }
    return this.end;
  }

  private async lineStartBefore(position: number): Promise<number> {
    for (let to = position; to > 0; to -= SEEK_BYTES) {
      const from = Math.max(0, to - SEEK_BYTES);
      const at = (await this.peek(from, to - from)).lastIndexOf(NEWLINE);
      if (at !== -1) return from + at + 1;
    }
    return 0;
  }

  private async peek(position: number, length: number): Promise<Buffer> {
    const buffer = Buffer.allocUnsafe(length);
    const { bytesRead } = await this.content.read(buffer, 0, length, position);
    return buffer.subarray(0, bytesRead);
  }
}

/** A file that is one JSON object, and so a single stretch. */
export class OpenDocument implements OpenTranscript {
  readonly isDocument = true;
  readonly end: number;

  constructor(private readonly content: TranscriptContent) {
    this.end = content.size;
  }

  async seam(): Promise<string> {
    return String(this.content.stats.mtimeMs);
  }

  isOverwrittenSince(): boolean {
    return false;
  }

  async readAfter(_start: number, visitor: RecordVisitor): Promise<StretchRead> {
    if (this.end > MAX_DOCUMENT_BYTES) visitor.skip?.(0);
    else visitor.take([parseRecord(await wholeOf(this.content)) ?? {}], 0);
    return { start: 0, end: this.end, isLast: true, bytes: this.end };
  }

  readBefore(_end: number, visitor: RecordVisitor): Promise<StretchRead> {
    return this.readAfter(0, visitor);
  }
}
