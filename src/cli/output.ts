import { writeFileSync } from "node:fs";
import { Socket } from "node:net";
import type { Command } from "commander";
import { ownEnvironment, userHome } from "../platform/environment";
import { hasCode, messageOf } from "../platform/errors";
import { isInside } from "../platform/files";
import { oneLine, withoutControls } from "../platform/text";
import { chosenHost, withHostNamed } from "./hosts/chosen-host";

const STDOUT = 1;

export const EXIT_CODES = { done: 0, failed: 1, usage: 2, refused: 3 } as const;

/** Prints the result as JSON if that was asked for, and otherwise as `describe` words it. */
export function print<Result>(command: Command, result: Result, describe: (result: Result) => string): void {
  const output = command.optsWithGlobals().json ? jsonOf(result) : withoutControls(describe(result));
  if (output !== "") write(`${output}\n`);
}

/** For a text that another program must get as it is, such as a patch. Only a terminal is spared its control characters. */
export function printExactly(command: Command, result: unknown, text: string): void {
  if (command.optsWithGlobals().json || process.stdout.isTTY) print(command, result, () => text.replace(/\n$/, ""));
  else write(text);
}

/** For a result that comes in pieces. Resolves once the reader has room for more. */
export async function printPiece(text: string): Promise<void> {
  write(withoutControls(text));
  if (process.stdout.writableNeedDrain) await new Promise((resolve) => process.stdout.once("drain", resolve));
}

/** JSON may hold the upper control characters as they are, and a terminal would act on them. */
export function jsonOf(value: unknown): string {
  return JSON.stringify(value)?.replace(/[\x7f-\x9f]/g, (control) => `\\u00${control.charCodeAt(0).toString(16)}`);
}

function write(text: string): void {
  try {
    // Terminals and pipes are sockets. To a file, Node's stream writes as much as fits, and says nothing of the rest.
    if (process.stdout instanceof Socket) process.stdout.write(text);
    else writeFileSync(STDOUT, text);
  } catch (error) {
    exitForLostOutput(error);
  }
}

export function exitForLostOutput(error: unknown): never {
  // A reader such as `head` has had all that it wants.
  if (hasCode(error, "EPIPE")) process.exit();
  tell(`The command was carried out, but its output could not be written (${messageOf(error)}).`);
  process.exit(EXIT_CODES.failed);
}

/** A message for the person, which never mixes with the result. */
export function tell(message: string): void {
  process.stderr.write(`${withoutControls(withHostNamed(message))}\n`);
}

const told = new Set<string>();

/** For what a command may learn more than once, such as a mistake in the settings. */
export function tellOnce(message: string): void {
  if (!told.has(message)) tell(message);
  told.add(message);
}

/** The columns from `figuresFrom` on are aligned to the right. */
export function table(header: string[], rows: string[][], { figuresFrom = header.length } = {}): string {
  const cells = [header, ...rows.map((row) => row.map((cell) => oneLine(cell, 60)))];
  const widths = header.map((_, column) => cells.reduce((width, row) => Math.max(width, row[column]?.length ?? 0), 0));
  return cells
    .map((row) =>
      row
        .map((cell, column) => cell[column < figuresFrom ? "padEnd" : "padStart"](widths[column] ?? 0))
        .join("  ")
        .trimEnd(),
    )
    .join("\n");
}

/** A path on a host follows that host's name. */
export function shortPath(path: string, host = chosenHost()): string {
  if (host) return `${host}:${path}`;
  const home = userHome(ownEnvironment());
  return path && isInside(home, path) ? `~${path.slice(home.length)}` : path;
}
