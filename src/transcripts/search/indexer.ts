import { isDeepStrictEqual } from "node:util";
import { agentNamed, findAgent } from "../../agents";
import type { Edit } from "../../agents/edits";
import type { Cursor, TranscriptReference, TranscriptStamp } from "../../agents/transcript-source";
import { hasCode } from "../../platform/errors";
import { timeSlicer } from "../../platform/scheduling";
import type { Call, Entry, Place } from "../../protocol/conversation";
import { parseSessionKey } from "../../protocol/session";
import { OpenConversation } from "../reading/open-conversation";
import { sourceOf, type TranscriptAddress } from "../sources";
import { rememberedRealPaths } from "../workspace-scope";
import { Passages } from "./passages";
import { type SearchStore, SHELVES } from "./store";

const MAX_MESSAGE_CHARACTERS = 1_000_000;
/** Of what a tool call has besides its command and paths, which may be a whole file. */
const MAX_INPUT_CHARACTERS = 4000;
const MAX_OPEN_CALLS = 50;
const COMMIT_EVERY_BYTES = 64 * 1024 * 1024;

export interface SearchedTranscript extends TranscriptAddress {
  /** The key of the top-level session that it belongs to. */
  session: string;
  title: string;
}

/** How far a transcript has been indexed. */
interface Progress {
  version: number;
  /** From when it was last read to its end. */
  stamp?: TranscriptStamp;
  title?: string;
  offset: Cursor;
  seam?: string;
  passage: number;
  toolPassage: number;
  lastAt: number;
  lastMessage?: string;
  /** An agent may write a call again each time that it moves on. */
  recentCalls: string[];
  /** The edits that have been asked for, and whose results are yet to be read. */
  openCalls: { id: string; offset: number; files: string[] }[];
}

/** Keeps the index up with transcripts, reading only what has been added to each. Runs one job at a time. */
export class Indexer {
  private readonly realPath = rememberedRealPaths();

  constructor(private readonly store: SearchStore) {}

  async update(transcripts: SearchedTranscript[], gone: TranscriptReference[]): Promise<void> {
    this.store.run("BEGIN");
    try {
      for (const reference of gone) this.remove(reference);
      for (const searched of transcripts) {
        await this.catchUp(searched).catch((error) => {
          // Doctor reports the transcripts that cannot be read.
          if (!hasCode(error, "ENOENT", "EACCES", "EPERM", "EISDIR", "EIO")) throw error;
          this.remove(searched.reference);
        });
      }
      this.store.run("COMMIT");
    } finally {
      this.store.rollBack();
    }
  }

  /** Removes the transcripts that were deleted while nobody watched. */
  async sweep(): Promise<void> {
    const gone: TranscriptReference[] = [];
    const breathe = timeSlicer();
    const sql = "SELECT path AS reference, session FROM transcripts";
    for (const { reference, session } of this.store.all<{ reference: string; session: string }>(sql)) {
      const agent = findAgent(parseSessionKey(session).agent);
      if (!agent || !sourceOf(agent).stampOf(reference)) gone.push(reference);
      await breathe();
    }
    await this.update([], gone);
  }

