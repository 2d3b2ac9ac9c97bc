import { rmSync } from "node:fs";
import * as z from "zod";
import { entriesOf, peekJson, writeJson } from "../../platform/files";
import type { Log } from "../../platform/log";
import type { StateFolder } from "../../platform/state-folder";
import { sessionKey } from "../../protocol/session";

const message = z.object({
  format: z.literal(1),
  /** Stands in its text, and nowhere else in a transcript. */
  id: z.string().regex(/^[\w-]+$/),
  to: z.object({ agent: z.string(), id: z.string() }),
  /** Orders a session's messages. */
  postedAt: z.number(),
  text: z.string(),
  /** The task that it reports on. */
  taskId: z.string().optional(),
  /** Saved before the agent gets it: from `offset` on, its transcript tells whether it arrived. */
  handed: z.object({ at: z.number(), offset: z.number() }).optional(),
});
export type OutboxMessage = z.output<typeof message>;

/** `outbox/ID.json`: each message that no agent has yet been seen to receive. */
export class OutboxStore {
  private readonly byId = new Map<string, OutboxMessage>();
  private grouped: Map<string, OutboxMessage[]> | undefined;
  private lastPostedAt = 0;

  constructor(
    private readonly state: StateFolder,
    log: Log,
  ) {
    for (const { name } of entriesOf(state.file("outbox")).filter((entry) => entry.name.endsWith(".json"))) {
      const { data } = message.safeParse(peekJson(state.file("outbox", name)));
      if (data) this.byId.set(data.id, data);
      else log(`${state.file("outbox", name)} cannot be read, so it is not delivered`);
    }
  }

  get size(): number {
    return this.byId.size;
  }

  /** By session key, oldest first. */
  get bySession(): Map<string, OutboxMessage[]> {
    const oldestFirst = () => [...this.byId.values()].sort((a, b) => a.postedAt - b.postedAt);
    this.grouped ??= Map.groupBy(oldestFirst(), ({ to }) => sessionKey(to));
    return this.grouped;
  }

  /** Nothing if none waits for the session with this key. */
  countFor(key: string): number | undefined {
    return this.bySession.get(key)?.length;
  }

  get(id: string): OutboxMessage | undefined {
    return this.byId.get(id);
  }

  /** Posting one twice posts it once. */
  add(draft: Omit<OutboxMessage, "format" | "postedAt" | "handed">): void {
    this.lastPostedAt = Math.max(Date.now(), this.lastPostedAt + 1);
    if (!this.byId.has(draft.id)) this.save({ format: 1, ...draft, postedAt: this.lastPostedAt });
  }

  save(changed: OutboxMessage): void {
    writeJson(this.state.file("outbox", `${changed.id}.json`), changed);
    this.byId.set(changed.id, changed);
    this.grouped = undefined;
  }

  remove(id: string): void {
    this.byId.delete(id);
    this.grouped = undefined;
    rmSync(this.state.file("outbox", `${id}.json`), { force: true });
  }
}
