export const ACTIONS = ["read", "edit", "create"] as const;
export const MOMENTS = ["before", "after"] as const;
export type Action = (typeof ACTIONS)[number];
export type Moment = (typeof MOMENTS)[number];

/** The first line of a hold's reason, for whoever watches the agent. */
export const HOLD_NOTICE =
  "This is not an error: Handbell paused this write to show the project's rules first. Nothing was changed.";

/** One rule or decision that applies to a file. */
export interface ContextEntry {
  content: string;
  /** The absolute path of the rule file. */
  source: string;
  /** Counted from 1. */
  line: number;
  kind: "rule" | "decision";
}

/** A mistake in a file that people write by hand. */
export interface Problem {
  severity: "error" | "warning";
  source: string;
  line: number;
  message: string;
}

/** A write that was held so that the agent could read the file's context first. */
export interface HeldWrite {
  path: string;
  agent: string;
  sessionId: string;
  /** Who is writing, for the user to read. */
  writer: string;
  context: ContextEntry[];
}
