import { rmSync } from "node:fs";
import { join } from "node:path";
import * as z from "zod";
import { Emitter } from "../../platform/events";
import { entriesOf, peekJson, writeJson } from "../../platform/files";
import type { Log } from "../../platform/log";
import type { StateFolder } from "../../platform/state-folder";
import { shortDigestOf } from "./checkpoint-store";

const MAX_LOADED_OWNERS = 100;

const change = z.object({ path: z.string(), before: z.string().optional(), after: z.string().optional() });
const head = z.object({ commit: z.string(), branch: z.string() });

const storedTurn = z.looseObject({
  format: z.literal(1),
  id: z.string(),
  /** A session's key, or `task:ID`. */
  owner: z.string(),
  prompt: z.string(),
  startedAt: z.number(),
  endedAt: z.number().optional(),
  checkout: z.string().optional(),
  /** The name of the store that has its versions. */
  store: z.string().optional(),
  noCheckpoint: z.string().optional(),
  /** Why its checkpoint may lack some changes. */
  gap: z.string().optional(),
  /** Oldest first. A file has several if someone else changed it in between. `undo` is the time of the undo that took it out. */
  changes: z.array(change.extend({ isAuthorUnknown: z.boolean().optional(), undo: z.number().optional() })),
  leftOut: z.array(z.string()),
  /** Files that came from a place with no checkpoint. To take them out would lose them. */
  movedIn: z.array(z.string()).optional(),
  /** Files that git ignores, which a tool wrote. */
  ignored: z.array(z.string()),
  headAtStart: head.optional(),
  headAtEnd: head.optional(),
  /** The lines added and removed in each text file, once they have been counted. */
  lines: z.array(z.tuple([z.string(), z.number(), z.number()])).optional(),
  /** Oldest first, each with what it did to the files. */
  undos: z.array(z.object({ at: z.number(), applied: z.array(change) })),
  /** The files that the agent has been told are undone. */
  toldUndone: z.array(z.string()),
});

export type TurnRecord = z.output<typeof storedTurn>;
export type RecordedChange = TurnRecord["changes"][number];

export const ownerOfTask = (id: string) => `task:${id}`;
export const taskOfOwner = (owner: string) => /^task:(.*)/.exec(owner)?.[1];

/** The turns of every session and task, in a folder for each and a file for each turn. */
export class TurnLog {
  readonly changes = new Emitter<TurnRecord>();
  private readonly folder: string;
  private readonly loaded = new Map<string, TurnRecord[]>();

  constructor(
    state: StateFolder,
    private readonly log: Log,
  ) {
    this.folder = state.file("turns");
  }

  /** Oldest first. */
  of(owner: string): TurnRecord[] {
    const turns = this.loaded.get(owner) ?? this.read(join(this.folder, shortDigestOf(owner)));
    this.loaded.delete(owner);
    this.loaded.set(owner, turns);
    const [oldest, its] = this.loaded.entries().next().value ?? [];
    if (oldest && this.loaded.size > MAX_LOADED_OWNERS && its?.every(({ endedAt }) => endedAt))
      this.loaded.delete(oldest);
    return turns;
  }

  /** False on a full disk. The turn is then known for as long as this hub lives. */
  save(turn: TurnRecord): boolean {
    const turns = this.of(turn.owner);
    if (!turns.includes(turn)) turns.push(turn);
    try {
      writeJson(this.fileOf(turn), turn);
      return true;
    } catch (error) {
      this.log("Could not save a turn", error);
      return false;
    } finally {
      this.changes.fire(turn);
    }
  }

  remove(turn: TurnRecord): void {
    const turns = this.loaded.get(turn.owner)?.filter(({ id }) => id !== turn.id);
    if (turns) this.loaded.set(turn.owner, turns);
    rmSync(this.fileOf(turn), { force: true });
    const folder = join(this.folder, shortDigestOf(turn.owner));
    if (entriesOf(folder).length === 0) rmSync(folder, { force: true, recursive: true });
  }

  /** One owner's at a time. */
  *everyOwners(): Generator<TurnRecord[]> {
    for (const turns of this.loaded.values().toArray()) yield turns;
    const known = new Set(this.loaded.keys().map(shortDigestOf));
    for (const { name } of entriesOf(this.folder)) if (!known.has(name)) yield this.read(join(this.folder, name));
  }

  private read(folder: string): TurnRecord[] {
    return entriesOf(folder)
      .filter(({ name }) => name.endsWith(".json"))
      .flatMap(({ name }) => storedTurn.safeParse(peekJson(join(folder, name))).data ?? [])
      .sort((a, b) => a.startedAt - b.startedAt);
  }

  private fileOf({ owner, id }: TurnRecord): string {
    return join(this.folder, shortDigestOf(owner), `${id}.json`);
  }
}
