import { createHash } from "node:crypto";
import { rmSync } from "node:fs";
import { join } from "node:path";
import { entriesOf, peekJson, statOf, writeJson } from "../platform/files";
import { fieldsOf, listOf } from "../platform/json";
import type { Log } from "../platform/log";
import type { StateFolder } from "../platform/state-folder";
import type { GivenRule } from "../protocol/context";

const FORMAT = 1;
const MAX_RULES_OF_A_SESSION = 500;
const MAX_PAUSED = 200;
const KEEP_MS = 30 * 86_400_000;

/** What outlives the hub: the rules that each session was given, and that writes without waiting for rules. */
export class Ledger {
  readonly paused: Set<string>;
  private readonly unsaved = new Map<string, GivenRule[]>();
  private readonly folder: string;
  private readonly pausedFile: string;

  constructor(
    state: StateFolder,
    private readonly log: Log,
  ) {
    this.folder = state.file("context", "given");
    this.pausedFile = pausedFileIn(state);
    this.paused = pausedSessionsIn(state);
    for (const path of entriesOf(this.folder).map(({ name }) => join(this.folder, name))) {
      if (Date.now() - (statOf(path)?.mtimeMs ?? 0) > KEEP_MS) rmSync(path, { force: true, recursive: true });
    }
  }

  /** Oldest first. */
  givenTo(session: string): GivenRule[] {
    const saved = stored(this.fileOf(session), "given") as unknown as GivenRule[];
    return [...saved, ...(this.unsaved.get(session) ?? [])].slice(-MAX_RULES_OF_A_SESSION);
  }

  /** It is saved once the agent has had its answer. What finds no room is kept, and saved with the next. */
  record(session: string, rule: GivenRule): void {
    const rules = this.unsaved.get(session) ?? [];
    this.unsaved.set(session, [...rules, rule].slice(-MAX_RULES_OF_A_SESSION));
    setTimeout(() => this.unsaved.has(session) && this.save(session));
  }

  setPaused(session: string, paused: boolean): void {
    if (paused) this.paused.add(session);
    else this.paused.delete(session);
    const sessions = [...this.paused].slice(-MAX_PAUSED).map((key) => ({ key }));
    writeJson(this.pausedFile, { format: FORMAT, sessions });
  }

  private save(session: string): void {
    try {
      writeJson(this.fileOf(session), { format: FORMAT, session, given: this.givenTo(session) });
      this.unsaved.delete(session);
    } catch (error) {
      this.log("Could not save the rules that a session was given", error);
    }
  }

  private fileOf(session: string): string {
    return join(this.folder, `${createHash("sha256").update(session).digest("hex").slice(0, 32)}.json`);
  }
}

const pausedFileIn = (state: StateFolder) => state.file("context", "paused.json");

export function pausedSessionsIn(state: StateFolder): Set<string> {
  return new Set(stored(pausedFileIn(state), "sessions").map(({ key }) => String(key)));
}

function stored(path: string, field: string) {
  const saved = fieldsOf(peekJson(path));
  return saved.format === FORMAT ? listOf(saved[field]) : [];
}
