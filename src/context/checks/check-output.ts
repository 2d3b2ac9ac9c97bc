// What a check has printed: the errors in it, and the part that is worth an agent's reading.
import { resolve } from "node:path";
import { statOf } from "../../platform/files";
import type { CheckFinding } from "../../protocol/check";

const MAX_FINDINGS = 500;
const MAX_LINE_CHARACTERS = 1000;
/** `a.ts:3: message`, `a.ts:3:7 - message` and `a.ts(3,7): message`. */
const FINDING = /^\s*(?:--> )?((?:[A-Za-z]:)?[^\s:(][^:(]*?)(?::(\d+)(?::\d+)?|\((\d+)(?:,\d+)?\))(?::| -)?\s+(\S.*)$/;
const TROUBLE = /error|fail|✖|✗|×|not ok|panic|assert|exception|traceback/i;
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

/** Each error, without the line numbers and times that change while the error stays. */
export function errorsIn(output: string): string[] {
  const plain = (line: string) => line.replace(/:\d+(:\d+)?|\(\d+(,\d+)?\)|\d[\d.]* ?m?s\b|duration_ms.*/g, "").trim();
  return linesOf(output)
    .filter((line) => FINDING.test(line) || TROUBLE.test(line))
    .map(plain);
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
