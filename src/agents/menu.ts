import type { ScreenReading } from "./agent";

type Menu = NonNullable<ScreenReading["dialog"]>;

const MAX_QUESTION_LINES = 12;
const SCROLL_ARROW = /^\s*[↑↓]\s*($|\d+\. )/;
const RULE = /^\s*[─━▔╌╭╮╰╯]{8,}/;

/** The last list of options among `lines`, numbered or not, whose current option stands behind `marker`. */
export function readMenu(lines: string[], marker: string): Menu | undefined {
  const current = lines.findLastIndex((line) => line.trimStart().startsWith(`${marker} `));
  const markedLine = lines[current];
  if (markedLine === undefined) return undefined;
  const rows = lines.with(current, markedLine.replace(marker, " ".repeat(marker.length)));
  const optionRows = /^\s*\d+\. /.test(rows[current] ?? "") ? numberedRows(rows, current) : alignedRows(rows, current);
  const hasMore = rows.slice(Math.max(0, (optionRows[0] ?? current) - 1)).some((row) => SCROLL_ARROW.test(row));
  return {
    ...(hasMore && { hasMore }),
    question: questionAbove(rows, optionRows[0] ?? current),
    options: optionRows.map((row) => labelAt(rows, row)),
    selected: optionRows.indexOf(current),
  };
}

/** A row of a dialog that is drawn in a frame, and may hold further ones. */
export function withoutFrames(line: string): string {
  return /^[ │]*[╭╰]─/.test(line)
    ? ""
    : line.replace(/^[ │]+/, (edge) => " ".repeat(edge.length)).replace(/[ │]+$/, "");
}

function numberedRows(rows: string[], current: number): number[] {
  const numberAt = (row: number) => Number(/^[\s↑↓]*(\d+)\. /.exec(rows[row] ?? "")?.[1]);
  const found = [current];
  for (let row = current - 1, wanted = numberAt(current) - 1; row >= 0 && wanted > 0; row--) {
    if (numberAt(row) === wanted) wanted = numberAt(current) - found.unshift(row);
  }
  for (let row = current + 1; row < rows.length; row++) {
    if (numberAt(row) === numberAt(found.at(-1) ?? current) + 1) found.push(row);
  }
  return found;
}

function alignedRows(rows: string[], current: number): number[] {
  const isAligned = (row: number) => indentOf(rows[row]) === indentOf(rows[current]);
  let [first, last] = [current, current];
  while (isAligned(first - 1)) first--;
  while (isAligned(last + 1)) last++;
  return Array.from({ length: last - first + 1 }, (_, offset) => first + offset);
}

function indentOf(row: string | undefined): number {
  return row?.search(/\S/) ?? -1;
}

/** A label that fills its row goes on in the next; a short one is followed by its description. */
function labelAt(rows: string[], row: number): string {
  const [line = "", next = ""] = rows.slice(row, row + 2);
  const label = line.replace(/^[\s↑↓]*(\d+\. +)?/, "");
  const width = Math.max(...rows.map(({ length }) => length));
  const nextWord = next.trim().split(" ")[0] ?? "";
  const wraps =
    indentOf(next) === line.length - label.length && /\d\. /.test(line) && line.length + nextWord.length >= width - 2;
  return (wraps ? `${label} ${next.trim()}` : label).replace(/\s{2,}/g, " · ");
}

/** The dialog's text, from its top border down to its first option. */
function questionAbove(rows: string[], firstOption: number): string {
  const above = rows.slice(0, firstOption);
  const border = above.findLastIndex((line) => RULE.test(line) && !line.includes("╌"));
  const text = above.slice(border + 1).filter((line) => line.trim() !== "" && !RULE.test(line));
  return text
    .slice(-MAX_QUESTION_LINES)
    .map((line) => line.trim())
    .join("\n");
}
