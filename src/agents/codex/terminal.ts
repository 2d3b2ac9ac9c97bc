import type { Screen } from "../../keeper/messages";
import { HandbellError } from "../../platform/errors";
import { fieldsOf } from "../../platform/json";
import { oneLine } from "../../platform/text";
import type { ScreenReading, TerminalDriver } from "../agent";
import { hidingShellMark } from "../keystrokes";
import { readMenu } from "../menu";
import { isAtLeast } from "../program-version";
import { settingsIn } from "./user-config";

const BORDER = /^─{3,}$/;
const DIALOG_HINT =
  /\b(enter(\/esc)? (to )?(confirm|select|continue|submit)|esc (to )?(cancel|back|go back|close)|r retry)\b/i;
const FOLDED_QUESTION = /^ +\? \d+ questions?\b.*\n +\S.* to answer$/m;
const OPEN_QUESTION = /^ +enter submit .* skip /m;
const SHIFT_LEFT = "\x1b[1;2D";
/** Without the delay, a conversation that the user has left is free at once, and not a minute later. */
const FREE_AT_ONCE = ["-c", "thread_unload_delay_secs=0"];
const HAS_NO_DAEMON_FLAG = "0.156.0";

export const terminal: TerminalDriver = {
  open(opening, { program }) {
    // Off the shared daemon, the terminal's own process is the writer: it has the caller's environment, and ends when stopped.
    const options = [...(isAtLeast(program, HAS_NO_DAEMON_FLAG) ? ["--no-daemon"] : []), ...FREE_AT_ONCE];
    if (opening.kind === "new") return { args: options };
    const args = [opening.kind, resumableId(opening.id), ...options];
    return { args, sessionId: opening.kind === "resume" ? opening.id : undefined };
  },
  modelFlags: ["--model", "-m"],
  opensSession: /^(resume|fork)$/,
  read,
  // Older versions trim a prompt before they look for the "!".
  // A last word that begins with `$` opens the list of skills, from which Enter would pick one.
  asPlainPrompt: (text) => hidingShellMark(text).replace(/(^|\s)\$\S*$/, "$& "),
  submitDelayMs: 150,
  keys: { interrupt: "\x1b", clearDraft: "\x03" },
  reboundSubmitKeys(home) {
    const { composer, global } = fieldsOf(fieldsOf(settingsIn(home).tui).keymap);
    const keys = fieldsOf(composer).submit ?? fieldsOf(global).submit;
    return keys === undefined ? undefined : [keys].flat().map(String);
  },
};

/** Codex takes anything but a UUID for a session's name, and starts a new session if there is none of that name. */
export function resumableId(id: string): string {
  if (/^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/i.test(id)) return id;
  throw new HandbellError("usage", `Codex cannot open "${oneLine(id)}": its sessions' ids are UUIDs.`);
}

function read(screen: Screen): ScreenReading {
  const { lines, cursor, programStatus } = screen;
  const status = /\bstate=(?!clear)(\w+)/.exec(programStatus)?.[1];
  const draft = draftIn(screen);
  const dialog = draft === undefined ? dialogIn(lines) : undefined;
  const shows = (pattern: RegExp) => pattern.test(lines.join("\n"));
  // A question that the model asks while it works on is folded away above the box, and leaves the status as it is.
  if (draft !== undefined && shows(FOLDED_QUESTION)) return { state: "needs-input", draft, dialogKey: SHIFT_LEFT };
  if (dialog && shows(OPEN_QUESTION)) return { state: "needs-input", dialog };
  // The status does not cover what opens as Codex starts or as a turn ends, such as whether to carry out a plan.
  const wasOpenedByUser = (status === "idle" || status === "working") && !shows(/\^c quit\s*$/);
  if (status === "blocked" || (dialog && !wasOpenedByUser))
    return { state: "needs-input", dialog, summary: commandIn(dialog) };
  if (draft === undefined && shows(/^\s*\S+\s+This conversation is open in another app/m))
    return { state: "needs-input" };
  // Codex draws a box before its first dialogs. Only once the session is up has it a status, or a full footer.
  const hasFullFooter = / · |context left/.test(lines.slice(cursor.row + 1).join("\n"));
  if (!status && (draft === undefined || !hasFullFooter)) return {};

  const isWorking = status ? status === "working" : shows(/esc to interrupt\)/);
  const hasBackgroundJob = shows(/^\s*\d+ background terminals? running/m);
  return { state: isWorking ? "working" : "ready", dialog, draft, hasBackgroundJob };
}

/** The box has borders, or only a shade where the terminal tells its colours. It holds the cursor, and has a footer. */
function draftIn({ lines, strongLines, cursor }: Screen): string | undefined {
  const top = lines.findLastIndex((line, row) => row <= cursor.row && /^\S/.test(line));
  if (!/^[›»!]( |$)/.test(lines[top] ?? "")) return undefined;
  const border = lines.findIndex((line, row) => row > cursor.row && BORDER.test(line));
  const hasBorders = border !== -1 && BORDER.test(lines[top - 1] ?? "");
  if (!hasBorders && (hasDialogHint(lines) || lines.slice(cursor.row + 1).join("") === "")) return undefined;
  const footer = lines.findLastIndex((line, row) => line === "" && lines.slice(row).join("") !== "");
  const typed = strongLines.slice(top, hasBorders ? border : Math.max(footer, cursor.row + 1));
  return typed.join("\n").replace(/^[›»]/, "").trim();
}

function dialogIn(lines: string[]): ScreenReading["dialog"] {
  if (!hasDialogHint(lines)) return undefined;
  const current = lines.findLastIndex((line) => /^\s*[›>] \d+\. /.test(line));
  if (current === -1) return undefined;
  // A dialog has no border. It begins below the conversation's last entry, whose first line is not indented.
  const entry = lines.findLastIndex((line, row) => row < current && /^\S/.test(line));
  const start = entry === -1 ? 0 : Math.max(entry + 1, lines.slice(0, current).indexOf("", entry));
  return readMenu(withoutPendingCalls(lines.slice(start)), lines[current]?.trimStart()[0] ?? "");
}

/** Above its question, Codex already says "▸ Running" of the call that it asks about. */
function withoutPendingCalls(lines: string[]): string[] {
  // The first, since the command in the question may hold such lines too.
  const opening = lines.findIndex((line) => /^ {2}Would you like to |^ +▸ /.test(line));
  const question = lines.findIndex((line, row) => row >= opening && /^ {2}[^\s▸]/.test(line));
  return opening === -1 || question === -1 ? lines : lines.slice(question);
}

/** In the words of its hook. On the screen the command comes last, where a row or a notification would cut it off. */
function commandIn(dialog: ScreenReading["dialog"]): string | undefined {
  const command = /^Would you like to run the following command\?\n(?:.*\n)*?\$ ([\s\S]+)/.exec(
    dialog?.question ?? "",
  )?.[1];
  return command && `Bash: ${command}`;
}

function hasDialogHint(lines: string[]): boolean {
  return DIALOG_HINT.test(lines.filter(Boolean).slice(-2).join(" ").replace(/\s+/g, " "));
}
