import { type Fields, stringOf } from "../../../platform/json";
import type { Work } from "../owner-files";
import type { PluginInput } from "./api";

/** A server may run for months. */
const MAX_RESTING_SESSIONS = 50;

/** A session that a person has prompted, with its subagents. */
export interface ActiveSession {
  since: number;
  /** Counts its turns, so that what is left of one does not end the next. */
  turn: number;
  /** Its last prompt has yet to be answered. */
  isPrompted?: boolean;
  /** OpenCode is done, and the hub has yet to say whether the turn is. */
  isEnding?: boolean;
  /** Of itself and its subagents, the ids of those that run. */
  busy: Set<string>;
  /** By the id of the request, what each open dialog asks. */
  dialogs: Map<string, string>;
  /** How its present turn has gone wrong. */
  ending?: { isInterrupted?: boolean; error?: string };
}

/** What one OpenCode server is doing. */
export class Activity {
  private readonly sessions = new Map<string, ActiveSession>();
  private readonly parents = new Map<string, string | undefined>();
  private written = "";

  constructor(
    private readonly client: PluginInput["client"],
    private readonly write: (work: Work) => void,
  ) {}

  get sessionIds(): string[] {
    return [...this.sessions.keys()];
  }

  noteParent({ id, parentID }: Fields): void {
    this.parents.set(String(id), stringOf(parentID));
  }

  /** For a session from before this process, which no event has described. */
  async learnParents(id: string | undefined): Promise<void> {
    if (!id || this.parents.has(id)) return;
    this.noteParent({ ...(await this.client.session.get({ path: { id } })).data, id });
    await this.learnParents(this.parents.get(id));
  }

  topOf(id: string): string {
    const parent = this.parents.get(id);
    return parent ? this.topOf(parent) : id;
  }

  stateOf(id: string): Work["sessions"][number]["state"] {
    const session = this.sessions.get(id);
    return session?.dialogs.size ? "needs-input" : session?.busy.size || session?.isEnding ? "working" : "ready";
  }

  /** Changes the session that this one belongs to, and puts that on record. */
  change<Result>(id: string, change: (session: ActiveSession) => Result): Result {
    const top = this.topOf(id);
    const session = this.sessions.get(top) ?? { since: Date.now(), turn: 0, busy: new Set(), dialogs: new Map() };
    this.sessions.set(top, session);
    const result = change(session);
    const all = [...this.sessions]
      .map(([key, { since, dialogs }]) => ({
        id: key,
        since,
        state: this.stateOf(key),
        detail: [...dialogs.values()][0],
      }))
      .sort((a, b) => a.since - b.since);
    for (const old of all.filter(({ state }) => state === "ready").slice(0, -MAX_RESTING_SESSIONS))
      this.sessions.delete(old.id);
    const sessions = all.filter((one) => this.sessions.has(one.id));
    if (JSON.stringify(sessions) !== this.written) this.write({ sessions });
    this.written = JSON.stringify(sessions);
    return result;
  }
}
