import type { Exit } from "./messages";

export type RunEnd = Pick<Exit, "code" | "signal" | "error">;

/** One run of an agent that a keeper started. */
export interface Run {
  /** Nothing if it could not be started. */
  readonly pid: number | undefined | Promise<number | undefined>;
  readonly ended: Promise<RunEnd>;
  /** For a run that is no process, and so takes no signal. */
  abort?(): Promise<void>;
}
