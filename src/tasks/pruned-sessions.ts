import { peekJson, writeJson } from "../platform/files";
import { fieldsOf, timeOf } from "../platform/json";
import type { StateFolder } from "../platform/state-folder";

/** An agent writes its last records a moment after its task has ended. */
const LAST_WORDS_MS = 60_000;

/** The sessions of tasks that were removed for their age, each with when its task ended. The agents still have those. */
export class PrunedSessions {
  private readonly path: string;
  private endings: Record<string, unknown>;

  constructor(state: StateFolder) {
    this.path = state.file("pruned-sessions.json");
    this.endings = fieldsOf(fieldsOf(peekJson(this.path)).endings);
  }

  /** A session in which a person went on afterwards is theirs. */
  has(key: string, updatedAt: number): boolean {
    return updatedAt < (timeOf(this.endings[key]) ?? Number.NEGATIVE_INFINITY) + LAST_WORDS_MS;
  }

  add(sessions: [key: string, endedAt: string][]): void {
    if (sessions.length === 0) return;
    const endings = { ...this.endings, ...Object.fromEntries(sessions.toSorted(([, a], [, b]) => a.localeCompare(b))) };
    writeJson(this.path, { format: 1, endings });
    this.endings = endings;
  }
}
