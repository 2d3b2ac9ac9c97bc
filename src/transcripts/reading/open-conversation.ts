import { resolve } from "node:path";
import { agentNamed } from "../../agents";
import type { ConversationFormat } from "../../agents/conversation";
import type { Edit } from "../../agents/edits";
import type { Cursor, OpenTranscript, RecordVisitor, StretchRead } from "../../agents/transcript-source";
import { type Fields, timeOf } from "../../platform/json";
import { type Entry, merged } from "../../protocol/conversation";
import { CONTINUATION_NOTICE } from "../../protocol/turns/check";
import { sourceOf, type TranscriptAddress } from "../sources";

/** How many entries may lie between a call and its result. */
const OPEN_ENTRIES = 200;
const TOO_LARGE = "A record that is too large to read was skipped near here.";

export interface StretchOfEntries extends StretchRead {
  entries: Entry<Edit>[];
}

/** What was said and done in a transcript, read a stretch at a time from any cursor, in either direction. */
export class OpenConversation {
  /** Asked at each record that holds only what a tool gave back. */
  wantsResults = () => true;
  /** Told of each entry before the next record is read, so that it can decide `wantsResults`. */
  onEntry: (entry: Entry<Edit>) => void = () => {};

  private constructor(
    readonly transcript: OpenTranscript,
    private readonly format: ConversationFormat,
    private readonly cwd: string,
  ) {}

  static with<Result>(address: TranscriptAddress, use: (conversation: OpenConversation) => Promise<Result>) {
    const agent = agentNamed(address.agent);
    return sourceOf(agent).open(address.reference, (transcript) =>
      use(new OpenConversation(transcript, agent.conversation, address.cwd)),
    );
  }

  async seam(cursor: Cursor): Promise<string> {
    return cursor > this.transcript.end ? "cut short" : this.transcript.seam(cursor);
  }

  async *forwards(start: Cursor): AsyncGenerator<StretchOfEntries> {
    for (let from = start; from < this.transcript.end; ) {
      const stretch = await this.read((visitor) => this.transcript.readAfter(from, visitor));
      yield stretch;
      if (stretch.isLast) return;
      from = stretch.end;
    }
  }

  async *backwards(end: Cursor): AsyncGenerator<StretchOfEntries> {
    for (let to = end; to > 0; ) {
      const stretch = await this.read((visitor) => this.transcript.readBefore(to, visitor));
      yield stretch;
      to = stretch.start;
    }
  }

  /** Every entry once, with its parts merged. */
  async *entries(): AsyncGenerator<Entry<Edit>> {
    const unsettled = new Map<string, Entry<Edit>>();
    const settled = new Set<string>();
    for await (const { entries } of this.forwards(0)) {
      const news = entries.filter(({ id }) => !settled.has(id));
      mergeInto(unsettled, news);
      for (const [id, entry] of unsettled) {
        if (unsettled.size <= OPEN_ENTRIES) break;
        unsettled.delete(id);
        settled.add(id);
        yield entry;
      }
    }
    yield* unsettled.values();
  }

  private async read(readWith: (visitor: RecordVisitor) => Promise<StretchRead>): Promise<StretchOfEntries> {
    const entries: Entry<Edit>[] = [];
    const stretch = await readWith({
      wants: (json) => {
        const holds = this.format.glance(json);
        return holds === undefined || (holds === "result" && this.wantsResults());
      },
      take: (records, at) => {
        for (const entry of this.entriesOf(records, at)) {
          entries.push(entry);
          this.onEntry(entry);
        }
      },
      skip: (at) => void entries.push(skipNote(at)),
    });
    return { ...stretch, entries };
  }

  private entriesOf(records: Fields[], cursor: Cursor): Entry<Edit>[] {
    const absolute = (path: string) => resolve(this.cwd, path);
    const parts = records.flatMap((record) => this.format.read(record).map((part) => ({ part, record })));
    return parts.map(({ part, record }, index) => {
      for (const edit of (part.kind === "call" && part.edits) || []) {
        edit.path = absolute(edit.path);
        edit.movedTo &&= absolute(edit.movedTo);
      }
      // A document has no cursors within it, so its entries are numbered.
      const offset = this.transcript.isDocument ? index : cursor;
      // Some agents record it as the user's words, which would start another turn.
      const isContinuation = part.kind === "prompt" && part.text.startsWith(CONTINUATION_NOTICE);
      return {
        ...(isContinuation ? { ...part, kind: "note" } : part),
        offset,
        id: part.id ?? `${cursor}.${index}`,
        at: part.at ?? timeOf(record.timestamp),
      };
    });
  }
}

export function mergeInto(known: Map<string, Entry<Edit>>, parts: Entry<Edit>[]): Map<string, Entry<Edit>> {
  for (const part of parts) {
    const earlier = known.get(part.id);
    known.set(part.id, earlier ? merged(earlier, part) : part);
  }
  return known;
}

function skipNote(offset: number): Entry<Edit> {
  return { kind: "note", text: TOO_LARGE, isError: true, offset, id: `${offset}.skipped` };
}
