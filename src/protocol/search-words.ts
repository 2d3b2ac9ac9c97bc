/** Scripts that put no space between words. Each character is a word to the index, and a word is a phrase of them. */
const UNSPACED = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Hangul}\p{sc=Thai}\p{sc=Lao}\p{sc=Khmer}ー]\p{M}*/gu;
const WORD = /[\p{L}\p{N}\p{M}]+/gu;
const HUMP = /(?<=[a-z\d])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])/g;
const HAS_HUMP = /[a-z\d][A-Z]|[A-Z][A-Z][a-z]/;
const NOT_ASCII = /[^\0-\x7f]/;

/** Without accents, and with wide and narrow forms made ordinary. */
function plain(text: string): string {
  return text
    .normalize("NFKD")
    .replace(/[\u0300-\u036f\ufe00-\ufe0f]/g, "")
    .normalize("NFC");
}

/** The text as the index takes it, whose own tokenizer knows only ASCII. */
export function spaced(text: string): string {
  if (!NOT_ASCII.test(text)) return text;
  return (plain(text).replace(UNSPACED, " $& ").match(WORD) ?? [])
    .join(" ")
    .replace(/[^\0-\x7f]+/g, (letters) => letters.toLowerCase());
}

/** The camelCase words of a spaced text, taken apart. */
export function humpsOf(text: string): string {
  if (!HAS_HUMP.test(text)) return "";
  const words = new Set(text.match(WORD)?.filter((word) => HAS_HUMP.test(word)));
  return [...words].join(" ").replace(HUMP, " ");
}

export function wordsOf(text: string): string[] {
  return spaced(text).match(WORD) ?? [];
}

export function partsOf(word: string): string[] {
  return word.split(HUMP);
}

/** In lower case and without accents, each character where it was. */
export function folded(text: string): string {
  const fold = (character: string) => {
    const simple = plain(character).toLowerCase();
    return simple.length === character.length ? simple : character;
  };
  return text.replace(/[^\0-\x7f]/gu, fold).toLowerCase();
}

/** Several machines' hits, each list best first. Their ranks do not compare, so they take turns. */
export function byTurns<Hit>(lists: Hit[][]): Hit[] {
  const ranked = lists.flatMap((list) => list.map((hit, rank) => ({ hit, rank })));
  return ranked.sort((a, b) => a.rank - b.rank).map(({ hit }) => hit);
}
