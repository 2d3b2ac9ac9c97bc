import { relative } from "node:path";
import type { ContextEntry } from "../protocol/context";

/** Agents cut a tool's result not far above this. */
export const MAX_BRIEFING_CHARACTERS = 30_000;
/** Kept free for the words around the rules, and for naming those that do not fit. */
const RESERVE_CHARACTERS = 2500;
const MAX_NAMING_CHARACTERS = 1800;

/** A rule, and the file that it is given for. */
export interface Item {
  entry: ContextEntry;
  path?: string;
}

/** Rules as a model reads them, each text once. Those that do not fit are `left`: the model is told where to read them. */
export function brief(items: Item[], root: string, limit: number): { text: string; shown: Item[]; left: Item[] } {
  const placeOf = ({ source, line }: ContextEntry) => `${relative(root, source)}:${line}`;
  const [shown, left, parts]: [Item[], Item[], string[]] = [[], [], []];
  const textsMet = new Set<string>();
  let room = limit - RESERVE_CHARACTERS;
  for (const item of items) {
    const { entry, path } = item;
    if (textsMet.has(entry.content)) continue;
    textsMet.add(entry.content);
    const isSameFile = shown.length > 0 && shown.at(-1)?.path === path;
    const heading = isSameFile ? "" : `For ${path ? relative(root, path) : "every file"}:\n\n`;
    const part = `${heading}[${entry.kind}, ${placeOf(entry)}]\n${entry.content.trim()}`;
    if (part.length > room) left.push(item);
    else {
      room -= part.length + 2;
      shown.push(item);
      parts.push(part);
    }
  }
  const sources = [...new Set(left.map(({ entry }) => entry.source))].join(", ").slice(0, MAX_NAMING_CHARACTERS);
  if (sources) parts.push(`More rules apply than fit here. Read them in: ${sources}`);
  return { text: parts.join("\n\n"), shown, left };
}
