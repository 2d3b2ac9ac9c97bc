import { findAgent } from "../agents";
import type { Agent } from "../agents/agent";
import type { TranscriptSummary } from "../agents/transcript-format";
import {
  nestedReference,
  type Reading,
  type Titles,
  type TranscriptFinder,
  type TranscriptReference,
  type TranscriptStamp,
} from "../agents/transcript-source";
import type { Environment } from "../platform/environment";
import { hasCode, messageOf } from "../platform/errors";
import { Emitter } from "../platform/events";
import type { Log } from "../platform/log";
import { batched, coalesced } from "../platform/scheduling";
import type { StateFolder } from "../platform/state-folder";
import type { IndexProgress } from "../protocol/requests/reading";
import { sessionKey } from "../protocol/session";
import { Backlog } from "./backlog";
import { type Glanced, glanceAtAll } from "./glances";
import { IndexStore } from "./index-store";
import type { Reader } from "./reading/reader";
import { sourceOf } from "./sources";
import { type ReadingWithRows, type ResponseRow, readWithRows } from "./usage/response-rows";
import { ResponseStore, type SessionTotals } from "./usage/response-store";

const PARALLEL_READS = 8;
const SUSPICION_DELAY_MS = 30;
/** This much is read whole before a listing is answered. More gets a glance, and is read behind the listing. */
const SMALL_BACKLOG_BYTES = 48 * 1024 * 1024;
/** No watcher covers a stray, so one that was written this recently is looked at on every round. */
const ACTIVE_STRAY_MS = 3_600_000;

interface Origin {
  agent: Agent;
  home: string;
}

interface Entry extends Omit<Reading, "progress"> {
  agent: string;
  home: string;
  /** That of the format, and which store its responses went to. */
  version: string;
  /** It lies outside the agent's usual folders, and a hook told of it. */
  isStray?: boolean;
  /** It has had more than a glance. */
  isRead?: boolean;
  skips?: string[];
}

/** What it takes to read on. */
type Bookmark = Omit<Reading, "summary"> & Pick<Entry, "version">;

export interface Transcript extends TranscriptSummary, Origin {
  /** Its session's. */
  key: string;
  reference: TranscriptReference;
  updatedAt: number;
  modifiedAt: number;
  bornAt: number;
  size: number;
}

/** What every known transcript says of its session, kept up by reading only what is new. */
export class TranscriptIndex {
  private readonly changing = new Emitter<TranscriptReference | undefined>();
  /** Gives the transcript's reference; nothing when titles changed. */
  readonly onChange = this.changing.on;
  readonly store: IndexStore<Entry, Bookmark>;
  readonly responses: ResponseStore;
  /** From the last run, until the transcript is found again. */
  private readonly saved: Map<TranscriptReference, Entry>;
  private readonly entries = new Map<TranscriptReference, Entry>();
  /** Those that lie inside another transcript, and are read with it. */
  private readonly nested = new Map<TranscriptReference, Entry>();
  private readonly finders = new Map<string, { agent: Agent; finder: TranscriptFinder }>();
  private readonly titleLogs = new Map<string, Titles>();
  private readonly outdated = new Map<TranscriptReference, { origin: Origin; size: number }>();
  private readonly unreadable = new Map<TranscriptReference, { agent: string; message: string }>();
  /** What to look at on the next round, such as the transcripts of live sessions. */
  private readonly followed = new Map<TranscriptReference, Origin>();
  private readonly strays = new Map<TranscriptReference, Origin>();
  private readonly backlog: Backlog;
  private wantsThoroughLook = false;

  constructor(
    state: StateFolder,
    private readonly log: Log,
    private readonly reader?: Reader,
  ) {
    this.backlog = new Backlog({
      reader,
      changedAt: (reference) => this.entries.get(reference)?.modifiedAt ?? 0,
      complete: (reference, by) => this.complete(reference, by),
    });
    this.responses = new ResponseStore(state.file("usage.db"), log);
    this.store = new IndexStore(state.file("index.db"), log, () => this.responses.commit());
    this.saved = this.store.load();
    for (const [reference, { agent: id, home, isStray }] of this.saved) {
      const agent = findAgent(id);
      if (isStray && agent) this.follow(reference, { agent, home });
    }
  }

