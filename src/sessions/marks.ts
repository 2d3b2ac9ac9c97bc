import { HandbellError } from "../platform/errors";
import { peekJson, readText, writeJson } from "../platform/files";
import { fieldsOf, parseRecord, stringOf } from "../platform/json";
import type { Log } from "../platform/log";
import type { StateFolder } from "../platform/state-folder";
import { oneLine } from "../platform/text";
import type { MarkChanges } from "../protocol/requests/sessions";
import { StoredTimes } from "./stored-times";

const UNREAD_KEPT_MS = 30 * 86_400_000;
const FLAGS = ["muted", "pinned", "archived"] as const;
type Flag = (typeof FLAGS)[number];

/** What the user has made of sessions, by session key. */
export class Marks {
  readonly unread: StoredTimes;
  private stored: ReturnType<typeof storedIn>;
  private readonly path: string;

  constructor(state: StateFolder, log: Log) {
    this.unread = new StoredTimes(state.file("unread.json"), UNREAD_KEPT_MS, log);
    this.path = state.file("marks.json");
    this.stored = storedIn(peekJson(this.path));
  }

  has(flag: Flag, key: string): boolean {
    return this.stored.flags[flag].has(key);
  }

  titleOf(key: string): string | undefined {
    return this.stored.titles.get(key);
  }

  /** An empty title gives the session its own back. */
  change(key: string, changes: MarkChanges): void {
    const file = parseRecord(readText(this.path)?.trim() || "{}");
    if (!file) throw new HandbellError("failed", `${this.path} is not valid JSON. Mend it or delete it.`);
    const { flags, titles } = storedIn(file);
    for (const flag of FLAGS) if (changes[flag] !== undefined) flags[flag][changes[flag] ? "add" : "delete"](key);
    const title = oneLine(changes.title ?? titles.get(key) ?? "");
    if (title) titles.set(key, title);
    else titles.delete(key);
    const lists = Object.fromEntries(FLAGS.map((flag) => [flag, [...flags[flag]]]));
    writeJson(this.path, { ...file, format: 1, ...lists, titles: Object.fromEntries(titles) });
    this.stored = { flags, titles };
  }
}

function storedIn(file: unknown) {
  const { muted, pinned, archived, titles } = fieldsOf(file);
  const keys = (list: unknown) => new Set(Array.isArray(list) ? list.map(String) : []);
  return {
    flags: { muted: keys(muted), pinned: keys(pinned), archived: keys(archived) },
    titles: new Map<string, string>(
      Object.entries(fieldsOf(titles)).flatMap(([key, title]) => (stringOf(title) ? [[key, String(title)]] : [])),
    ),
  };
}
