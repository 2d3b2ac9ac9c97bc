import type { HookEvent } from "../agents/agent";
import { Emitter } from "../platform/events";
import { statOf } from "../platform/files";
import type { WriteActivity } from "../protocol/context";
import { FileVersions, stampOf } from "./file-versions";
import { remember } from "./recent";
import { SeenFiles, type UnseenChange } from "./seen-files";
import { DIRECTORY_LAG_MS, type SessionDirectory } from "./writer";

const MAX_FILES = 10_000;
const MAX_MODELS_OF_A_SESSION = 20;

/** A reason why a model's idea of a file may be out of date. Its key is the same for as long as there is nothing new to tell. */
export type Collision = { key: string } & (
  | { kind: "unsaved" }
  | { kind: "session"; other: string }
  | ({ kind: "disk" } & UnseenChange)
);

/** A session's own model, or one of its agent's helpers. */
export interface Model {
  session: string;
  subagentId?: string;
}

interface Footprint {
  /** By path, the tick at which the session last read or wrote the file, and at which it last wrote it. */
  looked: Map<string, number>;
  wrote: Map<string, number>;
  /** By path, the stamp that a write tool left the file with. */
  byTool: Map<string, string>;
  /** By path, the causes that it was held for and that the user is shown. `other` is the session, unless it was the user. */
  warned: Map<string, { key: string; other?: string }[]>;
  /** By the id of the helper, which is empty for the session's own model. */
  seen: Map<string, SeenFiles>;
  since: number;
  heardAt: number;
}

/** What a hook has said of files, by their real paths. */
type Activity = Pick<HookEvent, "command" | "excerpt"> & { read: string[]; written: string[] };

/** Knows who has changed which file, and what each live session has seen of it. All paths are real ones. */
export class Collisions {
  readonly changes = new Emitter();
  private readonly footprints = new Map<string, Footprint>();
  private readonly versions = new FileVersions();
  /** For each window, its files with unsaved changes, and the tick since which they have had them. */
  private readonly unsaved = new Map<object, Map<string, number>>();
  /** The files that have had unsaved changes, with the time at which those were saved or dropped. */
  private readonly edited = new Map<string, number>();
  private tick = 0;

  constructor(private readonly directory: SessionDirectory) {}

  get activity(): Pick<WriteActivity, "changed" | "collisions"> {
    const { directory } = this;
    const footprints = [...this.footprints];
    const writes = footprints.flatMap(([session, { wrote }]) => [...wrote.keys()].map((path) => ({ path, session })));
    const changed = [...Map.groupBy(writes, ({ path }) => path)].map(([path, its]) => ({
      path,
      writers: its.map(({ session }) => directory.nameOf(session)),
    }));
    const collisions = footprints.flatMap(([session, { warned }]) =>
      [...warned].flatMap(([path, causes]) =>
        causes
          .filter(({ key, other }) => (other ? this.footprints.has(other) : key === this.unsavedIn(path)?.key))
          .map(({ other }) => {
            const writer = directory.nameOf(session);
            const cause = other ? `after ${directory.nameOf(other)} had changed it` : "while you had unsaved changes";
            const message = `${writer} set out to write this file ${cause}.`;
            return { path, message, stopped: other ? undefined : { session, writer } };
          }),
      ),
    );
    return { changed, collisions };
  }

  /** There is nothing to show. */
  get isEmpty(): boolean {
    return this.footprints.values().every(({ wrote, warned }) => wrote.size + warned.size === 0);
  }

  isUnsaved(path: string): boolean {
    return this.unsavedIn(path) !== undefined;
  }

  before(model: Model, path: string): Collision[] {
    const { looked, since } = this.footprintOf(model.session);
    const byOthers = [...this.footprints].flatMap(([other, { wrote }]): Collision[] => {
      const wroteAt = wrote.get(path) ?? 0;
      const counts = other !== model.session && wroteAt > (looked.get(path) ?? 0) && this.directory.stateOf(other);
      return counts ? [{ kind: "session", key: `\0changed ${wroteAt}`, other }] : [];
    });
    const seen = this.seenBy(model);
    // A model may know a file in a way that no hook tells of, as from a search or a mention in the prompt.
    const wasSaved = Math.min(this.edited.get(path) ?? 0, statOf(path)?.ctimeMs ?? 0) > since;
    const change = seen.has(path) || wasSaved ? seen.changeOf(path) : undefined;
    const onDisk: Collision[] = change ? [{ kind: "disk", key: `\0disk ${++this.tick}`, ...change }] : [];
    return [this.unsavedIn(path) ?? [], byOthers, onDisk].flat();
  }