  get size(): number {
    return this.entries.size;
  }

  /** How many transcripts have been read to their ends, while any has not. */
  get progress(): IndexProgress {
    const left = this.backlog.waiting.size;
    return left > 0 ? { done: this.size - left, total: this.size } : { done: 0, total: 0 };
  }

  addHome(agent: Agent, home: string, env: Environment): void {
    const source = sourceOf(agent);
    const report = (reference: TranscriptReference, stamp?: TranscriptStamp) =>
      this.compare(reference, stamp, { agent, home });
    for (const root of source.roots(home, env))
      if (!this.finders.has(root))
        this.finders.set(root, { agent, finder: source.finderFor(root, { report, onSuspicion: this.catchUpSoon }) });
    const titles = this.titleLogs.has(home) ? undefined : source.titlesIn?.(home);
    if (titles) this.titleLogs.set(home, titles);
  }

  /** Looks at this transcript on the next round, whether or not a watcher covers it. */
  follow(name: string, origin: Origin): void {
    this.followed.set(sourceOf(origin.agent).referenceTo(name), origin);
  }

  /** Nothing if it is gone or holds no session. */
  transcriptAt(reference: TranscriptReference): Transcript | undefined {
    const entry = this.entries.get(reference) ?? this.nested.get(reference);
    const agent = entry && findAgent(entry.agent);
    if (!entry?.summary || !agent) return undefined;
    const { summary, home, modifiedAt, bornAt, size } = entry;
    const key = sessionKey({ agent: agent.id, id: summary.id });
    return {
      ...summary,
      key,
      agent,
      home,
      reference,
      modifiedAt,
      bornAt,
      size,
      updatedAt: summary.updatedAt ?? modifiedAt,
    };
  }

  /** Whether this file is a transcript, or a database of them. */
  holdsTranscripts(path: string): boolean {
    return this.entries.has(path) || this.finders.has(path);
  }

  /** A title that the agent keeps apart from the transcript. */
  loggedTitle(home: string, id: string): string | undefined {
    return this.titleLogs.get(home)?.titles.get(id);
  }

  /** Transcripts that could not be read, or not all of them. */
  problems(): { agent: string; message: string; hidesAll?: boolean }[] {
    const skips = [...this.entries].flatMap(([reference, entry]) =>
      describeSkips(entry).map((skip) => ({ agent: entry.agent, message: `${reference} ${skip}` })),
    );
    const ofRoots = [...this.finders.values()].flatMap(({ agent, finder: { problem } }) =>
      problem ? { agent: agent.id, message: problem, hidesAll: true } : [],
    );
    return [...ofRoots, ...skips, ...this.unreadable.values()];
  }

  /** Resolves once every transcript on disk is listed, though a large backlog may have had only a glance. */
  catchUp({ thorough = false } = {}): Promise<void> {
    this.wantsThoroughLook ||= thorough;
    return this.round();
  }

  /** Resolves once this one has been read to its end. */
  async complete(reference: TranscriptReference, reader?: Reader): Promise<void> {
    const entry = this.entries.get(reference);
    const agent = entry && findAgent(entry.agent);
    if (!agent || !this.backlog.waiting.delete(reference)) return;
    // A failure there has lost its cause, which reading here finds again.
    const reading = await reader?.run("readWithRows", agent.id, reference).catch(() => undefined);
    await this.read(reference, { agent, home: entry.home }, reading);
    // If a round read it meanwhile, this reading may be the older of the two.
    this.follow(reference, { agent, home: entry.home });
  }

  /** Resolves once the responses of all that is listed are stored, or the store has failed. */
  async countAll(): Promise<void> {
    if (this.responses.isOutOfOrder) {
      this.responses.open();
      for (const [reference, entry] of this.entries) this.remember(reference, { ...entry, isRead: false });
    }
    await this.backlog.read();
    this.responses.commit();
  }

