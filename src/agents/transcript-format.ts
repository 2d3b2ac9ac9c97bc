import type { Environment } from "../platform/environment";
import type { Fields } from "../platform/json";
import type { LiveState, TurnFailure } from "../protocol/session";
import type { PlanLimit, Rates, Tokens } from "../protocol/usage";

/**
 * How to read transcripts that are files. Records are folded into a `Digest`, which is saved as JSON beside the offset
 * reached, so it must stay small. A quick first pass folds only the two ends of a file.
 */
export interface TranscriptFormat<Digest = unknown> {
  /** Raise it when the digest changes in shape or meaning: saved ones are then dropped. */
  version: number;
  /** The folders that hold the transcripts of a home. */
  roots(home: string, env: Environment): string[];
  /** Both take the names along the way from a root. */
  mayHoldTranscripts(folder: string[]): boolean;
  isTranscript(file: string[]): boolean;
  /** A transcript that is one JSON object, rewritten whole, and not a record on each line. */
  isDocument?(path: string): boolean;
  begin(): Digest;
  /** A cheap look at the bytes, to save parsing a line that cannot change the digest. */
  mayMatter?(line: Buffer, digest: Digest): boolean;
  /** How most records begin. A line that has this further on is read whatever its start, since it may be torn. */
  recordStart?: string;
  /** `count` is told of each response of the model. It may be told of one again. */
  fold(digest: Digest, record: Fields, count?: (response: ModelResponse) => void): void;
  /** Told of a line that could not be read. */
  foldDamage?(digest: Digest, path: string): void;
  /** Nothing if the file holds no session. May read small files that lie beside it. */
  summarize(digest: Digest, path: string): TranscriptSummary | undefined;
  /** For an agent whose subagents write into their parent's file: the id of the one that wrote this record, if one did. */
  subagentOf?(record: Fields): string | undefined;
  /** A JSONL file of a home in which the agent keeps titles apart from transcripts; later records win. */
  titleLog?: { path(home: string): string; read(record: Fields): { id: string; title: string } | undefined };
}

export interface ModelResponse extends Tokens {
  /** The same in every copy of the response, and for no other of the agent's. */
  id: string;
  at: number;
  model?: string;
  provider?: string;
  /** The part of `cacheWrite` that is kept for an hour. */
  cacheWriteHour?: number;
  /** Only if the agent says so. */
  costUsd?: number;
}

export interface TranscriptSummary {
  id: string;
  /** Set on one of the agent's own subagents. */
  parentId?: string;
  /** The subagents that have no transcript but this one. Each is read as `nestedReference` names it. */
  nested?: TranscriptSummary[];
  /** The folder that the session began in, unless the agent has moved it. */
  cwd?: string;
  title?: string;
  branch?: string;
  model?: string;
  /** The index adds these up from the session's own responses, unless the agent states the whole cost. */
  tokens?: number;
  costUsd?: number;
  /** The prices that the agent itself goes by, for each model. */
  rates?: Record<string, Rates>;
  limits?: PlanLimit[];
  /** It is not in the form or under the name that the agent writes, so it stands for its session only if nothing else does. */
  isCopy?: boolean;
  /** Set if the agent has archived it, and so will not open it: a sentence that says what to do. */
  howToUnarchive?: string;
  /** The time of the last thing said, since merely opening a session may touch its file. */
  updatedAt?: number;
  /** Where the last turn stood when the file was last written. */
  turn?: Turn;
  /** The error that it ends on, for an agent whose transcript tells of no turns. */
  failure?: TurnFailure;
  /** Nothing has been said in it: it is listed only while it is live. */
  isEmpty?: boolean;
  /** The transcript that it was copied from, and when, if the agent does not let Handbell choose a fork's id. */
  fork?: { of: string; at: number };
  /** It was opened again and nothing has been said since, by an agent that can switch to it without a hook. */
  isReopened?: boolean;
  /** The session in which the conversation goes on, and which is listed in its place. */
  continuedIn?: string;
}

/** The fields of a summary that a digest holds just as they are. */
export type Folded<Field extends keyof TranscriptSummary> = Partial<Pick<TranscriptSummary, Field>>;

export interface Turn {
  state: LiveState;
  at: number;
  /** With `ready`: the turn ran to an answer or an error, and was not cut short by the user. */
  finished?: boolean;
  /** With `finished`: it was an error. */
  failure?: TurnFailure;
  detail?: string;
  /** A model reviews its requests for approval, so those are no questions for the user. */
  isAutoReviewed?: boolean;
  /** What it has asked the user while it works on. */
  openQuestion?: string;
}
