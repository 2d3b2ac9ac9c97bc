import { HandbellError } from "../errors";

/** It reads from `nul` because it would otherwise swallow the input that is meant for the program. */
const USE_UTF_8 = '"%SystemRoot%\\System32\\chcp.com" 65001 <nul >nul';

/** cmd reads each line with the console's code page. Changing that outlasts the script, so it is done only if need be. */
export function batchFile(lines: string[]): string {
  const needsUtf8 = lines.some((line) => /\P{ASCII}/u.test(line));
  return ["@echo off", ...(needsUtf8 ? [USE_UTF_8] : []), ...lines, ""].join("\r\n");
}

/** A path as one word of a batch file. No path holds a double quote. */
export function batchWord(path: string): string {
  return `"${path.replaceAll("%", "%%")}"`;
}

/** Agents run the launchers through cmd or PowerShell, and no quoting gets these characters past both. */
export function requirePlainPath(stateFolder: string): void {
  const [special] = /[&^%$`;,=]/.exec(stateFolder) ?? [];
  if (!special) return;
  throw new HandbellError(
    "failed",
    `Agents cannot run hooks from ${stateFolder}, because of the "${special}" in it. Set HANDBELL_HOME to another folder that only you can open.`,
  );
}
