import { contentOf, type Fields, fieldsOf } from "../platform/json";
import type { Call, Message } from "../protocol/conversation";
import type { Edit } from "./edits";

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

/** Nothing if there is no text. */
export function message(kind: Message["kind"], text: string | undefined, more?: Partial<Part & Message>): Part[] {
  return text?.trim() ? [{ kind, text: text.trim(), ...more }] : [];
}

/** A call's arguments, one to a line, less the one that is its subject. */
export function inputText(input: unknown, subject?: string): string | undefined {
  const others = Object.entries(fieldsOf(input)).filter(([, value]) => value !== subject);
  return others.map(([name, value]) => `${name}: ${contentOf(value) ?? JSON.stringify(value)}`).join("\n") || undefined;
}

export const INTERRUPTED = "Interrupted.";
export const COMPACTED = "The conversation was compacted here.";
export const IMAGE = "[image]";
