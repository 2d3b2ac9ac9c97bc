import type { Comment } from "../../protocol/review/comment";

/** Where a comment's lines are now, counted from 0: the nearest place that has their first, or else where they were. */
export function lineOfQuote(lines: string[], { line, quote }: Pick<Comment, "line" | "quote">): number {
  const [wanted = ""] = quote.split("\n");
  const former = Math.min(line, lines.length) - 1;
  if (wanted.trim() === "") return former;
  const [below, above] = [lines.indexOf(wanted, former), lines.lastIndexOf(wanted, former)];
  const [nearest] = [below, above]
    .filter((found) => found >= 0)
    .sort((a, b) => Math.abs(a - former) - Math.abs(b - former));
  return nearest ?? former;
}
