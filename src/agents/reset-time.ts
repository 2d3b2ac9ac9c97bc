// Providers tell when a limit resets only in words, each in its own.
import { unlessItFails } from "../platform/errors";

const DAY_MS = 86_400_000;
const UNIT_MS: Record<string, number> = { d: DAY_MS, h: 3_600_000, m: 60_000, s: 1000 };
const MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"];
const AMOUNT = /(\d+(?:\.\d+)?) ?(days?|hours?|hrs?|min(?:ute)?s?|sec(?:ond)?s?|[dhms])(?![a-z])/gi;
const WAIT = new RegExp(`\\b(?:again|retry|resets?) (?:in|after) ~?((?:${AMOUNT.source}[ ,]*(?:and )?)+)`, "i");
const CLOCK =
  /\b(?:again|resets?) (?:at |on )?(?:([a-z]{3})[a-z]* (\d\d?)(?:st|nd|rd|th)?,? (?:(\d{4}),? )?(?:at )?)?(\d\d?)(?::(\d\d))?\s?([ap])m\b(?: \(([\w/+-]+)\))?/i;

/** The time that a message written at `at` names: in seconds since 1970, as a wait, or by the clock. */
export function resetTimeIn(message: string, at: number): number | undefined {
  const seconds = /\|(\d{10})$/.exec(message)?.[1];
  if (seconds) return Number(seconds) * 1000;
  const wait = WAIT.exec(message)?.[1];
  if (!wait) return clockTimeIn(message, at);
  return [...wait.toLowerCase().matchAll(AMOUNT)].reduce(
    (time, [, amount, unit = ""]) => time + Number(amount) * (UNIT_MS[unit.charAt(0)] ?? 0),
    at,
  );
}

/** With no day or no year, it is the next such time. With no zone, it is this machine's. */
function clockTimeIn(message: string, at: number): number | undefined {
  const [, monthName, day, year, hour, minute = "0", half = "", zone] = CLOCK.exec(message) ?? [];
  const month = MONTHS.indexOf(monthName?.toLowerCase() ?? "");
  if (!hour || (monthName && month === -1)) return undefined;
  const offsetAt = offsetsIn(zone);
  if (!offsetAt) return undefined;
  const today = new Date(at + offsetAt(at));
  const hours = (Number(hour) % 12) + (half.toLowerCase() === "p" ? 12 : 0);
  const occurrence = (later: number) => {
    const wall = monthName
      ? Date.UTC(year ? Number(year) : today.getUTCFullYear() + later, month, Number(day), hours, Number(minute))
      : Date.UTC(today.getUTCFullYear(), today.getUTCMonth(), today.getUTCDate() + later, hours, Number(minute));
    return wall - offsetAt(wall - offsetAt(wall));
  };
  // The words leave out the seconds.
  return occurrence(occurrence(0) > at - 60_000 ? 0 : 1);
}

/** How far the zone's clocks are ahead of UTC at any time. Nothing for a zone that is not known. */
function offsetsIn(timeZone: string | undefined): ((time: number) => number) | undefined {
  if (!timeZone) return (time) => -new Date(time).getTimezoneOffset() * 60_000;
  const format = unlessItFails(() => new Intl.DateTimeFormat("en-US", { timeZone, timeZoneName: "longOffset" }));
  if (!format) return undefined;
  return (time) => {
    const [, sign = "+", hours = "0", minutes = "0"] = /GMT([+-])(\d\d):(\d\d)/.exec(format.format(time)) ?? [];
    return (sign === "+" ? 1 : -1) * (Number(hours) * 60 + Number(minutes)) * 60_000;
  };
}