  /** Leaves the stores to another process. What is not saved yet, that one reads again. */
  abandon(): void {
    this.backlog.waiting.clear();
    this.store.close();
    this.responses.close();
  }

  private readonly catchUpSoon = batched(SUSPICION_DELAY_MS, () => void this.round());

  private readonly round = coalesced(async () => {
    const thorough = this.wantsThoroughLook;
    this.wantsThoroughLook = false;
    for (const { finder } of this.finders.values()) await finder.catchUp(thorough);
    for (const [reference, origin] of this.strays)
      if (thorough || Date.now() - (this.entries.get(reference)?.modifiedAt ?? Date.now()) < ACTIVE_STRAY_MS)
        this.followed.set(reference, origin);
    for (const [reference, origin] of this.followed) {
      const stamp = sourceOf(origin.agent).stampOf(reference);
      this.compare(reference, stamp, origin);
      this.followed.delete(reference);
      if (stamp && this.isStray(reference)) this.strays.set(reference, origin);
      else this.strays.delete(reference);
    }
    for (const titleLog of this.titleLogs.values()) {
      if (await titleLog.catchUp().catch((error) => this.log("Could not read titles", error)))
        this.changing.fire(undefined);
    }

    await this.readOutdated();
    if (this.backlog.waiting.size > 0) this.backlog.readSoon();
  });

  private async readOutdated(): Promise<void> {
    const outdated = [...this.outdated];
    this.outdated.clear();
    const unread = outdated.filter(([reference]) => !this.entries.get(reference)?.isRead);
    const isHurried = unread.reduce((sum, [, { size }]) => sum + size, 0) > SMALL_BACKLOG_BYTES;
    const glanced = new Set<TranscriptReference>();
    const take = (reading: Reading, index: number) => {
      const [reference, { origin }] = unread[index] as (typeof unread)[number];
      this.put(reference, this.entryOf(reference, reading, origin));
      glanced.add(reference);
    };
    const { reader } = this;
    const names = (isHurried ? unread : []).map(([reference, { origin }]): Glanced => [origin.agent.id, reference]);
    await glanceAtAll(names, take, reader && ((batch) => reader.run("glanceAtEach", batch)));

    const queue = outdated.filter(([reference]) => !glanced.has(reference)).values();
    const work = async () => {
      for (const [reference, { origin }] of queue) await this.read(reference, origin);
    };
    await Promise.all(Array.from({ length: PARALLEL_READS }, work));
  }

  private compare(reference: TranscriptReference, stamp: TranscriptStamp | undefined, origin: Origin): void {
    const saved = this.saved.get(reference);
    this.saved.delete(reference);
    if (!stamp) return void ((saved || this.entries.has(reference)) && this.put(reference, undefined));
    if (saved?.version === this.versionFor(origin.agent)) this.remember(reference, saved);
    const entry = this.entries.get(reference);
    if (entry?.size !== stamp.size || entry.modifiedAt !== stamp.modifiedAt)
      this.outdated.set(reference, { origin, size: stamp.size });
  }

  private async read(reference: TranscriptReference, origin: Origin, readElsewhere?: ReadingWithRows): Promise<void> {
    const { agent } = origin;
    const before = this.entries.get(reference);
    const version = this.versionFor(agent);
    const bookmark = before?.isRead ? this.store.bookmarkOf(reference) : undefined;
    const earlier = bookmark?.version === version ? bookmark : undefined;
    try {
      const { rows, ...reading } = readElsewhere ?? (await readWithRows(agent, reference, earlier));
      this.unreadable.delete(reference);
      this.count(agent, reading, rows);
      // Deleted meanwhile, it must not come back.
      if (before && !this.entries.has(reference)) return;
      const { summary, ...place } = reading;
      this.put(reference, this.entryOf(reference, reading, origin), { ...place, version });
    } catch (error) {
      if (hasCode(error, "ENOENT")) return this.put(reference, undefined);
      if (!this.unreadable.has(reference)) this.log(`Could not read ${reference}`, error);
      this.unreadable.set(reference, {
        agent: agent.id,
        message: `${reference} could not be read: ${messageOf(error)}`,
      });
    }
  }

