import { resolve } from "node:path";
import { type Fields, stringOf } from "../platform/json";
import type { ContextEvent } from "./context-hooks";

const READERS = new Set(["cat", "head", "tail", "nl", "sed", "bat", "Get-Content"]);
const MAX_COMMAND_CHARACTERS = 4000;
const MAX_FILES = 50;
const TOKEN = /(?:'[^']*'|"[^"]*"|[^\s'";|&<>])+|[;|&<>\n]/g;

/** What the end of a shell command says of files. `output` is the tool's result, in any shape. */
export function endOfCommand(command: unknown, folder: unknown, output: unknown): ContextEvent {
  const printed = filesReadBy(stringOf(command) ?? "", stringOf(folder) ?? "");
  return { command: "ends", printed, excerpt: printed.length > 0 ? textsIn(output) : undefined };
}

/** The `excerpt` of a tool for reading, if its input asks for only some lines. */
export function excerptOf({ offset, limit, start_line, end_line }: Fields, output: unknown): string | undefined {
  return (offset ?? limit ?? start_line ?? end_line) === undefined ? undefined : textsIn(output);
}

function textsIn(value: unknown): string {
  return typeof value === "object" && value ? Object.values(value).map(textsIn).join("\n") : (stringOf(value) ?? "");
}

/** The words of plain `cat`-like commands, some of which may name files. */
function filesReadBy(line: string, cwd: string): string[] {
  if (line.length > MAX_COMMAND_CHARACTERS || line.includes("<<")) return [];
  const commands: string[][] = [[]];
  for (const [token] of line.matchAll(TOKEN)) {
    if (/^[;|&\n]$/.test(token)) commands.push([]);
    else commands.at(-1)?.push(token.replace(/'([^']*)'|"([^"]*)"/g, "$1$2"));
  }
  let folder = cwd;
  const files = commands.flatMap(([name = "", ...words]) => {
    if (name === "cd") folder = resolve(folder, words[0] ?? "");
    const writes = words.some((word) => word === ">" || /^(-\w*i|--in-place)/.test(word));
    const operands = READERS.has(name) && !writes ? words.filter((word) => !/^[-<]/.test(word)) : [];
    return operands.map((word) => resolve(folder, word));
  });
  return files.slice(0, MAX_FILES);
}
