import { lstatSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { parse } from "smol-toml";
import { HandbellError, hasCode, messageOf, unlessItFails } from "../../platform/errors";
import { statOf, writeIfChanged } from "../../platform/files";
import { type Fields, fieldsOf } from "../../platform/json";
import { inlineToml, tomlKey } from "./overrides";

/** A table of Handbell's own, by the keys that lead to it. */
export interface Table {
  path: string[];
  values: Fields;
}

const NOTE = '# Added by Handbell, and removed by "handbell disconnect codex".';

export const configPathIn = (home: string) => join(home, "config.toml");

/** The user's `config.toml`. Handbell adds and removes whole tables of its own, and leaves every other byte as it is. */
export class UserConfig {
  readonly path: string;
  readonly settings: Fields;
  private readonly text: string;
  /** There was no file before Handbell added to it. */
  private readonly isNew: boolean;

  /** Refuses a file that does not parse. */
  constructor(home: string) {
    this.path = configPathIn(home);
    try {
      this.text = new TextDecoder("utf-8", { fatal: true, ignoreBOM: true }).decode(bytesOf(this.path));
      this.settings = parsed(this.text);
      this.isNew = !statOf(this.path) || this.text.startsWith(NOTE);
    } catch (error) {
      const line = error instanceof Error && "line" in error ? ` at line ${error.line}` : "";
      const [reason] = messageOf(error).split("\n");
      throw new HandbellError("refused", `${this.path} cannot be read${line} (${reason}). Correct it, then try again.`);
    }
  }

  /** The text in which `tables` are the only ones that are ours. Refuses if any other setting would change with them. */
  textWith(tables: Table[], isOurs: (path: string[]) => boolean): string {
    const others = leavesOf(this.settings).filter(([path]) => !isOurs(path));
    const wanted = [...others, ...tables.flatMap(({ path, values }) => leavesOf(values, path))];
    if (holdsExactly(this.text, wanted)) return this.text;
    const rest = withoutTables(this.text, isOurs);
    const parts = [...(rest === "" && this.isNew ? [] : [rest]), ...linesOf(tables)];
    const text = parts.join(lineEndOf(this.text));
    if (holdsExactly(text, wanted)) return text;
    throw new HandbellError(
      "refused",
      `${this.path} has "hooks" or "plugins" in a form that Handbell cannot edit safely. Write them as [tables], then try again.`,
    );
  }

  /** Keeps the file's mode, and a symlink to it. Returns the paths that changed. */
  save(text: string): string[] {
    if (text === this.text) return [];
    const isLink = lstatSync(this.path, { throwIfNoEntry: false })?.isSymbolicLink();
    if (isLink && !statOf(this.path))
      throw new HandbellError("refused", `${this.path} is a link to a file that does not exist. Mend or remove it.`);
    if (text === "" && this.isNew && !isLink) rmSync(this.path, { force: true });
    else writeIfChanged(this.path, text, statOf(this.path)?.mode);
    return [this.path];
  }
}

type Leaf = [path: string[], value: unknown];

function bytesOf(path: string): Uint8Array {
  try {
    return readFileSync(path);
  } catch (error) {
    if (hasCode(error, "ENOENT")) return new Uint8Array();
    throw error;
  }
}

function parsed(text: string): Fields {
  return parse(text.replace(/^\uFEFF/, ""), { integersAsBigInt: "asNeeded" });
}

function leavesOf(value: unknown, path: string[] = []): Leaf[] {
  if (fieldsOf(value) !== value || value instanceof Date) return [[path, value]];
  return Object.entries(fieldsOf(value)).flatMap(([key, inner]) => leavesOf(inner, [...path, key]));
}

function holdsExactly(text: string, leaves: Leaf[]): boolean {
  const byPath = (list: Leaf[]) => new Map(list.map(([path, value]) => [JSON.stringify(path), value]));
  return unlessItFails(() => isDeepStrictEqual(byPath(leavesOf(parsed(text))), byPath(leaves))) ?? false;
}

/** Codex puts tables of its own between ours, so each is found by its header. A user's comment among them stays. */
function withoutTables(text: string, isOurs: (path: string[]) => boolean): string {
  const kept: string[] = [];
  let isInOurs = false;
  for (const line of text.split(/(?<=\n)/)) {
    const header = headerOf(line);
    if (header) isInOurs = isOurs(header);
    if (line.trim() === NOTE) {
      // The line end that was put before the note goes with it.
      kept.push(kept.pop()?.replace(/\r?\n$/, "") ?? "");
    } else if (!isInOurs || /^\s*(#|$)/.test(line)) {
      const last = kept.at(-1);
      kept.push(last && !last.endsWith("\n") ? `${lineEndOf(text)}${line}` : line);
    }
  }
  return kept.join("");
}

function linesOf(tables: Table[]): string[] {
  const lines = tables.flatMap(({ path, values }) => [
    `[${path.map(tomlKey).join(".")}]`,
    ...Object.entries(values).map(([key, value]) => `${tomlKey(key)} = ${inlineToml(value)}`),
  ]);
  return lines.length === 0 ? [] : [NOTE, ...lines, ""];
}

function lineEndOf(text: string): string {
  return text.includes("\r\n") ? "\r\n" : "\n";
}

function headerOf(line: string): string[] | undefined {
  if (!line.trimStart().startsWith("[")) return undefined;
  return unlessItFails(() => leavesOf(parsed(`${line}\nkey = 0`))[0]?.[0]);
}

export function settingsIn(home: string): Fields {
  // Codex says itself what is wrong with the file.
  return unlessItFails(() => new UserConfig(home).settings) ?? {};
}