  /** Puts the totals into the reading's summary, and into those of forks whose responses turn out to be this session's. */
  private count(agent: Agent, { summary, bornAt }: Reading, rows: ResponseRow[]): void {
    if (!summary) return;
    const totals = this.responses.add(agent.id, summary, bornAt, rows);
    const keyOf = ({ id }: TranscriptSummary) => sessionKey({ agent: agent.id, id });
    const counted = (one: TranscriptSummary, { tokens, costUsd }: SessionTotals = {}) => ({
      ...one,
      tokens,
      costUsd: one.costUsd ?? costUsd,
    });
    Object.assign(summary, counted(summary, totals.get(keyOf(summary))));
    for (const [reference, entry] of totals.size > 1 ? this.entries : []) {
      const its = entry.summary && entry.agent === agent.id && totals.get(keyOf(entry.summary));
      if (entry.summary && its) this.put(reference, { ...entry, summary: counted(entry.summary, its) });
    }
  }

  private versionFor(agent: Agent): string {
    return `${agent.transcripts.version} ${this.responses.id}`;
  }

  private entryOf(reference: TranscriptReference, reading: Reading, { agent, home }: Origin): Entry {
    const { size, modifiedAt, bornAt, summary, progress } = reading;
    const isRead = progress !== undefined;
    const skips = isRead ? sourceOf(agent).describeSkips?.(progress) : undefined;
    const oddities = { isStray: this.isStray(reference) || undefined, skips: skips?.length ? skips : undefined };
    return {
      size,
      modifiedAt,
      bornAt,
      summary,
      agent: agent.id,
      home,
      version: this.versionFor(agent),
      isRead,
      ...oddities,
    };
  }

  private isStray(reference: TranscriptReference): boolean {
    return !this.finders.values().some(({ finder }) => finder.covers(reference));
  }

  private put(reference: TranscriptReference, entry: Entry | undefined, bookmark?: Bookmark): void {
    this.store.put(reference, entry, bookmark);
    this.remember(reference, entry);
  }

  private remember(reference: TranscriptReference, entry: Entry | undefined): void {
    this.rememberNested(reference, entry);
    if (entry) this.entries.set(reference, withSharedTexts(entry));
    else this.entries.delete(reference);
    if (entry && !entry.isRead) this.backlog.waiting.add(reference);
    else this.backlog.waiting.delete(reference);
    this.changing.fire(reference);
  }

  private rememberNested(holder: TranscriptReference, entry: Entry | undefined): void {
    const [before, now] = [this.entries.get(holder)?.summary?.nested ?? [], entry?.summary?.nested ?? []];
    for (const { id } of before) this.nested.delete(nestedReference(holder, id));
    for (const summary of now) if (entry) this.nested.set(nestedReference(holder, summary.id), { ...entry, summary });
    for (const id of new Set([...before, ...now].map((one) => one.id))) this.changing.fire(nestedReference(holder, id));
  }
}

const sharedTexts = new Map<string, string>();

/** A long history has the same few folders and models many thousand times. */
function withSharedTexts(entry: Entry): Entry {
  const shared = (text: string) => sharedTexts.get(text) ?? (sharedTexts.set(text, text) && text);
  const { summary } = entry;
  [entry.version, entry.home] = [shared(entry.version), shared(entry.home)];
  for (const field of ["cwd", "model", "branch"] as const)
    if (summary?.[field]) summary[field] = shared(summary[field]);
  return entry;
}

function describeSkips({ summary, skips = [] }: Entry): string[] {
  const rest = summary ? "The rest of the session is shown." : "No session could be made out in it.";
  return skips.map((skip) => `${skip} ${rest}`);
}
