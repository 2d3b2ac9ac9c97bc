import { text } from "node:stream/consumers";
import type { Command } from "commander";
import { ownEnvironment, userHome } from "../platform/environment";
import { isInside } from "../platform/files";
import { oneLine, withoutControls } from "../platform/text";

export const EXIT_CODES = { done: 0, failed: 1, usage: 2, refused: 3 } as const;

/** Prints the result as JSON if that was asked for, and otherwise as `describe` words it. */
export function print<Result>(command: Command, result: Result, describe: (result: Result) => string): void {
  const output = command.optsWithGlobals().json ? JSON.stringify(result) : withoutControls(describe(result));
  if (output !== "") process.stdout.write(`${output}\n`);
}

/** A message for the person, which never mixes with the result. */
export function tell(message: string): void {
  process.stderr.write(`${withoutControls(message)}\n`);
}

const told = new Set<string>();

/** For what a command may learn more than once, such as a mistake in the settings. */
export function tellOnce(message: string): void {
  if (!told.has(message)) tell(message);
  told.add(message);
}

export function table(header: string[], rows: string[][]): string {
  const cells = [header, ...rows.map((row) => row.map((cell) => oneLine(cell, 60)))];
  const widths = header.map((_, column) => cells.reduce((width, row) => Math.max(width, row[column]?.length ?? 0), 0));
  return cells
    .map((row) =>
      row
        .map((cell, column) => cell.padEnd(widths[column] ?? 0))
        .join("  ")
        .trimEnd(),
    )
    .join("\n");
}

export function shortPath(path: string): string {
  const home = userHome(ownEnvironment());
  return path && isInside(home, path) ? `~${path.slice(home.length)}` : path;
}

/** `-` stands for stdin. */
export async function promptFrom(argument: string): Promise<string> {
  return argument === "-" ? text(process.stdin) : argument;
}
