import { randomUUID } from "node:crypto";
import { join } from "node:path";
import { parse } from "jsonc-parser";
import type { Screen } from "../../keeper/messages";
import { readText } from "../../platform/files";
import { listOf } from "../../platform/json";
import type { ScreenReading, TerminalDriver } from "../agent";
import { readMenu, withoutFrames } from "../menu";

/** Its sign is `*` when all tools are approved, `!` in shell mode and `(r:)` in a search. For a screen reader it is not indented. */
const PROMPT = /^ (?:🎤 +)?(?:[>*]|(!|\(r:\)))(?: |$)|^>(?: {2}|$)/u;
const PLACEHOLDER = /^ {2}(Type your (message|shell command)|Press 'Esc' for NORMAL mode|Press 'i' for INSERT mode)/;
const CONTINUATION = /^( {3}|$)/;
/** The last also stands for a command that has been silent for a while, so only a dialog means that input is needed. */
const BUSY_TITLE = /^[✦⏲✋]/u;
const STATUS_ROWS = 7;
const SUBMIT = "input.submit";

export const terminal: TerminalDriver = {
  open(opening) {
    // With `=`, an id or a path cannot pass for a flag.
    if (opening.kind === "resume") return { args: [`--resume=${opening.id}`], sessionId: opening.id };
    // Gemini chooses a fork's id itself.
    if (opening.kind === "fork") return { args: [`--session-file=${opening.transcript}`] };
    const sessionId = randomUUID();
    return { args: [`--session-id=${sessionId}`], sessionId };
  },
  modelFlags: ["--model", "-m"],
  opensSession: /^(--(resume|session-?id|session-?file)(=|$)|-[dsy]*r)/i,
  resumesOnlyInPlace: true,
  read: (screen) => readPromptBox(screen) ?? readDialog(screen) ?? {},
  showsHistory,
  asPlainPrompt: (text) => (/^[!?]/.test(text) ? ` ${text}` : text),
  submitDelayMs: 400,
  keys: { interrupt: "\x1b", clearDraft: "\x03" },
  reboundSubmitKeys,
};

/** Until Gemini has started up, there are only warnings above the status line and the rule under it. */
function showsHistory({ lines }: Screen): boolean {
  const rule = lines.findIndex((line) => /^─+$/.test(line));
  const above = lines.slice(0, rule - 1).join("\n");
  return rule < 1 || above.replace(/^⚠.*(\n {2}.*)*/gm, "").trim() !== "";
}

/** Earlier prompts look just like the box, which is told from them by holding the cursor. */
function readPromptBox({ lines, cursor, title }: Screen): ScreenReading | undefined {
  const top = lines.findLastIndex((line, row) => row <= cursor.row && !CONTINUATION.test(line));
  const [sign, mode = ""] = PROMPT.exec(lines[top] ?? "") ?? [];
  if (sign === undefined || cursor.column === 0) return undefined;
  const bottom = lines.findIndex((line, row) => row > cursor.row && !CONTINUATION.test(line));
  const typed = lines
    .slice(top, bottom === -1 ? undefined : bottom)
    .join("\n")
    .slice(sign.length);
  const status = lines.slice(Math.max(0, top - STATUS_ROWS), top).join("\n");
  // The user may have turned the title off.
  const isBusy = BUSY_TITLE.test(title) || (!title.startsWith("◇") && /\(esc to cancel, \d/.test(status));
  return {
    state: isBusy ? "working" : "ready",
    // In shell mode a prompt would be run as a command, so even an empty box counts as taken.
    draft: mode + (PLACEHOLDER.test(typed) ? "" : typed.trim()),
    hasBackgroundJob: /\d+ Background process/.test(status),
  };
}

/** A dialog is a frame that takes the place of the prompt box. Its top may have scrolled away. */
function readDialog({ lines, title }: Screen): ScreenReading | undefined {
  const bottom = lines.findLastIndex((line) => /^ ?╰─/.test(line));
  if (bottom === -1 || lines.slice(bottom).some((line) => PROMPT.test(line))) return undefined;
  const top = lines.findLastIndex((line, row) => row < bottom && !/^ ?│/.test(line));
  const inside = lines.slice(top + 1, bottom).map(withoutFrames);
  const menu = readMenu([lines[bottom] ?? "", ...inside], "●");
  const dialog = menu && menu.options.length > 1 ? menu : undefined;
  const asks = dialog || title.startsWith("✋") || /\bEsc to (cancel|close)/.test(inside.join("\n"));
  return asks ? { state: "needs-input", dialog } : undefined;
}

/** The file's entries add keys to a command, or with a minus before its name take them away. */
function reboundSubmitKeys(home: string): string[] | undefined {
  const entries = listOf(parse(readText(join(home, "keybindings.json")) ?? ""));
  const keysOf = (wanted: string) =>
    entries.filter(({ command }) => command === wanted).flatMap(({ key, keys }) => [keys ?? key].flat().map(String));
  const removed = keysOf(`-${SUBMIT}`);
  return removed.some((key) => /^enter$/i.test(key))
    ? keysOf(SUBMIT).filter((key) => !removed.includes(key))
    : undefined;
}
