const MODIFIERS: Record<string, number> = { shift: 1, alt: 2, opt: 2, option: 2, meta: 2, ctrl: 4, control: 4 };
const NAMED_KEYS: Record<string, number> = { enter: 13, return: 13, tab: 9, space: 32 };
/** With Ctrl, these letters are the bytes of Backspace, Tab and Enter. */
const AMBIGUOUS_LETTERS = "him";

/** Two of the plain byte at once would read as Alt+Esc, so these are in the kitty keyboard protocol's form. */
export const ESCAPE_TWICE = "\x1b[27u".repeat(2);

/** What a terminal sends for a key that is named like `ctrl+s`, or for several with spaces between. Nothing if it is unknown. */
export function keystrokesOf(name: string): string | undefined {
  const strokes = name.trim().toLowerCase().split(/\s+/).map(keystrokeOf);
  return strokes.includes(undefined) ? undefined : strokes.join("");
}

function keystrokeOf(name: string): string | undefined {
  const [key = "", ...modifiers] = name.split(/[+-]/).reverse();
  const code = NAMED_KEYS[key] ?? (/^[a-z]$/.test(key) ? key.charCodeAt(0) : undefined);
  if (code === undefined || !modifiers.every((modifier) => modifier in MODIFIERS)) return undefined;
  const held = modifiers.reduce((sum, modifier) => sum | (MODIFIERS[modifier] ?? 0), 0);
  if (held === 0) return String.fromCharCode(code);
  const isControlByte = held === MODIFIERS.ctrl && key.length === 1 && !AMBIGUOUS_LETTERS.includes(key);
  // The second is the kitty keyboard protocol's form, which every agent reads.
  return isControlByte ? String.fromCharCode(code & 0x1f) : `\x1b[${code};${held + 1}u`;
}

/** Puts a space of no width before a leading "!". By itself at the start of a line it would take a cell, so a plain one comes first. */
export function hidingShellMark(prompt: string): string {
  return prompt.replace(/^!/, " \u200b!");
}
