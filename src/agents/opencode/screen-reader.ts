import type { Screen } from "../../keeper/messages";
import type { ScreenReading } from "../agent";

/** The left edge of the prompt box, and of a dialog. */
const EDGE = "┃";
const BOTTOM = /╹▀*/;
const PLACEHOLDER = /^Ask anything(…|\.\.\.)/;
const BUTTONS = /┃ +(Allow once( +Allow always)? +Reject|Confirm +Cancel)( |$)/;
const QUESTION_HINTS = /┃ .*\benter (submit|confirm|toggle) +esc dismiss/;
const NUMBERED = /^(\d+)\. +(.*)/;

type Dialog = NonNullable<ScreenReading["dialog"]>;

export function readScreen(screen: Screen): ScreenReading {
  const buttons = screen.lines.findLastIndex((line) => BUTTONS.test(line));
  const hints = screen.lines.findLastIndex((line) => QUESTION_HINTS.test(line));
  // A dialog takes the place of the box, so words like a dialog's above a box are the conversation's.
  if (screen.lines.some((line, row) => row > Math.max(buttons, hints) && BOTTOM.test(line)))
    return readPromptBox(screen) ?? {};
  if (buttons > hints) return { state: "needs-input", dialog: readButtons(screen, buttons) };
  if (hints !== -1) return { state: "needs-input", dialog: readQuestion(screen, hints) };
  return readPromptBox(screen) ?? {};
}

/** There the box stands in the middle, under a logo, and a prompt begins a new conversation. */
export function isOnHomeScreen({ lines, cursor }: Screen): boolean {
  return lines.some((line, row) => row >= cursor.row - 1 && PLACEHOLDER.test(line.replace(/^ *┃ +/, "")));
}

/** The rows around this one that have an edge in the same column, and what each holds. A sidebar may stand to their right. */
function panelAround({ lines }: Screen, row: number) {
  const column = lines[row]?.indexOf(EDGE) ?? -1;
  const hasEdge = (other: number) => column !== -1 && lines[other]?.[column] === EDGE;
  let [top, bottom] = [row, row];
  while (hasEdge(top - 1)) top--;
  while (hasEdge(bottom + 1)) bottom++;
  return {
    column,
    top,
    bottom,
    texts: column === -1 ? [] : lines.slice(top, bottom + 1).map((line) => line.slice(column + 1)),
  };
}

/** The box holds the cursor. Its last row names the agent, and what is below tells whether OpenCode works. */
function readPromptBox(screen: Screen): ScreenReading | undefined {
  const { lines, cursor } = screen;
  const { column, bottom, texts } = panelAround(screen, cursor.row);
  const width = BOTTOM.exec(lines[bottom + 1] ?? "")?.[0].length ?? 0;
  const rows = texts.map((text) => text.slice(0, width > 1 ? width - 1 : undefined).trim());
  const mode = rows.pop() ?? "";
  if (cursor.row === bottom || cursor.column <= column || !/ · |^Shell/.test(mode)) return undefined;
  const typed = rows.join("\n").trim();
  const isPlaceholder = PLACEHOLDER.test(typed) && cursor.column <= column + 3;
  return {
    state: / (again to )?interrupt\b/.test(lines.slice(bottom + 1, bottom + 4).join("\n")) ? "working" : "ready",
    // In shell mode a prompt would be run as a command, so even an empty box counts as taken.
    draft: mode.startsWith("Shell") ? `!${typed}` : isPlaceholder ? "" : typed,
  };
}

function backgroundAt({ backgrounds }: Screen, row: number, column: number): number | undefined {
  return backgrounds?.[row]?.findLast(([start]) => start <= column)?.[1];
}

/** The panel's rows without the sidebar, which begins where the panel's colour has ended. */
function textsOfDialog(screen: Screen, row: number) {
  const panel = panelAround(screen, row);
  const end = screen.backgrounds?.[panel.top]?.find(([start]) => start > panel.column + 2)?.[0];
  return { ...panel, texts: panel.texts.map((text) => text.slice(0, end && end - panel.column - 1).trim()) };
}

/** Only its colour tells the option that Enter would pick. */
function readButtons(screen: Screen, row: number): Dialog | undefined {
  const line = screen.lines[row] ?? "";
  const options = BUTTONS.exec(line)?.[1]?.split(/ {2,}/) ?? [];
  const { column, top, texts } = textsOfDialog(screen, row);
  const colours = options.map((option) => backgroundAt(screen, row, line.indexOf(option)));
  const isAlone = (colour: number | undefined) => colours.indexOf(colour) === colours.lastIndexOf(colour);
  const selected = colours.findIndex((colour) => isAlone(colour) && colour !== backgroundAt(screen, row, column + 1));
  const question = texts
    .slice(0, row - top)
    .filter(Boolean)
    .join("\n")
    .replace(/^△ /, "");
  return selected === -1 ? undefined : { question, options, selected, isRow: true };
}

function readQuestion(screen: Screen, row: number): Dialog | undefined {
  const { column, top, texts } = textsOfDialog(screen, row);
  const numbered = texts.flatMap((text, index) => (NUMBERED.test(text) ? index : []));
  // The question may hold a list of its own.
  const rows = numbered.slice(numbered.findLastIndex((index) => texts[index]?.startsWith("1. ")));
  const selected = rows.findIndex(
    (index) => backgroundAt(screen, top + index, column + 3) !== backgroundAt(screen, top + index, column + 1),
  );
  const options = rows.map((index) => NUMBERED.exec(texts[index] ?? "")?.[2] ?? "");
  return selected === -1
    ? undefined
    : { question: texts.slice(0, rows[0]).filter(Boolean).join("\n"), options, selected };
}
