import { stringOf } from "../platform/json";
import type { Write } from "./context-hooks";

export interface Replacement {
  before: unknown;
  after: unknown;
  everywhere?: unknown;
}

/** A write that gives the whole of the file. */
export function wholeWrite(path: string, content: unknown): Write {
  return { path, request: stringOf(content) ?? "", apply: () => stringOf(content) ?? "" };
}

/** A write that replaces pieces of text, one after another. `input` is the tool's own. */
export function replacingWrite(path: string, replacements: Replacement[], input: unknown): Write {
  const apply = (current: string) =>
    replacements.length > 0 ? replacements.reduce<string | undefined>(replaced, current) : undefined;
  return { path, request: JSON.stringify(input, null, 2) ?? "", apply };
}

/** Nothing where the agent would have to guess at the place. Models write LF whatever the file has. */
function replaced(text: string | undefined, { before, after, everywhere }: Replacement): string | undefined {
  if (text === undefined || typeof before !== "string" || typeof after !== "string") return undefined;
  if (before === "") return text === "" ? after : undefined;
  const ended = (piece: string) => (text.includes("\r\n") ? piece.replace(/\r?\n/g, "\r\n") : piece);
  const around = text.split(ended(before));
  return around.length === 2 || (everywhere === true && around.length > 2) ? around.join(ended(after)) : undefined;
}
