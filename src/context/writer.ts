import type { Agent } from "../agents/agent";
import type { LiveState } from "../protocol/session";
import type { Asker } from "../sessions/questions/queue";

/** The session or task behind a hook. */
export interface Writer {
  agent: Agent;
  /** The session's key. */
  session: string;
  /** The folder that it began in. */
  folder: string;
  root: string;
}

/** What the hub knows of a session, by its key. */
export interface SessionDirectory {
  /** The agent and the session's title, for people and models to read. */
  nameOf(session: string): string;
  /** The row that a question of this session stands on. */
  askerOf(session: string): Asker;
  /** Nothing unless it is live. */
  stateOf(session: string): LiveState | undefined;
  /** When its process began, which may be before this hub did. */
  startOf(session: string): number | undefined;
}

/** A session's hook may arrive this long before the hub has found out that it is live, or at work. */
export const DIRECTORY_LAG_MS = 5000;
