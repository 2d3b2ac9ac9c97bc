import type { Cursor, OpenTranscript, RecordVisitor, StretchRead } from "../../transcript-source";
import type { Outline, StoredMessage } from "./message-rows";
import { query } from "./queries";

const STRETCH_MESSAGES = 40;

/** A stretch gives the messages that may still change too, but ends before them, so that they are read again. */
export class OpenSession implements OpenTranscript {
  readonly isDocument = false;
  readonly end: Cursor;

  constructor(
    private readonly path: string,
    private readonly outline: Outline,
  ) {
    this.end = outline.ids.length;
  }

  async seam(cursor: Cursor): Promise<string> {
    return this.outline.ids[cursor - 1] ?? "";
  }

  isOverwrittenSince(): boolean {
    return false;
  }

  async readAfter(start: Cursor, visitor: RecordVisitor): Promise<StretchRead> {
    const messages = await query(this.path, "stretchOf", this.outline.ids.slice(start, start + STRETCH_MESSAGES));
    return this.visit(start, messages, visitor);
  }

  async readBefore(end: Cursor, visitor: RecordVisitor): Promise<StretchRead> {
    const ids = this.outline.ids.slice(Math.max(0, end - STRETCH_MESSAGES), end);
    const messages = await query(this.path, "stretchOf", ids.toReversed());
    return this.visit(end - messages.length, messages.toReversed(), visitor);
  }

  private visit(start: Cursor, messages: StoredMessage[], visitor: RecordVisitor): StretchRead {
    for (const [index, { record, isTooLarge }] of messages.entries()) {
      visitor.take([record], start + index);
      if (isTooLarge) visitor.skip?.(start + index);
    }
    const [reached, bytes] = [start + messages.length, messages.reduce((sum, message) => sum + message.bytes, 0)];
    const isLast = reached >= this.end;
    return { start, end: isLast ? Math.min(reached, this.outline.settled) : reached, isLast, bytes };
  }
}
