export interface MarkdownParts {
  /** The lines between the two `---`; none if the text has no front matter. */
  header: string[];
  /** The number of the header's first line in the file, counted from 1. */
  headerLine: number;
  body: string;
  /** The number of the first line after the front matter, which is 1 if there is none. */
  bodyLine: number;
  /** The line of a `---` that nothing closes. All the text is then the body. */
  unclosedAt?: number;
}

/** `closing` matches the line that ends the front matter. */
export function splitFrontMatter(text: string, closing: RegExp): MarkdownParts {
  const lines = text.split(/\r\n?|\n/);
  const first = lines.findIndex((line) => line.trim() !== "");
  const isOpened = lines[first]?.trim() === "---";
  const last = isOpened ? lines.findIndex((line, row) => row > first && closing.test(line)) : -1;
  return {
    header: lines.slice(first + 1, Math.max(last, 0)),
    headerLine: first + 2,
    body: lines
      .slice(last + 1)
      .join("\n")
      .trim(),
    bodyLine: last + 2,
    unclosedAt: isOpened && last === -1 ? first + 1 : undefined,
  };
}
