import { accessSync, constants, rmSync } from "node:fs";
import { isDeepStrictEqual } from "node:util";
import { applyEdits, getNodeValue, modify, type Node, type ParseError, parseTree } from "jsonc-parser";
import { unlessItFails } from "../../platform/errors";
import { linkTarget, statOf, writeIfChanged } from "../../platform/files";
import { plainCauseOf, RefusedFile, readTypedText } from "../../platform/typed-files";
import { changing } from "./own-file";

interface EntryPlace {
  /** A JSON file of the user's, which may hold comments. */
  path: string;
  /** The top-level setting that holds the entry. */
  setting: string;
  /** The entry's name in that setting. Without one, the setting is a list. */
  name?: string;
  isOurs(value: unknown): boolean;
}

/** Handbell's one entry in an agent's settings. It is only ever inserted, so taking it out leaves the file byte for byte as it was. */
export class SettingsEntry {
  constructor(private readonly place: EntryPlace) {}

  get isInstalled(): boolean {
    return unlessItFails(() => this.ownIn(this.read() ?? "")) !== undefined;
  }

  install(value: unknown, changed: Set<string>): void {
    const { path, setting } = this.place;
    try {
      const text = this.read();
      if (isDeepStrictEqual(this.ownIn(text ?? "")?.value, value)) return;
      this.write(this.withEntry(text === undefined ? undefined : this.withoutEntry(text), value), changed);
    } catch (error) {
      const reason = error instanceof RefusedFile ? error.reason : `${path} cannot be changed: ${plainCauseOf(error)}.`;
      throw new RefusedFile(path, `${reason} Mend that, or add this to "${setting}" there:`, this.entryText(value));
    }
  }

  remove(changed: Set<string>): void {
    const text = unlessItFails(() => this.read());
    if (text !== undefined && this.ownIn(text)) this.write(this.withoutEntry(text), changed);
  }

  private read(): string | undefined {
    return readTypedText(this.place.path, { keepsByteOrderMark: true });
  }

  private write(text: string | undefined, changed: Set<string>): void {
    const { path } = this.place;
    changing(path, () => {
      const mode = statOf(path)?.mode;
      if (mode !== undefined) accessSync(path, constants.W_OK);
      if (text === undefined && !linkTarget(path)) rmSync(path);
      else writeIfChanged(path, text ?? "{}\n", mode);
    });
    changed.add(path);
  }

  private withEntry(text: string | undefined, value: unknown): string {
    const { setting, name } = this.place;
    if (text === undefined) return this.wholeFile(value).trimStart();
    const errors: ParseError[] = [];
    const root = treeOf(text, errors);
    if (!root && errors.length === 0) return text + this.wholeFile(value);
    if (errors.length > 0 || root?.type !== "object") throw new Error("it is not a valid JSON object");
    const holder = memberOf(root, setting);
    if (!holder) return insertedFirst(text, root, this.settingText(value));
    if (holder.type !== (name ? "object" : "array"))
      throw new Error(`its "${setting}" is no ${name ? "object" : "list"}`);
    if (name && memberOf(holder, name)) throw new Error(`it has a "${name}" of your own`);
    return insertedFirst(text, holder, this.entryText(value));
  }

  /** Nothing if Handbell made the file. */
  private withoutEntry(text: string): string | undefined {
    const own = this.ownIn(text);
    if (!own) return text;
    const whole = this.wholeFile(own.value);
    if (text === whole.trimStart()) return undefined;
    if (text.endsWith(whole)) return text.slice(0, -whole.length);
    const insertion = [this.settingText(own.value), this.entryText(own.value)]
      .flatMap((piece) => [`${lineBreakIn(text)}${piece},`, `${lineBreakIn(text)}${piece}`])
      .find((piece) => text.includes(piece));
    const restored = insertion && text.replace(insertion, "");
    if (restored && isValid(restored) && !this.ownIn(restored)) return restored;
    // The agent or the user has written the file anew.
    const [, mark = "", json = ""] = /^(\uFEFF?)(.*)$/s.exec(text) ?? [];
    return mark + applyEdits(json, modify(json, [this.place.setting, own.key], undefined, {}));
  }

  private ownIn(text: string): { key: string | number; value: unknown } | undefined {
    const { setting, name, isOurs } = this.place;
    const holder = memberOf(treeOf(text), setting);
    const entries = (name ? [memberOf(holder, name)] : holder?.children) ?? [];
    // The parser's own objects have no prototype, and so equal no others.
    const values = entries.map((node) => node && structuredClone(getNodeValue(node)));
    const index = values.findIndex((value) => value !== undefined && isOurs(value));
    return index === -1 ? undefined : { key: name ?? index, value: values[index] };
  }

  private entryText(value: unknown): string {
    return `${this.place.name ? `"${this.place.name}": ` : ""}${JSON.stringify(value)}`;
  }

  private settingText(value: unknown): string {
    const [open, close] = this.place.name ? "{}" : "[]";
    return `"${this.place.setting}": ${open} ${this.entryText(value)} ${close}`;
  }

  private wholeFile(value: unknown): string {
    return `\n{ ${this.settingText(value)} }\n`;
  }
}

/** With the same offsets as the text. */
function treeOf(text: string, errors: ParseError[] = []): Node | undefined {
  return parseTree(text.replace(/^\uFEFF/, " "), errors, { allowTrailingComma: true, allowEmptyContent: true });
}

function isValid(text: string): boolean {
  const errors: ParseError[] = [];
  treeOf(text, errors);
  return errors.length === 0;
}

/** Of two with one name, the last counts. */
function memberOf(object: Node | undefined, name: string): Node | undefined {
  return object?.children?.findLast(({ children }) => children?.[0]?.value === name)?.children?.[1];
}

const lineBreakIn = (text: string) => `${text.includes("\r\n") ? "\r\n" : "\n"}  `;

function insertedFirst(text: string, { offset, children = [] }: Node, piece: string): string {
  const insertion = `${lineBreakIn(text)}${piece}${children.length > 0 ? "," : ""}`;
  return text.slice(0, offset + 1) + insertion + text.slice(offset + 1);
}
