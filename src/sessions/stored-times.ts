import { peekJson, writeJson } from "../platform/files";
import { fieldsOf, numberOf } from "../platform/json";
import type { Log } from "../platform/log";

/** News that the user has yet to see: a time for each key, kept in a file so that it outlasts the hub. */
export class StoredTimes {
  private readonly times = new Map<string, number>();

  constructor(
    private readonly path: string,
    staleAfterMs: number,
    private readonly log: Log,
  ) {
    for (const [key, value] of Object.entries(fieldsOf(fieldsOf(peekJson(path)).times))) {
      const time = numberOf(value) ?? 0;
      if (Date.now() - time < staleAfterMs) this.times.set(key, time);
    }
  }

  get all(): [key: string, time: number][] {
    return [...this.times];
  }

  has(key: string): boolean {
    return this.times.has(key);
  }

  add(key: string): void {
    this.times.set(key, Date.now());
    this.save();
  }

  /** Says whether it was there. */
  delete(key: string): boolean {
    const wasThere = this.times.delete(key);
    if (wasThere) this.save();
    return wasThere;
  }

  private save(): void {
    try {
      writeJson(this.path, { format: 1, times: Object.fromEntries(this.times) });
    } catch (error) {
      this.log(`Could not save ${this.path}`, error);
    }
  }
}
