import { setTimeout as delay } from "node:timers/promises";
import { keystrokesOf } from "../../agents/keystrokes";
import { HandbellError } from "../../platform/errors";
import { oneLine, withoutControls } from "../../platform/text";
import type { KeptTerminal } from "./kept-terminal";

const ECHO_TIMEOUT_MS = 15_000;
const KEY_TIMEOUT_MS = 3000;
const ENTER_TRIES = 3;
const [ENTER, ESCAPE] = ["\r", "\x1b"];
const ARROWS = { inColumn: { back: "\x1b[A", on: "\x1b[B" }, inRow: { back: "\x1b[D", on: "\x1b[C" } };

/** Why a prompt cannot be typed into this terminal now, if it cannot. */
export function obstacleIn(terminal: KeptTerminal): "dialog" | "draft" | "busy" | undefined {
  const { state, draft } = terminal.reading;
  if (state === "needs-input") return "dialog";
  if (terminal.hasDraft) return "draft";
  return state === "ready" && draft !== undefined && terminal.screen?.bracketedPaste ? undefined : "busy";
}

/** One of the agent's own commands, which may well start no turn. */
export function isCommand(prompt: string): boolean {
  return prompt.trim().startsWith("/");
}

/** What submits a prompt, by the user's own key bindings. Nothing if they leave no key that Handbell can type. */
export function submitKeyOf(terminal: KeptTerminal): string | undefined {
  const rebound = terminal.reboundSubmitKeys;
  return rebound ? rebound.map(keystrokesOf).find(Boolean) : ENTER;
}

/**
 * Pastes a prompt into a box that the caller has just seen free, and sees it go.
 * Every key is typed only if no person has typed since that look, which gave `keystrokes`.
 */
export async function submitPrompt(terminal: KeptTerminal, text: string, keystrokes: number): Promise<void> {
  const driver = terminal.agent.terminal;
  if (terminal.reading.draft) {
    await press(terminal, driver.keys.clearDraft, keystrokes);
    if (!(await shows(terminal, () => terminal.reading.draft === "", KEY_TIMEOUT_MS))) throw changedMeanwhile();
  }
  terminal.interruptedAt = undefined;

  // After a backslash or an @ mention, Enter would make a new line or accept a completion.
  const prompt = driver.asPlainPrompt(withoutControls(text).trim()).replace(/(\\|(^|\s)@\S*)$/, "$& ");
  await press(terminal, `\x1b[200~${prompt}\x1b[201~`, keystrokes);
  if (!(await shows(terminal, () => Boolean(terminal.reading.draft), ECHO_TIMEOUT_MS))) {
    throw new HandbellError("failed", `${terminal.agent.label} did not take the message. Look at its terminal.`);
  }
  await delay(driver.submitDelayMs);
  // A box that is half drawn, or hidden for a moment, may come back with the prompt still in it.
  const isLegible = () => terminal.reading.state !== undefined;
  for (let tries = 0; tries < ENTER_TRIES; tries++) {
    await terminal.look();
    await shows(terminal, isLegible, KEY_TIMEOUT_MS);
    if (terminal.reading.state === "needs-input" || (tries === 0 && terminal.reading.draft === undefined)) break;
    if (terminal.reading.draft) await press(terminal, submitKeyOf(terminal) ?? ENTER, keystrokes);
    await shows(terminal, () => isLegible() && !terminal.reading.draft, KEY_TIMEOUT_MS);
    if (!terminal.reading.draft || terminal.end) return;
  }
  throw new HandbellError(
    "failed",
    "The message is in the prompt box but was not submitted. Submit it in its terminal.",
  );
}

export function dialogIn({ reading }: KeptTerminal) {
  if (reading.dialog) return reading.dialog;
  throw new HandbellError("refused", "The session shows no list of options to choose from. Answer in its terminal.");
}

