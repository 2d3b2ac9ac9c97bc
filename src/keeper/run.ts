import type { Exit } from "./messages";

export type RunEnd = Pick<Exit, "code" | "signal" | "error">;

/** One process that a keeper started. */
export interface Run {
  /** Nothing if it could not be started. */
  readonly pid: number | undefined;
  readonly ended: Promise<RunEnd>;
}
