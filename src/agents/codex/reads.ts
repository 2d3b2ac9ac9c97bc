import { resolve } from "node:path";
import { type Fields, fieldsOf, stringOf } from "../../platform/json";
import { shellQuote } from "../../platform/text";

const READERS = new Set(["cat", "head", "tail", "nl", "sed", "bat", "Get-Content"]);
const MAX_COMMAND_CHARACTERS = 4000;
const MAX_FILES = 50;
const TOKEN = /(?:'[^']*'|"[^"]*"|[^\s'";|&<>])+|[;|&<>\n]/g;

/** A hook's line, changed so that it starts no runtime for a command that names none of the readers. */
export function onlyAfterReads(line: string): string {
  if (process.platform === "win32") return line;
  const pattern = String.raw`"command": *"(([^"\\]|\\.)*([ ;|&]|\\n))?(${[...READERS].join("|")}) `;
  return `call=$(cat); printf %s "$call" | grep -Eq ${shellQuote(pattern)} || exit 0; printf %s "$call" | { ${line}; }`;
}

/** Codex has no tool for reading. These are the words of plain `cat`-like commands, some of which may name files. */
export function filesReadBy({ tool_name, tool_input, cwd }: Fields): string[] {
  const { command, workdir } = fieldsOf(tool_input);
  const line = (tool_name === "Bash" && stringOf(command)) || "";
  if (line.length > MAX_COMMAND_CHARACTERS || line.includes("<<")) return [];
  const commands: string[][] = [[]];
  for (const [token] of line.matchAll(TOKEN)) {
    if (/^[;|&\n]$/.test(token)) commands.push([]);
    else commands.at(-1)?.push(token.replace(/'([^']*)'|"([^"]*)"/g, "$1$2"));
  }
  let folder = resolve(stringOf(cwd) ?? "", stringOf(workdir) ?? "");
  const files = commands.flatMap(([name = "", ...words]) => {
    if (name === "cd") folder = resolve(folder, words[0] ?? "");
    const writes = words.some((word) => word === ">" || /^(-\w*i|--in-place)/.test(word));
    const operands = READERS.has(name) && !writes ? words.filter((word) => !/^[-<]/.test(word)) : [];
    return operands.map((word) => resolve(folder, word));
  });
  return files.slice(0, MAX_FILES);
}
