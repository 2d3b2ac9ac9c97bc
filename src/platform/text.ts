const UNTIDY = /\p{Cc}|[^\S ]|^ | $| {2}/u;

/** One line of at most `length` characters, with nothing in it that a terminal would act on. */
export function oneLine(text: string, length = 200): string {
  if (text.length <= length && !UNTIDY.test(text)) return text;
  const start = text.trimStart().slice(0, length * 8);
  const characters = [...start.replace(/[\p{Cc}\s]+/gu, " ").trim()];
  return characters.length > length ? `${characters.slice(0, length - 1).join("")}…` : characters.join("");
}

/** The text less control characters, but for tabs and line ends. */
export function withoutControls(text: string): string {
  return text.replace(/\r\n?/g, "\n").replace(/[^\P{Cc}\n\t]/gu, "");
}

// Numbers and times are formatted without `Intl`, whose first use can hold the extension host for 100 ms.

/** "12,345" */
export function grouped(whole: number): string {
  return String(whole).replace(/\B(?=(\d{3})+$)/g, ",");
}

/** "1.2K", "12K" */
export function compact(amount: number, [unit, ...larger]: string[] = ["", "K", "M", "B"]): string {
  if (Math.round(amount) >= 1000 && larger.length > 0) return compact(amount / 1000, larger);
  return `${amount < 10 ? Math.round(amount * 10) / 10 : Math.round(amount)}${unit}`;
}

/** "2026-11-01 09:30:00" */
export function localTime(time: string): string {
  const date = new Date(time);
  const shifted = new Date(date.getTime() - date.getTimezoneOffset() * 60_000);
  return shifted.toJSON()?.slice(0, 19).replace("T", " ") ?? time;
}

export function count(amount: number, noun: string): string {
  return `${grouped(amount)} ${noun}${amount === 1 ? "" : "s"}`;
}

const UNITS: [seconds: number, suffix: string][] = [
  [365 * 86400, "y"],
  [30 * 86400, "mo"],
  [86400, "d"],
  [3600, "h"],
  [60, "m"],
];

export function duration(milliseconds: number): string {
  const seconds = Math.max(0, milliseconds / 1000);
  const [size, suffix] = UNITS.find(([unit]) => seconds >= unit) ?? [1, "s"];
  return `${Math.floor(seconds / size)}${suffix}`;
}

export function age(time: string, now = Date.now()): string {
  const elapsed = now - Date.parse(time);
  return elapsed < 60_000 ? "now" : duration(elapsed);
}

/** One word for a POSIX shell, whatever it holds. */
export function shellQuote(word: string): string {
  return `'${word.replaceAll("'", `'\\''`)}'`;
}

/** Whether two names differ by one slip of the finger at most, apart from case and punctuation. */
export function isNearly(typed: string, meant: string): boolean {
  const [a = "", b = ""] = [typed, meant].map((name) => name.toLowerCase().replace(/[^\p{L}\d]/gu, ""));
  let same = 0;
  while (same < a.length && a[same] === b[same]) same++;
  const [x, y] = [a.slice(same), b.slice(same)];
  const swapped = `${x[1]}${x[0]}${x.slice(2)}`;
  return x.slice(1) === y.slice(1) || x.slice(1) === y || x === y.slice(1) || swapped === y;
}

/** The text in a Markdown fence that it cannot close. */
export function fenced(text: string): string {
  const fence = "`".repeat(text.match(/`+/g)?.reduce((longest, run) => Math.max(longest, run.length + 1), 3) ?? 3);
  return `${fence}\n${text.replace(/\r?\n$/, "")}\n${fence}`;
}