  private async catchUp(searched: SearchedTranscript): Promise<void> {
    const agent = agentNamed(searched.agent);
    const { version } = agent.conversation;
    const stamp = sourceOf(agent).stampOf(searched.reference);
    const saved = this.saved(searched.reference);
    const known = saved?.progress.version === version ? saved : undefined;
    const isUnchanged = stamp && isDeepStrictEqual(known?.progress.stamp, stamp);
    if (isUnchanged && known?.progress.title === searched.title && known.session === searched.session) return;

    await OpenConversation.with(searched, async (conversation) => {
      const wasOverwritten = known?.progress.stamp && conversation.transcript.isOverwrittenSince(known.progress.stamp);
      const goesOn =
        known && !wasOverwritten && known.progress.seam === (await conversation.seam(known.progress.offset));
      const { id, progress } = goesOn ? known : this.begin(searched, version);
      const passages = new Passages(this.store, id, SHELVES.messages, progress.passage);
      const toolPassages = new Passages(this.store, id, SHELVES.tools, progress.toolPassage);
      const save = async (atEnd: boolean) => {
        passages.save();
        toolPassages.save();
        const seam = await conversation.seam(progress.offset);
        const numbers = { passage: passages.last, toolPassage: toolPassages.last };
        const reached = { ...progress, ...numbers, seam, title: searched.title, stamp: atEnd ? stamp : undefined };
        const sql = "UPDATE transcripts SET session = ?, lastAt = ?, progress = ? WHERE id = ?";
        this.store.run(sql, searched.session, progress.lastAt, JSON.stringify(reached), id);
      };
      if (progress.title !== searched.title) passages.setTitle(searched.title);

      let uncommittedBytes = 0;
      conversation.wantsResults = () => progress.openCalls.length > 0;
      conversation.onEntry = (entry) => {
        progress.lastAt = Math.max(progress.lastAt, entry.at ?? 0);
        if (entry.kind === "call") addCall(entry, progress, toolPassages);
        this.take(entry, id, progress, passages);
      };
      for await (const { end, bytes } of conversation.forwards(progress.offset)) {
        progress.offset = end;
        uncommittedBytes += bytes;
        if (uncommittedBytes < COMMIT_EVERY_BYTES) continue;
        await save(false);
        for (const sql of ["COMMIT", "BEGIN"]) this.store.run(sql);
        uncommittedBytes = 0;
      }
      await save(true);
    });
  }

  private take(entry: Entry<Edit>, transcript: number, progress: Progress, passages: Passages): void {
    if (entry.kind === "note") return;
    if (entry.kind !== "call") {
      const message = `${entry.id} ${entry.text.length}`;
      if (message !== progress.lastMessage) passages.add(entry.text.slice(0, MAX_MESSAGE_CHARACTERS), entry.offset);
      progress.lastMessage = message;
      return;
    }
    const asked = progress.openCalls.find(({ id }) => id === entry.id);
    const files = entry.edits?.flatMap(({ path, movedTo }) => (movedTo ? [path, movedTo] : path)) ?? asked?.files;
    if (!files) return;
    const call = { id: entry.id, offset: asked?.offset ?? entry.offset, files };
    const others = progress.openCalls.filter((other) => other !== asked);
    progress.openCalls = entry.status ? others : [...others, call].slice(-MAX_OPEN_CALLS);
    for (const file of entry.status === "done" ? files : []) {
      const row = [transcript, this.realPath(file), call.offset, entry.at ?? 0];
      this.store.run("INSERT OR REPLACE INTO edits VALUES (?, ?, ?, ?)", ...row);
    }
  }

  private saved(reference: TranscriptReference): { id: number; session: string; progress: Progress } | undefined {
    const sql = "SELECT id, session, progress FROM transcripts WHERE path = ?";
    const [row] = this.store.all<{ id: number; session: string; progress: string }>(sql, reference);
    return row && { ...row, progress: JSON.parse(row.progress) };
  }

  private begin({ reference, session }: SearchedTranscript, version: number): { id: number; progress: Progress } {
    this.remove(reference);
    const id = this.store.run(
      "INSERT INTO transcripts (path, session, progress) VALUES (?, ?, '{}')",
      reference,
      session,
    );
    return {
      id,
      progress: { version, offset: 0, passage: 1, toolPassage: 1, lastAt: 0, recentCalls: [], openCalls: [] },
    };
  }

  private remove(reference: TranscriptReference): void {
    const id = this.saved(reference)?.id;
    if (id === undefined) return;
    for (const shelf of Object.values(SHELVES)) new Passages(this.store, id, shelf).removeAll();
    this.store.run("DELETE FROM edits WHERE transcript = ?", id);
    this.store.run("DELETE FROM transcripts WHERE id = ?", id);
  }
}

function addCall(call: Place & Call<Edit>, progress: Progress, passages: Passages): void {
  const { id, name, subject, input, edits = [], offset } = call;
  if (name === undefined || progress.recentCalls.includes(id)) return;
  progress.recentCalls = [...progress.recentCalls, id].slice(-MAX_OPEN_CALLS);
  const paths = edits.flatMap(({ path, movedTo }) => [path, movedTo]);
  const text = [...new Set([name, subject, ...paths, input?.slice(0, MAX_INPUT_CHARACTERS)])].filter(Boolean).join(" ");
  passages.add(text.slice(0, MAX_MESSAGE_CHARACTERS), offset);
}