/** Picks the option with this number, or this text, or the only one that starts so. Returns its text. */
export async function pickOption(terminal: KeptTerminal, wanted: string, question?: string): Promise<string> {
  const { keystrokes } = await terminal.look();
  const dialog = dialogIn(terminal);
  if (question !== undefined && question !== dialog.question) throw changedMeanwhile();
  const index = indexOfOption(dialog.options, wanted, dialog.hasMore);
  const label = dialog.options[index] ?? "";
  if (dialog.keys) {
    await typeChoice(terminal, dialog.keys[index] ?? "", keystrokes);
    return label;
  }
  const now = () => terminal.reading.dialog;
  const selected = () => now()?.options[now()?.selected ?? -1];
  const arrows = dialog.isRow ? ARROWS.inRow : ARROWS.inColumn;

  for (let steps = Math.abs(index - dialog.selected); steps > 0; steps--) {
    const before = selected();
    await press(terminal, arrows[index > dialog.selected ? "on" : "back"], keystrokes);
    await shows(terminal, () => selected() !== before, KEY_TIMEOUT_MS);
  }
  // Agents ignore keys for a moment after a dialog opens, so that it cannot be answered by accident.
  for (let tries = 0; tries < ENTER_TRIES; tries++) {
    const before = (await terminal.look()).lines.join("\n");
    if (selected() !== label || now()?.question !== dialog.question) throw changedMeanwhile();
    await press(terminal, index === dialog.escapeOption ? ESCAPE : ENTER, keystrokes);
    const hasMoved = () =>
      Boolean(terminal.end) || JSON.stringify(now()) !== JSON.stringify({ ...dialog, selected: index });
    if (await shows(terminal, hasMoved, KEY_TIMEOUT_MS)) return label;
    // The same question may have been asked again at once, and that one is not ours to answer.
    if (terminal.screen?.lines.join("\n") !== before) return label;
  }
  throw new HandbellError("failed", `${terminal.agent.label} did not take the answer. Look at its terminal.`);
}

async function typeChoice(terminal: KeptTerminal, key: string, keystrokes: number): Promise<void> {
  const asked = JSON.stringify(terminal.reading.dialog);
  const isStillAsked = () => JSON.stringify(terminal.reading.dialog) === asked;
  const typed = () => /: *(\S*)$/.exec(terminal.screen?.lines[terminal.screen.cursor.row] ?? "")?.[1];
  if (typed())
    throw new HandbellError(
      "refused",
      "Someone has begun to answer in this session's terminal. Finish the answer there.",
    );
  await press(terminal, key, keystrokes);
  const isEchoed = await shows(terminal, () => typed() === key, KEY_TIMEOUT_MS);
  if (!isStillAsked()) throw changedMeanwhile();
  if (isEchoed) await press(terminal, ENTER, keystrokes);
  if (!isEchoed || !(await shows(terminal, () => typed() !== key || !isStillAsked(), KEY_TIMEOUT_MS)))
    throw new HandbellError("failed", `${terminal.agent.label} did not take the answer. Look at its terminal.`);
}

export function indexOfOption(options: string[], wanted: string, hasMore = false): number {
  const text = wanted.trim().toLowerCase();
  const labels = options.map((option) => option.toLowerCase());
  const starting = labels.filter((label) => label.startsWith(text));
  const byNumber = /^\d+$/.test(text) ? labels[Number(text) - 1] : undefined;
  const match = byNumber ?? labels.find((label) => label === text) ?? (starting.length === 1 ? starting[0] : undefined);
  if (match !== undefined) return byNumber === undefined ? labels.indexOf(match) : Number(text) - 1;
  const list = options.map((option, index) => `\n  ${index + 1}. ${option}`).join("");
  const more = hasMore ? "\nThere are more than its terminal has room for. Pick those in the terminal." : "";
  throw new HandbellError(
    "usage",
    `"${oneLine(wanted)}" does not name one option. Give a number or the text:${list}${more}`,
  );
}

async function press(terminal: KeptTerminal, data: string, keystrokes: number): Promise<void> {
  if (!(await terminal.keeper.request("type", { data, keystrokes }))) {
    throw new HandbellError(
      "refused",
      "Someone is typing in this session's terminal, so Handbell stopped. Try again when they are done.",
    );
  }
}

async function shows(terminal: KeptTerminal, condition: () => boolean, timeoutMs: number): Promise<boolean> {
  await terminal.changes.until(() => condition() || Boolean(terminal.end), timeoutMs);
  return condition();
}

function changedMeanwhile(): HandbellError {
  return new HandbellError(
    "refused",
    "The session's screen changed meanwhile, so nothing was submitted. Look at it, then try again.",
  );
}
