import type { Tool } from "./policy";

export interface Message {
  /** A note is neither party's words: an error, an interruption, a compaction. */
  kind: "prompt" | "answer" | "note";
  text: string;
  isError?: boolean;
}

/** A tool call. It may be told in parts that share an id, such as the request and its result; see `merged`. */
export interface Call<Change> {
  kind: "call";
  /** Absent until the part that names it has been read. */
  name?: string;
  tool?: Tool;
  /** The command, path or query. */
  subject?: string;
  input?: string;
  output?: string;
  /** Absent while it runs, or if its end was not recorded. */
  status?: "done" | "failed";
  /** Set if it is `failed` only because Handbell stopped it. */
  stopped?: "paused" | "rejected" | "not reviewed";
  /** What it asked to change. That happened only if it is `done`. */
  edits?: Change[];
  /** It only wraps calls that have entries of their own, so it is of no interest once it is `done`. */
  isWrapper?: boolean;
}

export interface Place {
  id: string;
  /** Where its record starts in the transcript. */
  offset: number;
  at?: number;
}

/** An edit, ready to be shown. */
export interface Diff {
  path: string;
  movedTo?: string;
  /** The hunks of a unified diff. */
  hunks: string;
}

/** One thing said or done in a conversation, whatever the agent. */
export type Entry<Change = Diff> = Place & (Message | Call<Change>);

/** A run of a transcript's entries, oldest first. */
export interface Stretch<Change = Diff> {
  entries: Entry<Change>[];
  start: number;
  end: number;
}

export interface ConversationPage extends Stretch {
  hasLater: boolean;
  /** Goes with `end` when asking for what follows. */
  seam: string;
  /** The transcript is no longer the one that was being read, and these are its newest entries. */
  isFresh?: boolean;
}

/** What is known of an entry once a later part of it has been read. */
export function merged<Change>(earlier: Entry<Change>, later: Entry<Change>): Entry<Change> {
  const told = Object.entries(later).filter(([, value]) => value !== undefined);
  const failure = earlier.kind === "call" && earlier.status === "failed" && { status: earlier.status };
  return { ...earlier, ...Object.fromEntries(told), ...failure, offset: earlier.offset, at: earlier.at ?? later.at };
}

export function isShown<Change>(entry: Entry<Change>): boolean {
  return entry.kind !== "call" || (entry.name !== undefined && !(entry.isWrapper && entry.status === "done"));
}
