import { type Fields, fieldsOf } from "../platform/json";
import type { Call, Message } from "../protocol/conversation";

/** How to read what was said and done. Reading may begin at any record, so each is read with no memory of the others. */
export interface ConversationFormat {
  /** Raise it when a record comes to be read differently: the agent's transcripts are then indexed again. */
  version: number;
  /** A cheap look at the bytes, to save parsing a line that holds nothing, or only what a tool gave back. */
  glance(line: Buffer): "nothing" | "result" | undefined;
  read(record: Fields): Part[];
}

/** `at` defaults to the record's `timestamp`. */
export type Part = (Message | Call<Edit>) & { id?: string; at?: number };

/** A change to one file, with as much as the agent recorded of it. */
export interface Edit {
  /** Absolute, or from the session's folder. */
  path: string;
  movedTo?: string;
  /** The whole file. Null where there is none; absent where that is not recorded. */
  before?: string | null;
  after?: string | null;
  /** A unified diff. */
  patch?: string;
  replacements?: Replacement[];
}

export interface Replacement {
  from: string;
  to: string;
  everywhere?: boolean;
}

/** Nothing if there is no text. */
export function message(kind: Message["kind"], text: string | undefined, more?: Partial<Part & Message>): Part[] {
  return text?.trim() ? [{ kind, text: text.trim(), ...more }] : [];
}

/** A string, even an empty one. */
export function contentOf(value: unknown): string | undefined {
  return typeof value === "string" ? value : undefined;
}

export function replacement(from: unknown, to: unknown, everywhere?: unknown): Replacement {
  return { from: contentOf(from) ?? "", to: contentOf(to) ?? "", everywhere: everywhere === true };
}

/** A call's arguments, one to a line, less the one that is its subject. */
export function inputText(input: unknown, subject?: string): string | undefined {
  const others = Object.entries(fieldsOf(input)).filter(([, value]) => value !== subject);
  return others.map(([name, value]) => `${name}: ${contentOf(value) ?? JSON.stringify(value)}`).join("\n") || undefined;
}

export const INTERRUPTED = "Interrupted.";
export const COMPACTED = "The conversation was compacted here.";
export const IMAGE = "[image]";
