import { folded, partsOf, wordsOf } from "../../../protocol/search-words";

/** Where a text has the words of a search, in any spelling that the search finds: `loadOrder`, `load_order`, `café`. */
export function searchMatchesIn(text: string, query: string): { index: number; length: number }[] {
  const spellings = query.split(/\s+/).flatMap((piece) => {
    const parts = wordsOf(piece).flatMap(partsOf).map(folded);
    const literal = folded(piece).replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
    return [literal, parts.join(String.raw`[^\p{L}\p{N}]{0,8}`)].filter(Boolean);
  });
  if (spellings.length === 0) return [];
  const matches = folded(text).matchAll(new RegExp(spellings.join("|"), "gu"));
  return [...matches].map(({ 0: { length }, index }) => ({ index, length }));
}
