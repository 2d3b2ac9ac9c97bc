import { randomUUID } from "node:crypto";
import type { Screen } from "../../keeper/messages";
import type { ScreenReading, TerminalDriver } from "../agent";
import { ESCAPE_TWICE, hidingShellMark } from "../keystrokes";
import { readMenu, withoutFrames } from "../menu";
import { forkSession } from "./forking";

const RULE = /^─{8,}/;
/** Its sign is `!` in shell mode. */
const PROMPT = /^(?:❯|(!))(?: |$)/;
/** Where the terminal has true colour, as in VS Code, the box is filled, with an edge at its left and no sign. */
const FILLED_BOX = { top: /^╻▄{8,}/, bottom: /^╹▀{8,}/, edge: /^┃ ?/gm };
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

/** The box holds the cursor. What is below it tells whether Copilot works. */
function readPromptBox(screen: Screen): ScreenReading | undefined {
  const box = filledBoxOn(screen) ?? ruledBoxOn(screen);
  if (!box) return undefined;
  if (/^ *\S Loading\b/m.test(box.footer)) return {};
  const isWorking = /\besc (esc|again|interrupt|to (cancel|stop))\b/.test(box.footer);
  return { state: isWorking ? "working" : "ready", draft: box.draft };
}

function ruledBoxOn(screen: Screen) {
  const box = aroundCursor(screen, RULE, RULE);
  const [sign, mode = ""] = PROMPT.exec(box?.firstLine ?? "") ?? [];
  if (!box || sign === undefined) return undefined;
  // In shell mode a prompt would be run as a command, so even an empty box counts as taken.
  return { footer: box.footer, draft: mode + box.typed.slice(sign.length).trim() };
}

/** In shell mode an empty one says so in words that are not faint, and so counts as taken too. */
function filledBoxOn(screen: Screen) {
  const box = aroundCursor(screen, FILLED_BOX.top, FILLED_BOX.bottom);
  return box && { footer: box.footer, draft: box.typed.replace(FILLED_BOX.edge, "").trim() };
}

function aroundCursor({ lines, strongLines, cursor }: Screen, above: RegExp, below: RegExp) {
  const top = lines.findLastIndex((line, row) => row < cursor.row && above.test(line));
  const bottom = lines.findIndex((line, row) => row > cursor.row && below.test(line));
  if (top === -1 || bottom === -1) return undefined;
  const [typed, footer] = [strongLines.slice(top + 1, bottom).join("\n"), lines.slice(bottom + 1).join("\n")];
  return { firstLine: lines[top + 1], typed, footer };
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
