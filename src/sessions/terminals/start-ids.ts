import { peekJson, writeJson } from "../../platform/files";
import { fieldsOf } from "../../platform/json";
import type { Log } from "../../platform/log";
import type { StateFolder } from "../../platform/state-folder";
import { sessionKey } from "../../protocol/session";
import type { Claim } from "./kept-terminal";

const REMEMBERED = 1000;

/** A session that starts before its agent has named it goes by its keeper's id. Whoever was told that id can go on using it. */
export class StartIds {
  private readonly path: string;
  private readonly keysByStartId: Map<string, string>;
  private startIdsByKey: Map<string, string> | undefined;

  constructor(
    state: StateFolder,
    private readonly log: Log,
  ) {
    this.path = state.file("start-ids.json");
    const stored = Object.entries(fieldsOf(fieldsOf(peekJson(this.path)).sessions));
    this.keysByStartId = new Map(stored.map(([startId, key]) => [startId, String(key)]));
  }

  /** The keys of the sessions whose start ids begin so. */
  keysStarting(prefix: string): string[] {
    return [...this.keysByStartId].filter(([startId]) => startId.startsWith(prefix)).map(([, key]) => key);
  }

  /** The first, if several terminals have come to hold the session. */
  of(key: string): string | undefined {
    this.startIdsByKey ??= new Map([...this.keysByStartId].reverse().map(([startId, its]) => [its, startId]));
    return this.startIdsByKey.get(key);
  }

  follow({ keeper, agent, sessionId }: Claim): void {
    const known = this.keysByStartId.get(keeper);
    const key = sessionKey({ agent, id: sessionId ?? keeper });
    if (known === key || (sessionId && !known)) return;
    this.keysByStartId.set(keeper, key);
    for (const old of [...this.keysByStartId.keys()].slice(0, -REMEMBERED)) this.keysByStartId.delete(old);
    this.startIdsByKey = undefined;
    try {
      writeJson(this.path, { format: 1, sessions: Object.fromEntries(this.keysByStartId) });
    } catch (error) {
      this.log(`Could not save ${this.path}`, error);
    }
  }
}