  note(model: Model, { command, read, written, excerpt }: Activity): void {
    const [{ looked, wrote, byTool }, seen] = [this.footprintOf(model.session), this.seenBy(model)];
    if (command === "starts") seen.startCommand();
    // Word of a save may come after the command's end.
    if (command === "ends") seen.endCommand((path) => this.isUnsaved(path));
    for (const path of [...read, ...written]) remember(looked, path, ++this.tick, MAX_FILES);
    for (const path of read) seen.noteRead(path, excerpt);
    for (const path of written) {
      remember(wrote, path, this.tick, MAX_FILES);
      remember(byTool, path, stampOf(path), MAX_FILES);
      seen.noteWrite(path);
      this.noteTouch(path, seen);
    }
    if (written.length > 0) this.changes.fire();
  }

  /** For what a checkpoint has found, which a shell command may have done. */
  noteChanges(session: string, paths: string[]): void {
    const { looked, wrote, byTool } = this.footprintOf(session);
    // A scan finds a tool's write again, perhaps after others have read it.
    const news = paths.filter((path) => byTool.get(path) !== stampOf(path)).slice(0, MAX_FILES);
    for (const path of news) for (const ticks of [looked, wrote]) remember(ticks, path, ++this.tick, MAX_FILES);
    if (news.length > 0) this.changes.fire();
  }

  /** Such a write had its rules, even if it was one of the session's helpers that made it. */
  wroteByTool(session: string, path: string): boolean {
    return this.footprints.get(session)?.byTool.has(path) ?? false;
  }

  noteWarning(model: Model, path: string, causes: Collision[]): void {
    if (causes.some(({ kind }) => kind === "unsaved")) this.seenBy(model).noteHold(path);
    const shown = causes.filter(({ kind }) => kind !== "disk");
    if (shown.length === 0) return;
    remember(this.footprintOf(model.session).warned, path, shown, MAX_FILES);
    this.changes.fire();
  }

  setUnsaved(window: object, paths: string[]): void {
    const earlier = this.unsaved.get(window);
    const now = new Map(paths.map((path) => [path, earlier?.get(path) ?? ++this.tick]));
    for (const path of earlier?.keys().filter((one) => !now.has(one)) ?? []) {
      remember(this.edited, path, Date.now(), MAX_FILES);
      this.noteTouch(path);
    }
    if (now.size > 0) this.unsaved.set(window, now);
    else this.unsaved.delete(window);
    this.changes.fire();
  }

  /** Forgets the sessions that have ended. */
  sweep(): void {
    for (const [session, { heardAt }] of this.footprints) {
      if (this.directory.stateOf(session) || Date.now() - heardAt < DIRECTORY_LAG_MS) continue;
      this.footprints.delete(session);
      this.changes.fire();
    }
  }

  private noteTouch(path: string, by?: SeenFiles): void {
    for (const { seen } of this.footprints.values())
      for (const files of seen.values()) if (files !== by) files.noteTouch(path);
  }

  private unsavedIn(path: string): Collision | undefined {
    const since = this.unsaved.values().find((files) => files.has(path));
    return since && { kind: "unsaved", key: `\0unsaved ${since.get(path)}` };
  }

  private seenBy({ session, subagentId = "" }: Model): SeenFiles {
    const { seen } = this.footprintOf(session);
    const files = seen.get(subagentId) ?? new SeenFiles(this.versions);
    // The session's own model is never the one that is dropped.
    const own = seen.get("");
    if (own) remember(seen, "", own, MAX_MODELS_OF_A_SESSION);
    return remember(seen, subagentId, files, MAX_MODELS_OF_A_SESSION);
  }

  private footprintOf(session: string): Footprint {
    const heardAt = Date.now();
    const known = this.footprints.get(session);
    const footprint = known ?? {
      looked: new Map(),
      wrote: new Map(),
      byTool: new Map(),
      warned: new Map(),
      seen: new Map(),
      since: this.directory.startOf(session) ?? heardAt,
      heardAt,
    };
    this.footprints.set(session, Object.assign(footprint, { heardAt }));
    return footprint;
  }
}
