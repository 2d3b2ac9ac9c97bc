import type { Environment } from "../platform/environment";
import type { Fields } from "../platform/json";
import type { ModelResponse, TranscriptSummary } from "./transcript-format";

/** Names one transcript among those of all agents. Only its source looks inside: for a file, it is the real path. */
export type TranscriptReference = string;

/** Names one of several transcripts that are stored together, in a file or a database. */
export function nestedReference(holder: string, id: string): TranscriptReference {
  return `${holder}#${id}`;
}

/** No `id` if it names the holder itself. */
export function partsOfReference(reference: TranscriptReference): { holder: string; id?: string } {
  const [, holder = reference, id] = /^(.*)#([\w-]+)$/s.exec(reference) ?? [];
  return { holder, id };
}

/** A place between two records. The start is 0 and later places are greater, but only the source knows what they count. */
export type Cursor = number;

/** It differs after any change to the transcript. */
export interface TranscriptStamp {
  /** Roughly how many bytes there are to read. */
  size: number;
  modifiedAt: number;
}

/** How far a transcript has been read, and what was found. It is saved as JSON, so it must stay small. */
export interface Reading<Progress = unknown> extends TranscriptStamp {
  /** Of two transcripts that hold the same responses, the older one is the origin. */
  bornAt: number;
  summary?: TranscriptSummary;
  /** What the source needs in order to read on. Absent after a glance. */
  progress?: Progress;
}

/** Where an agent keeps its transcripts. One that keeps them in files gives a `TranscriptFormat` instead. */
export interface TranscriptSource<Progress = unknown> {
  /** Raise it when a reading changes in shape or meaning: saved ones are then dropped. */
  version: number;
  /** The folders or databases that hold the transcripts of a home. */
  roots(home: string, env: Environment): string[];
  finderFor(root: string, listener: FinderListener): TranscriptFinder;
  /** From the name by which a hook or a task tells of a transcript. */
  referenceTo(name: string): TranscriptReference;
  /** Nothing if it is gone. */
  stampOf(reference: TranscriptReference): TranscriptStamp | undefined;
  /** Where what is added from now on will begin. */
  endOf(reference: TranscriptReference): Cursor;
  /** Enough to list a session at once, if that is much quicker than `read`. */
  glance?(reference: TranscriptReference): Reading<Progress> | undefined;
  /** Reads on from `earlier` if the transcript was only added to, and else from the start. Gives the responses that it passed. */
  read(reference: TranscriptReference, earlier?: Reading<Progress>): Promise<FullReading<Progress>>;
  /** What a reading had to pass over. Each is a sentence that lacks only its subject, the transcript. */
  describeSkips?(progress: Progress): string[];
  open<Result>(reference: TranscriptReference, use: (transcript: OpenTranscript) => Promise<Result>): Promise<Result>;
  /** For an agent that keeps titles apart from transcripts. */
  titlesIn?(home: string): Titles | undefined;
}

export type FullReading<Progress = unknown> = Reading<Progress> & { responses: ModelResponse[] };

export interface FinderListener {
  /** With no stamp, it is gone. */
  report(reference: TranscriptReference, stamp: TranscriptStamp | undefined): void;
  /** Asks for a `catchUp`. */
  onSuspicion(): void;
}

/** Finds the transcripts in one root, and notices when they change. */
export interface TranscriptFinder {
  /** Reports all that may have changed since the last call; all that there are if `thorough`. */
  catchUp(thorough: boolean): Promise<void>;
  covers(reference: TranscriptReference): boolean;
  /** Why nothing in the root can be read, while that is so. */
  readonly problem?: string;
}

export interface Titles {
  /** By session id. */
  readonly titles: ReadonlyMap<string, string>;
  /** Says whether there was anything new. */
  catchUp(): Promise<boolean>;
}

/** A transcript as it was when opened, which is read a stretch at a time. */
export interface OpenTranscript {
  readonly end: Cursor;
  /** It is one record, which is rewritten whole. */
  readonly isDocument: boolean;
  /** Stays the same for as long as what lies before the cursor is only added to. */
  seam(cursor: Cursor): Promise<string>;
  /** Whether it has changed since then in a way that a seam does not show. */
  isOverwrittenSince(stamp: TranscriptStamp): boolean;
  /** Both go through their stretch from its oldest record on. A record that is still being written is left out. */
  readAfter(start: Cursor, visitor: RecordVisitor): Promise<StretchRead>;
  readBefore(end: Cursor, visitor: RecordVisitor): Promise<StretchRead>;
}

export interface RecordVisitor {
  /** A cheap look at a record's JSON, by which a source may save parsing it. */
  wants(json: Buffer): boolean;
  /** The records that begin at a cursor: nearly always one. */
  take(records: Fields[], at: Cursor): void;
  /** A record there is too large to read. */
  skip?(at: Cursor): void;
}

export interface StretchRead {
  start: Cursor;
  end: Cursor;
  /** Nothing more can be read after it. */
  isLast: boolean;
  bytes: number;
}
