// In screen-reader mode Claude draws no borders, and always leaves the cursor on what it waits for.
import type { Screen } from "../../keeper/messages";
import type { ScreenReading } from "../agent";

/** A command that the conversation quotes has one space after its dollar sign. */
const PROMPT = /^\$(\s{2}|$)/;
const CHOICE = /^(Select with numbers|Enter (selection|y\/n|a number))/;
const OPTION = /^(\d+|[yn])\. (.*)/;
const QUESTION_START = /^(Permission Required|you|claude|tool):/;
const MAX_QUESTION_LINES = 12;

export function readScreenReaderMode({ lines, cursor }: Screen): ScreenReading | undefined {
  if (CHOICE.test(lines[cursor.row] ?? ""))
    return { state: "needs-input", dialog: dialogIn(lines.slice(0, cursor.row)) };
  const top = lines.findLastIndex((line, row) => row <= cursor.row && PROMPT.test(line));
  if (top === -1 || lines.slice(cursor.row + 1).join("") !== "") return undefined;
  const status = lines.slice(Math.max(0, top - 3), top).join("\n");
  return {
    state: /esc to interrupt/i.test(status) ? "working" : "ready",
    draft: lines.slice(top).join("\n").slice(1).trim(),
  };
}

function dialogIn(lines: string[]): ScreenReading["dialog"] {
  const first = lines.findLastIndex((line) => /^[1y]\. /.test(line));
  if (first === -1) return undefined;
  const options = lines
    .slice(first)
    .map((line) => OPTION.exec(line))
    .filter((match) => match !== null);
  const start = lines.findLastIndex((line, row) => row < first && QUESTION_START.test(line));
  return {
    question: lines
      .slice(Math.max(0, start, first - MAX_QUESTION_LINES), first)
      .join("\n")
      .trim(),
    options: options.map(([, , label = ""]) => label),
    keys: options.map(([, key = ""]) => key),
    selected: 0,
  };
}
