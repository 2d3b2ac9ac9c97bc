import { oneLine } from "../../platform/text";
import { folded, partsOf, wordsOf } from "../../protocol/search-words";
import type { Passage } from "./passages";

const CHARACTERS_BEFORE = 40;
const CHARACTERS = 160;

/** The words around the match, from the message that fits the query best, and where that message is. */
export function snippetOf({ text, starts }: Passage, query: string): { snippet: string; offset?: number } {
  const haystack = folded(text);
  const words = wordsOf(query);
  const needles = [...new Set([query, ...query.split(/\s+/), ...words, ...words.flatMap(partsOf)].map(folded))];
  const messages = (starts.length > 0 ? starts : [[0, undefined] as const]).map(([start, offset], index) => {
    const end = starts[index + 1]?.[0] ?? text.length;
    const places = needles.map((needle) => placeOf(needle, haystack.slice(start, end)));
    const weight = places.reduce((sum, place, at) => sum + (place?.weight ?? 0) * (needles[at]?.length ?? 0), 0);
    return { start, end, offset, weight, at: start + (places.find(Boolean)?.index ?? 0) };
  });
  const { start, end, offset, at } = messages.reduce((best, next) => (next.weight > best.weight ? next : best));

  const lead = text.slice(Math.max(start, at - CHARACTERS_BEFORE), at);
  const shown = at - start > CHARACTERS_BEFORE ? `…${lead.replace(/^\S*\s+/, "")}` : lead;
  return { snippet: oneLine((shown + text.slice(at, end)).toWellFormed(), CHARACTERS), offset };
}

/** A match at the start of a word counts for more than one inside a word. */
function placeOf(needle: string, text: string): { index: number; weight: number } | undefined {
  const first = text.indexOf(needle);
  for (let index = first; index !== -1; index = text.indexOf(needle, index + 1))
    if (!/[a-z\d]/.test(text[index - 1] ?? "")) return { index, weight: 2 };
  return first === -1 ? undefined : { index: first, weight: 1 };
}
