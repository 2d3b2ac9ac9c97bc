import { oneLine } from "../../platform/text";

export const MAX_COMMENT_CHARACTERS = 10_000;
export const MAX_QUOTE_CHARACTERS = 2000;

/** The work that comments and reviews are about. That of a task or session in a worktree is the worktree's. */
export interface Subject {
  kind: "worktree" | "task" | "session";
  id: string;
  agent?: string;
}

/** A remark on some lines, which has not been sent to the agent yet. */
export interface Comment {
  id: string;
  subject: Subject;
  /** Absolute. */
  path: string;
  /** Whether the lines are those before the change or after it. */
  side: "before" | "after";
  /** From 1. */
  line: number;
  endLine: number;
  /** Those lines as they were then. */
  quote: string;
  text: string;
  /** The agent that found it, if the user did not write it. */
  reviewer?: string;
  /** It is a reviewer's, and the user has neither kept nor dropped it. */
  isUndecided?: boolean;
  createdAt: string;
}

/** All that waits to be sent about one subject. */
export interface CommentBatch {
  subject: Subject;
  title: string;
  /** The folder that its agent works in. */
  folder: string;
  comments: Comment[];
}

/** How a prompt has reached the agent of a subject. */
export interface Prompting {
  /** The task that goes on with it. */
  task?: string;
  session?: { agent: string; id: string };
  /** For the user. */
  message: string;
}

export const keyOfSubject = ({ kind, id }: Subject) => `${kind} ${id}`;

/** As in `src/cart.ts:7-9`. */
export function placeOf({ line, endLine, side }: Comment, shownPath: string): string {
  const lines = endLine > line ? `${line}-${endLine}` : line;
  return `${oneLine(shownPath, 4096)}:${lines}${side === "before" ? " (before the change)" : ""}`;
}
