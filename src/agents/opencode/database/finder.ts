import { basename, dirname } from "node:path";
import { messageOf } from "../../../platform/errors";
import { statOf } from "../../../platform/files";
import { FolderWatchers } from "../../../platform/folder-watchers";
import { type FinderListener, nestedReference, partsOfReference, type TranscriptFinder } from "../../transcript-source";
import { query } from "./queries";
import type { Mark, SessionRow } from "./session-rows";

/** A write shows in a file's time a moment before it can be read, and that time is coarse. */
const SETTLED_AFTER_MS = 2000;
const LOOK_AGAIN_MS = 100;
/** OpenCode makes the file first, and then its tables. */
const CREATED_WITHIN_MS = 30_000;

export class DatabaseFinder implements TranscriptFinder {
  problem: string | undefined;
  /** By id. Nothing before the first look. */
  sessions: Map<string, SessionRow> | undefined;
  private readonly watchers = new FolderWatchers();
  private mark: Mark | undefined;
  /** How the files stood at the last look, and at the last look at every session. */
  private readonly seen: { last?: string; whole?: string } = {};
  private lookingAgain: NodeJS.Timeout | undefined;

  constructor(
    private readonly path: string,
    private readonly listener: FinderListener,
  ) {}

  covers(reference: string): boolean {
    return partsOfReference(reference).holder === this.path;
  }

  async catchUp(thorough: boolean): Promise<void> {
    const database = statOf(this.path);
    if (!database) return this.forgetAll(undefined);
    this.watchers.add(dirname(this.path), (name) => this.suspect(name));
    // A reader makes an empty log.
    const files = [database, statOf(`${this.path}-wal`)].filter((stats) => stats && stats.size > 0);
    const standing = JSON.stringify(files.map((stats) => [stats?.ino, stats?.size, stats?.mtimeMs]));
    if (standing === (thorough ? this.seen.whole : this.seen.last)) return;
    const isSettled = files.every((stats) => Math.abs(Date.now() - (stats?.mtimeMs ?? 0)) > SETTLED_AFTER_MS);
    try {
      const missing = await this.look(thorough ? undefined : this.mark);
      const isBeingMade = missing && !isSettled && Date.now() - database.birthtimeMs < CREATED_WITHIN_MS;
      const unknownForm = `${this.path} has no column ${missing}, so Handbell cannot list OpenCode's sessions. Update Handbell or OpenCode, whichever is older.`;
      if (missing) this.forgetAll(isBeingMade ? undefined : unknownForm);
      else this.problem = undefined;
      this.seen.last = isSettled ? standing : undefined;
      if (thorough) this.seen.whole = this.seen.last;
    } catch (error) {
      this.problem = `${this.path} cannot be read, so OpenCode's sessions may be missing or out of date: ${messageOf(error)}.`;
    }
  }

  /** Gives the column that it misses, if the database is of another form. */
  private async look(since: Mark | undefined): Promise<string | undefined> {
    const known = this.sessions ?? new Map<string, SessionRow>();
    const unfinished = [...known].flatMap(([id, { isUnfinished }]) => (isUnfinished ? id : []));
    const found = await query(this.path, "look", since, unfinished);
    if ("missingColumn" in found) return found.missingColumn;
    const present = new Set(found.rows.map(({ summary }) => summary.id));
    this.sessions = known;
    for (const id of since ? [] : known.keys()) if (!present.has(id)) this.report(id, undefined);
    for (const row of found.rows) this.report(row.summary.id, row);
    this.mark = found.mark;
    return since && known.size !== found.total ? this.look(undefined) : undefined;
  }

  private suspect(name = basename(this.path)): void {
    if (!name.startsWith(basename(this.path)) || name.endsWith("-shm")) return;
    this.listener.onSuspicion();
    clearTimeout(this.lookingAgain);
    this.lookingAgain = setTimeout(this.listener.onSuspicion, LOOK_AGAIN_MS).unref();
  }

  private forgetAll(problem: string | undefined): void {
    this.sessions ??= new Map();
    for (const id of this.sessions.keys()) this.report(id, undefined);
    [this.problem, this.mark] = [problem, undefined];
  }

  private report(id: string, row: SessionRow | undefined): void {
    if (row) this.sessions?.set(id, row);
    else this.sessions?.delete(id);
    this.listener.report(nestedReference(this.path, id), row);
  }
}
