// How a file is named in what a model or a user wrote.

const LINE = String.raw`(?::\d+(?:[:-]\d+)?)`;
const LETTER = String.raw`[\p{L}\p{N}\p{M}_@.$+-]`;
/** Web frameworks name routes `(group)`, `[id]` and `[[...rest]]`. A bracket without its partner is the sentence's. */
const NAME = String.raw`(?:${LETTER}|\(${LETTER}{1,50}\)|\[${LETTER}{1,50}\]|\[\[${LETTER}{1,50}\]\]){1,100}`;
const EXTENSION = String.raw`\.[a-z]\w{0,9}`;
const START = String.raw`(?<![\p{L}\p{N}_@./:~$+-])`;
/** A name with an extension, and either a folder or a line: `src/cart.ts`, `cart.ts:7`. */
const PLAIN = `(?:~?/)?(?:${NAME}/){1,30}${NAME}${EXTENSION}${LINE}?|${NAME}${EXTENSION}${LINE}`;
const ENDING = new RegExp(String.raw`(?<=\S)${EXTENSION}(?![\w/]|\.\w)`, "gi");
const WORD_START = /(?<=^|[\s`"'(*[])[^\s`"'*]/g;
const MAX_SPACED_CHARACTERS = 200;
const MAX_SPACES = 5;

/** Only the disk can tell where a name with spaces begins, so those that exist are given. */
export function referencePattern(spacedNames: string[]): RegExp {
  const spaced = spacedNames
    .toSorted((a, b) => b.length - a.length)
    .map((name) => `${name.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")}(?!\\w)${LINE}?`);
  return new RegExp(`${START}(?:${[...spaced, PLAIN].join("|")})`, "giu");
}

/** Every run of words that could be a file's name with a space in it. */
export function spacedCandidatesIn(text: string): string[] {
  return [...text.matchAll(ENDING)].flatMap(({ 0: ending, index }) => {
    const before =
      text
        .slice(Math.max(0, index - MAX_SPACED_CHARACTERS), index)
        .split(/[\n`"]/)
        .at(-1) ?? "";
    const runs = [...before.matchAll(WORD_START)].map((start) => before.slice(start.index) + ending);
    return runs.filter((run) => run.includes(" ")).slice(-MAX_SPACES);
  });
}
