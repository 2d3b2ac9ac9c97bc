import * as z from "zod";
import { ALL_BUT_TASKS, ANYONE, openTo, personWhoMay } from "../access";
import type { ConversationPage } from "../conversation";
import { name, nothing, path, sessionTarget } from "../fields";
import type { Session } from "../session";

export const MAX_QUERY_CHARACTERS = 500;
export const MAX_HITS = 1000;

const offset = z.int().min(0);
const query = z
  .string()
  .trim()
  .min(1, "is empty")
  .max(MAX_QUERY_CHARACTERS, `is longer than ${MAX_QUERY_CHARACTERS} characters`);
const limit = z.int().min(1).max(MAX_HITS).default(50);

const searchPlace = z.enum(["messages", "tools"]);
export type SearchPlace = z.output<typeof searchPlace>;
/** `since` is in milliseconds since 1970. */
const searchFilter = z.object({ agent: name.optional(), since: z.number().optional() });
export type SearchFilter = z.output<typeof searchFilter>;

/** With none of these, the newest entries. */
const pageRange = z.object({
  before: offset.optional(),
  around: offset.optional(),
  after: z.object({ end: offset, seam: z.string() }).optional(),
});
export type PageRange = z.output<typeof pageRange>;

export interface Hit extends Pick<Session, "id" | "agent" | "title" | "cwd" | "updatedAt" | "host"> {
  snippet: string;
  /** Set if it is a task's session. */
  task?: string;
  /** Set if the match is in one of the agent's own subagents. */
  subagent?: string;
  /** Where the match is in the transcript. Absent if only the title matches. */
  offset?: number;
}

/** In transcripts. Both are 0 when the index is complete. */
export interface IndexProgress {
  done: number;
  total: number;
}

export interface FileChange {
  path: string;
  movedFrom?: string;
  /** Null where there is no file. */
  before: string | null;
  after: string | null;
  /** Set if this is one of the file's edits, which could not be joined: counts from 1. */
  part?: number;
}

export interface Changes {
  files: FileChange[];
  /** What is not certain of a file, or not shown. */
  doubts: { path: string; reason: string }[];
  /** Calls whose effects no transcript records: how many, and the first of them. */
  opaqueCalls: { total: number; first: string[] };
  /** What the turns' checkpoints lack. */
  notes?: string[];
}

export const readingRequests = {
  conversation: openTo(ALL_BUT_TASKS)
    .returning<{ session: Session; page: ConversationPage }>()
    .takes(sessionTarget.extend(pageRange.shape)),
  exportConversation: openTo(personWhoMay("export a conversation"))
    .returning()
    .takes(sessionTarget.extend({ to: path })),
  /** The same, to a file of the hub's choosing, which is there for as long as the caller stays connected. */
  exportForReading: openTo(ALL_BUT_TASKS).returning<{ path: string }>().takes(sessionTarget),
  /** `isLatest` unless the conversation has gone on since. */
  lastAnswer: openTo(ALL_BUT_TASKS).returning<{ text: string; isLatest: boolean }>().takes(sessionTarget),
  /** With `task`, only what that task did: a resumed task shares its session. `turn` is a turn's id. */
  changes: openTo(ALL_BUT_TASKS)
    .returning<Changes>()
    .takes(sessionTarget.extend({ task: name.optional(), turn: name.optional() })),
  /** An account of the session for another agent to go on from. */
  brief: openTo(ALL_BUT_TASKS).returning<{ text: string }>().takes(sessionTarget),

  /** Both answer from the index as it is. */
  search: openTo(ALL_BUT_TASKS)
    .returning<Hit[]>()
    .takes(searchFilter.extend({ text: query, limit, in: searchPlace.optional() })),
  sessionsThatChanged: openTo(ALL_BUT_TASKS).returning<Hit[]>().takes(searchFilter.extend({ path, limit })),
  /** Answers once all that is on disk now has been indexed. */
  completeIndex: openTo(ALL_BUT_TASKS).returning().takes(nothing),
  indexProgress: openTo(ANYONE).returning<IndexProgress>().takes(nothing),
};
