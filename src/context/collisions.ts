import { Emitter } from "../platform/events";
import type { WriteActivity } from "../protocol/context";
import { DIRECTORY_LAG_MS, type SessionDirectory } from "./writer";

const MAX_FILES_OF_A_SESSION = 10_000;

/** A reason why a session's idea of a file may be out of date. */
export interface Collision {
  /** The same for as long as there is nothing new to tell. */
  key: string;
  /** The session that changed the file; none if it is the user. */
  other?: string;
}

interface Footprint {
  /** By path, the tick at which the session last read or wrote the file, and at which it last wrote it. */
  looked: Map<string, number>;
  wrote: Map<string, number>;
  /** By path, what it was held for. */
  warned: Map<string, Collision[]>;
  heardAt: number;
}

/** Knows who has changed which file: live sessions, and the user in a window. All paths are real ones. */
export class Collisions {
  readonly changes = new Emitter();
  private readonly footprints = new Map<string, Footprint>();
  /** For each window, its files with unsaved changes, and the tick since which they have had them. */
  private readonly unsaved = new Map<object, Map<string, number>>();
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
          .map(({ other }) =>
            other ? `after ${directory.nameOf(other)} had changed it` : "while you had unsaved changes",
          )
          .map((cause) => ({ path, message: `${directory.nameOf(session)} set out to write this file ${cause}.` })),
      ),
    );
    return { changed, collisions };
  }

  get isEmpty(): boolean {
    return this.footprints.size === 0;
  }

  before(session: string, path: string): Collision[] {
    const lookedAt = this.footprints.get(session)?.looked.get(path) ?? 0;
    const byOthers = [...this.footprints].flatMap(([other, { wrote }]) => {
      const wroteAt = wrote.get(path) ?? 0;
      const counts = other !== session && wroteAt > lookedAt && this.directory.stateOf(other);
      return counts ? [{ key: `\0changed ${wroteAt}`, other }] : [];
    });
    return [this.unsavedIn(path) ?? [], byOthers].flat();
  }

  noteRead(session: string, path: string): void {
    remember(this.footprintOf(session).looked, path, ++this.tick);
  }

  noteWrite(session: string, path: string): void {
    this.noteRead(session, path);
    remember(this.footprintOf(session).wrote, path, this.tick);
    this.changes.fire();
  }

  noteWarning(session: string, path: string, causes: Collision[]): void {
    remember(this.footprintOf(session).warned, path, causes);
    this.changes.fire();
  }

  setUnsaved(window: object, paths: string[]): void {
    const earlier = this.unsaved.get(window);
    this.unsaved.set(window, new Map(paths.map((path) => [path, earlier?.get(path) ?? ++this.tick])));
    if (paths.length === 0) this.unsaved.delete(window);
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

  private unsavedIn(path: string): Collision | undefined {
    const since = this.unsaved.values().find((files) => files.has(path));
    return since && { key: `\0unsaved ${since.get(path)}` };
  }

  private footprintOf(session: string): Footprint {
    const known = this.footprints.get(session) ?? { looked: new Map(), wrote: new Map(), warned: new Map() };
    const footprint = { ...known, heardAt: Date.now() };
    this.footprints.set(session, footprint);
    return footprint;
  }
}

function remember<Value>(byPath: Map<string, Value>, path: string, value: Value): void {
  byPath.delete(path);
  byPath.set(path, value);
  const [oldest = ""] = byPath.keys();
  if (byPath.size > MAX_FILES_OF_A_SESSION) byPath.delete(oldest);
}
