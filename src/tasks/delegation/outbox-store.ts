import { rmSync } from "node:fs";
import * as z from "zod";
import { entriesOf, peekJson, writeJson } from "../../platform/files";
import type { Log } from "../../platform/log";
import type { StateFolder } from "../../platform/state-folder";
import { sessionKey } from "../../protocol/session";

const letter = z.object({
  format: z.literal(1),
  /** Stands in its text, and nowhere else in a transcript. */
  id: z.string().regex(/^[\w-]+$/),
  to: z.object({ agent: z.string(), id: z.string() }),
  /** Orders a session's letters. */
  postedAt: z.number(),
  text: z.string(),
  /** The task that it reports on. */
  taskId: z.string().optional(),
  /** Saved before the agent gets it: from `offset` on, its transcript tells whether it arrived. */
  handed: z.object({ at: z.number(), offset: z.number() }).optional(),
});
export type Letter = z.output<typeof letter>;

/** `outbox/ID.json`: each message that no agent has yet been seen to receive. */
export class Letters {
  private readonly byId = new Map<string, Letter>();
  private grouped: Map<string, Letter[]> | undefined;
  private lastPostedAt = 0;

  constructor(
    private readonly state: StateFolder,
    log: Log,
  ) {
    for (const { name } of entriesOf(state.file("outbox")).filter((entry) => entry.name.endsWith(".json"))) {
      const { data } = letter.safeParse(peekJson(state.file("outbox", name)));
      if (data) this.byId.set(data.id, data);
      else log(`${state.file("outbox", name)} cannot be read, so it is not delivered`);
    }
  }

  get size(): number {
    return this.byId.size;
  }

  /** By session key, oldest first. */
  get bySession(): Map<string, Letter[]> {
    return Map.groupBy(
      [...this.byId.values()].sort((a, b) => a.postedAt - b.postedAt),
      ({ to }) => sessionKey(to),
    );
  }

  /** Nothing if none waits for the session with this key. */
  countFor(key: string): number | undefined {
    if (this.byId.size === 0) return undefined;
    this.grouped ??= this.bySession;
    return this.grouped.get(key)?.length;
  }

  get(id: string): Letter | undefined {
    return this.byId.get(id);
  }

  /** Posting one twice posts it once. */
  add(draft: Omit<Letter, "format" | "postedAt" | "handed">): void {
    this.lastPostedAt = Math.max(Date.now(), this.lastPostedAt + 1);
    if (!this.byId.has(draft.id)) this.save({ format: 1, ...draft, postedAt: this.lastPostedAt });
  }

  save(changed: Letter): void {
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
