import { randomUUID } from "node:crypto";
import type { Screen } from "../../keeper/messages";
import type { ScreenReading, TerminalDriver } from "../agent";
import { readMenu } from "../menu";

const BORDER = /^─{3,}.*─$/;
const DIALOG_HINT = /\b(esc to (cancel|exit|go back|close|reject)|enter to (confirm|select|continue))/i;
const FOOTER_ROWS = 4;

export const terminal: TerminalDriver = {
  open(opening) {
    // With `=`, an id taken from a file's name cannot pass for a flag.
    if (opening.kind === "resume") return { args: [`--resume=${opening.id}`], sessionId: opening.id };
    const sessionId = randomUUID();
    const origin = opening.kind === "fork" ? [`--resume=${opening.id}`, "--fork-session"] : [];
    return { args: [...origin, "--session-id", sessionId], sessionId };
  },
  read: (screen) => readPromptBox(screen) ?? readDialog(screen) ?? {},
  asPlainPrompt: (text) => (text.startsWith("!") ? ` ${text}` : text),
  submitDelayMs: 100,
  keys: { interrupt: "\x1b", clearDraft: "\x03" },
};

/** The box lies between two borders and holds the cursor; a dialog takes its place. */
function readPromptBox({ lines, strongLines, cursor }: Screen): ScreenReading | undefined {
  const top = lines.findLastIndex((line, row) => BORDER.test(line) && /^[❯!](\s|$)/.test(lines[row + 1] ?? ""));
  const bottom = lines.findIndex((line, row) => row > top && BORDER.test(line));
  if (top === -1 || bottom === -1) return undefined;
  const footer = lines.slice(bottom + 1).join("\n");
  const hasFocus = cursor.row > top && cursor.row < bottom;
  if (!hasFocus && DIALOG_HINT.test(footer)) return undefined;
  const typed = strongLines.slice(top + 1, bottom).join("\n");
  return { state: /esc to interrupt/i.test(footer) ? "working" : "ready", draft: typed.replace(/^❯/, "").trim() };
}

function readDialog({ lines }: Screen): ScreenReading | undefined {
  const drawn = lines.filter((line) => line !== "");
  // Earlier prompts also stand behind the marker, but at the very start of their line.
  const dialog = readMenu(
    lines.map((line) => (line.startsWith("❯") && !/^❯ \d+\. /.test(line) ? "" : line)),
    "❯",
  );
  const hasHint = DIALOG_HINT.test(drawn.slice(-FOOTER_ROWS).join("\n"));
  return hasHint || (dialog && dialog.options.length > 1) ? { state: "needs-input", dialog } : undefined;
}
