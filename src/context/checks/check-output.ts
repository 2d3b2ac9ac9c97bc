// What a check has printed: the errors in it, and the part that is worth an agent's reading.
import { resolve } from "node:path";
import { statOf } from "../../platform/files";
import type { CheckFinding } from "../../protocol/turns/check";

const MAX_FINDINGS = 500;
const MAX_LINE_CHARACTERS = 1000;
/** `a.ts:3: message`, `a.ts:3:7 - message` and `a.ts(3,7): message`. */
const FINDING = /^\s*(?:--> )?((?:[A-Za-z]:)?[^\s:(][^:(]*?)(?::(\d+)(?::\d+)?|\((\d+)(?:,\d+)?\))(?::| -)?\s+(\S.*)$/;
const TROUBLE = /error|fail|✖|✗|×|not ok|panic|assert|exception|traceback/i;
const NAMES_A_FILE = /\w\.[A-Za-z]\w{0,9}(?=$|[\s:('"`,])/;
const FINE = /^\s*(?:[✓✔√>$]|(?:ok|pass(?:ed)?)\b)|\bpassed\b|\s\.+\s*(?:\[ *\d+%\])?$/i;
const TOTAL = /\d (?:problems?|errors?|warnings?|failed|failing|failures?)\b|^\W*fail \d/i;
const CHANGEABLE = /^\s*\d+:\d+|:\d+(:\d+)?|\(\d+(,\d+)?\)|\d[\d.]* ?m?s\b|duration_ms.*/g;
const LINES_AFTER_TROUBLE = 4;
const LAST_LINES = 15;

const linesOf = (output: string) => output.split("\n").map((line) => line.slice(0, MAX_LINE_CHARACTERS));

/** Only of files that exist, since a time of day looks much the same. */
export function findingsIn(output: string, cwd: string): CheckFinding[] {
  const findings: CheckFinding[] = [];
  for (const line of linesOf(output)) {
    const [, name, afterColon, inBrackets, message] = FINDING.exec(line) ?? [];
    const path = name && !/^[\\/]{2}/.test(name) && resolve(cwd, name);
    if (path && message && statOf(path)?.isFile())
      findings.push({ path, line: Number(afterColon ?? inBrackets), message });
    if (findings.length === MAX_FINDINGS) break;
  }
  return findings;
}

/** A line that may tell of an error. */
export interface ErrorLine {
  index: number;
  /** With the file that it stands below, and without the line numbers and times that change while the error stays. */
  gist: string;
  namesFile: boolean;
}

/** Formatters name a file and say no more, and linters put it above its errors. */
export function errorsIn(output: string): ErrorLine[] {
  let heading = "";
  const errors = linesOf(output).flatMap((line, index) => {
    const isBelowHeading = heading !== "" && /^\s+\S/.test(line);
    const namesFile = isBelowHeading || FINDING.test(line) || NAMES_A_FILE.test(line);
    const gist = `${isBelowHeading ? heading : ""} ${line.replace(CHANGEABLE, "").trim()}`.trim();
    if (!isBelowHeading) heading = /^\S+$/.test(line) && namesFile ? gist : "";
    const isError = TROUBLE.test(line) || (namesFile && !FINE.test(line));
    return isError ? { index, gist, namesFile } : [];
  });
  // A total changes also when an error is mended, or a test is added.
  const particular = errors.filter(({ gist, namesFile }) => namesFile || !TOTAL.test(gist));
  return particular.length > 0 ? particular : errors;
}

/** Gives a test of whether a text names one of these absolute paths, in full or from `cwd`. */
export function namesAnyOf(paths: string[], cwd: string): (text: string) => boolean {
  const wanted = new Set(paths.filter((path) => path !== cwd));
  const words = (text: string) => text.split(/[\s"'`(),]+|:(?![\\/])/).filter(Boolean);
  return (text) => wanted.size > 0 && words(text).some((word) => wanted.has(resolve(cwd, word)));
}

/** All of it if it fits. Otherwise the lines that tell of trouble, and the end, where most programs sum up. */
export function usefulPartOf(output: string, room: number): string {
  if (output.length <= room) return output;
  const lines = linesOf(output);
  const ending = lines
    .slice(-LAST_LINES)
    .join("\n")
    .slice(-room / 4);
  const kept: string[] = [];
  let [left, wanted] = [room - ending.length, 0];
  for (const line of lines.slice(0, -LAST_LINES)) {
    wanted = FINDING.test(line) || TROUBLE.test(line) ? LINES_AFTER_TROUBLE + 1 : wanted - 1;
    if (wanted <= 0) continue;
    left -= line.length + 1;
    if (left < 0) break;
    kept.push(line);
  }
  return [...kept, "[Some lines are left out.]", ending].join("\n").toWellFormed();
}
