import { peekJson, writeJson } from "../platform/files";
import { fieldsOf } from "../platform/json";
import type { StateFolder } from "../platform/state-folder";

/** What the user has made of sessions, by session key. Muting is stored; an unread mark lasts as long as the hub. */
export class Marks {
  readonly unread = new Set<string>();
  private readonly muted: Set<string>;
  private readonly path: string;

  constructor(state: StateFolder) {
    this.path = state.file("marks.json");
    const { muted } = fieldsOf(peekJson(this.path));
    this.muted = new Set(Array.isArray(muted) ? muted.map(String) : []);
  }

  isMuted(key: string): boolean {
    return this.muted.has(key);
  }

  setMuted(key: string, muted: boolean): void {
    if (muted) this.muted.add(key);
    else this.muted.delete(key);
    writeJson(this.path, { ...fieldsOf(peekJson(this.path)), format: 1, muted: [...this.muted] });
  }
}
