import { contentOf, stringOf } from "../platform/json";
import type { Write } from "./context-hooks";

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
  /** The diff lacks the indentation that all its lines share. */
  isUnindented?: boolean;
  replacements?: Replacement[];
}

export interface Replacement {
  from: string;
  to: string;
  everywhere?: boolean;
}

export function replacement(from: unknown, to: unknown, everywhere?: unknown): Replacement {
  return { from: contentOf(from) ?? "", to: contentOf(to) ?? "", everywhere: everywhere === true };
}

/** A replacement as a tool call has it, unchecked. */
interface AskedReplacement {
  before: unknown;
  after: unknown;
  everywhere?: unknown;
}

/** A write that gives the whole of the file. */
export function wholeWrite(path: string, content: unknown): Write {
  return { path, request: stringOf(content) ?? "", apply: () => stringOf(content) ?? "" };
}

/** A write that replaces pieces of text, one after another. `input` is the tool's own. */
export function replacingWrite(path: string, replacements: AskedReplacement[], input: unknown): Write {
  const apply = (current: string) =>
    replacements.length > 0 ? replacements.reduce<string | undefined>(replaced, current) : undefined;
  return { path, request: JSON.stringify(input, null, 2) ?? "", apply };
}

/** Nothing where the agent would have to guess at the place. Models write LF whatever the file has. */
function replaced(text: string | undefined, { before, after, everywhere }: AskedReplacement): string | undefined {
  if (text === undefined || typeof before !== "string" || typeof after !== "string") return undefined;
  if (before === "") return text === "" ? after : undefined;
  const ended = (piece: string) => (text.includes("\r\n") ? piece.replace(/\r?\n/g, "\r\n") : piece);
  const around = text.split(ended(before));
  return around.length === 2 || (everywhere === true && around.length > 2) ? around.join(ended(after)) : undefined;
}
