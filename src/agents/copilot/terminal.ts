import { randomUUID } from "node:crypto";
import type { Screen } from "../../keeper/messages";
import type { ScreenReading, TerminalDriver } from "../agent";
import { ESCAPE_TWICE, hidingShellMark } from "../keystrokes";
import { readMenu, withoutFrames } from "../menu";
import { forkSession } from "./forking";

const RULE = /^─{8,}/;
/** Its sign is `!` in shell mode. */
const PROMPT = /^(?:❯|(!))(?: |$)/;
const SCROLL_BAR = /\s*┃$/;
const KEY_HINTS = /\b(enter|esc) (to )?(select|accept|confirm|cancel)/i;

export const terminal: TerminalDriver = {
  async open(opening, site, cwd) {
    if (opening.kind === "new") {
      const sessionId = randomUUID();
      return { args: [`--session-id=${sessionId}`], sessionId };
    }
    const sessionId = opening.kind === "fork" ? await forkSession(site, opening.id, cwd) : opening.id;
    return { args: resumeArguments(sessionId, cwd), sessionId };
  },
  modelFlags: ["--model"],
  opensSession: /^(--(resume|continue|session-id|connect)(=|$)|-r)/,
  read(screen) {
    const lines = screen.lines.map((line) => line.replace(SCROLL_BAR, ""));
    return readPromptBox({ ...screen, lines }) ?? readDialog(lines) ?? {};
  },
  asPlainPrompt: hidingShellMark,
  submitDelayMs: 200,
  keys: { interrupt: ESCAPE_TWICE, clearDraft: "\x03" },
  // It has no setting for its keys.
  reboundSubmitKeys: () => undefined,
};

/** Without `-C` it would go back to the folder that the session had last. With `=`, an id cannot pass for a flag. */
export function resumeArguments(sessionId: string, cwd: string): string[] {
  return [`--resume=${sessionId}`, "-C", cwd];
}

/** The box lies between two rules and holds the cursor. What is below it tells whether Copilot works. */
function readPromptBox({ lines, strongLines, cursor }: Screen): ScreenReading | undefined {
  const top = lines.findLastIndex((line, row) => row < cursor.row && RULE.test(line));
  const bottom = lines.findIndex((line, row) => row > cursor.row && RULE.test(line));
  const [sign, mode = ""] = PROMPT.exec(lines[top + 1] ?? "") ?? [];
  const footer = lines.slice(bottom + 1).join("\n");
  if (top === -1 || bottom === -1 || sign === undefined) return undefined;
  if (/^ *\S Loading\b/m.test(footer)) return {};
  const typed = strongLines.slice(top + 1, bottom).join("\n");
  return {
    state: /\besc (esc|again|interrupt|to (cancel|stop))\b/.test(footer) ? "working" : "ready",
    // In shell mode a prompt would be run as a command, so even an empty box counts as taken.
    draft: mode + typed.slice(sign.length).trim(),
  };
}

/** A permission is asked in a frame, and the model's own question between rules. Both end in a line about keys. */
function readDialog(lines: string[]): ScreenReading | undefined {
  const hints = lines.findLastIndex((line) => KEY_HINTS.test(line));
  if (hints === -1) return undefined;
  const isFramed = lines[hints]?.startsWith("│");
  const top = lines.findLastIndex((line, row) => row < hints && (isFramed ? !line.startsWith("│") : RULE.test(line)));
  const inside = lines.slice(top + 1, hints).map((line) => (isFramed ? withoutFrames(line) : line));
  const menu = readMenu(inside, "❯");
  if (!menu || menu.options.length < 2) return { state: "needs-input" };
  const escapeOption = menu.options.findIndex((option) => option.endsWith("(Esc to stop)"));
  return { state: "needs-input", dialog: escapeOption === -1 ? menu : { ...menu, escapeOption } };
}
