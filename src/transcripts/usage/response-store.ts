import { randomUUID } from "node:crypto";
import { existsSync, renameSync, rmSync } from "node:fs";
import type { DatabaseSync, SQLInputValue, StatementSync } from "node:sqlite";
import type { TranscriptSummary } from "../../agents/transcript-format";
import { messageOf } from "../../platform/errors";
import type { Log } from "../../platform/log";
import { isDamage, openDatabase } from "../../platform/sqlite";
import { sessionKey } from "../../protocol/session";
import type { ResponseRow } from "./response-rows";

/** Files that were made this close together were copied together, so their order says nothing. */
const SAME_BIRTH_MS = 200;

/** A session's responses lie together, since they are written and read together. */
const TABLES = `
  CREATE TABLE IF NOT EXISTS identity (id TEXT NOT NULL);
  CREATE TABLE IF NOT EXISTS sessions (
    number INTEGER PRIMARY KEY, key TEXT UNIQUE NOT NULL, parent TEXT, cwd TEXT, rates TEXT,
    bornAt REAL NOT NULL, lastAt REAL NOT NULL, revision INTEGER NOT NULL DEFAULT 0);
  CREATE TABLE IF NOT EXISTS responses (
    session INTEGER NOT NULL, id INTEGER UNIQUE NOT NULL, at INTEGER NOT NULL, model TEXT NOT NULL, provider TEXT,
    input INTEGER, output INTEGER, cacheRead INTEGER, cacheWrite INTEGER, cacheWriteHour INTEGER, costUsd REAL,
    PRIMARY KEY (session, id)) WITHOUT ROWID`;

const RESPONSE = "INTO responses VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)";
/** Nearly all are new, and this takes half the time of the next. */
const ADD_RESPONSE = `INSERT OR IGNORE ${RESPONSE}`;
const PUT_RESPONSE = `INSERT ${RESPONSE}
  ON CONFLICT DO UPDATE SET
    input = max(input, excluded.input), output = max(output, excluded.output),
    cacheRead = max(cacheRead, excluded.cacheRead), cacheWrite = max(cacheWrite, excluded.cacheWrite),
    cacheWriteHour = max(cacheWriteHour, excluded.cacheWriteHour), costUsd = coalesce(excluded.costUsd, costUsd)
  RETURNING session`;

interface StoredSession {
  number: number;
  key: string;
  bornAt: number;
  lastAt: number;
}

export type SessionTotals = Pick<TranscriptSummary, "tokens" | "costUsd">;

/**
 * One row for each response of a model, with numbers and no words. It is no cache: it outlasts the transcripts.
 * A response that several sessions hold belongs to the one that they were forked from.
 */
export class ResponseStore {
  /** Changes when the store is made anew, and all transcripts must be counted again. */
  id = "";
  /** Why responses have been lost since `open`. */
  failure: string | undefined;
  private database: DatabaseSync | undefined;
  private readonly statements = new Map<string, StatementSync>();

  constructor(
    readonly path: string,
    private readonly log: Log,
  ) {
    this.open();
  }

  get damagedPath(): string {
    return `${this.path}.damaged`;
  }

  open(): void {
    this.close();
    this.failure = undefined;
    for (const isLastTry of [false, true]) {
      try {
        // Those of a file that was deleted would be taken for the new one's.
        if (!existsSync(this.path)) for (const suffix of ["-wal", "-shm"]) rmSync(this.path + suffix, { force: true });
        this.database = openDatabase(this.path);
        this.database.exec(
          `PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA cache_size = -8000; ${TABLES}`,
        );
        if (!this.get("SELECT id FROM identity")) this.get("INSERT INTO identity VALUES (?)", randomUUID());
        this.id = this.get<{ id: string }>("SELECT id FROM identity")?.id ?? "";
        return;
      } catch (error) {
        if (isDamage(error) && !isLastTry) this.setAside();
        else this.fail(error);
        if (this.failure) return;
      }
    }
  }

  /** Gives the totals of this session, and of each that has lost responses to it, by their keys. */
  add(agent: string, summary: TranscriptSummary, bornAt: number, rows: ResponseRow[]) {
    const totals = new Map<string, SessionTotals>();
    try {
      if (!this.database) return totals;
      if (!this.database.isTransaction) this.database.exec("BEGIN");
      const own = this.putSession(agent, summary, bornAt);
      const changed = new Map([[own.number, own]]);
      for (const row of rows) {
        const loser = this.putResponse(own, row);
        if (loser) changed.set(loser.number, loser);
      }
      for (const { number, key } of changed.values()) totals.set(key, this.totalsAfterChange(number));
    } catch (error) {
      this.fail(error);
    }
    return totals;
  }

  /** Whether it must be opened again, and all transcripts counted again. */
  get isOutOfOrder(): boolean {
    return this.failure !== undefined || !existsSync(this.path);
  }

  /** Says whether all that was added is stored. */
  commit(): boolean {
    try {
      if (this.database?.isTransaction) this.database.exec("COMMIT; PRAGMA shrink_memory");
    } catch (error) {
      this.fail(error);
    }
    return this.failure === undefined;
  }

  /** Gives up what was added since the last commit, until it is opened again. */
  fail(error: unknown): void {
    this.log("Could not store usage", error);
    this.failure = `Usage cannot be stored in ${this.path}: ${messageOf(error)}.`;
    if (isDamage(error)) this.setAside();
    else this.close();
  }

  /** A damaged file is kept, since it may hold all that is known of deleted transcripts. */
  setAside(): void {
    this.close();
    for (const suffix of ["", "-wal", "-shm"])
      if (existsSync(this.path + suffix)) renameSync(this.path + suffix, this.damagedPath + suffix);
  }

  private putSession(agent: string, { id, parentId, cwd, rates, updatedAt = 0 }: TranscriptSummary, bornAt: number) {
    const parent = parentId ? sessionKey({ agent, id: parentId }) : null;
    return this.get(
      `INSERT INTO sessions (key, parent, cwd, rates, bornAt, lastAt) VALUES (?, ?, ?, ?, ?, ?)
        ON CONFLICT DO UPDATE SET
          cwd = iif(excluded.lastAt >= lastAt, coalesce(excluded.cwd, cwd), cwd), rates = coalesce(excluded.rates, rates),
          bornAt = min(bornAt, excluded.bornAt), lastAt = max(lastAt, excluded.lastAt)
        RETURNING number, key, bornAt, lastAt`,
      ...[sessionKey({ agent, id }), parent, cwd ?? null, rates ? JSON.stringify(rates) : null, bornAt, updatedAt],
    ) as StoredSession;
  }

  /** Gives the session that it was taken from, if any. */
  private putResponse(own: StoredSession, row: ResponseRow): StoredSession | undefined {
    if (this.statement(ADD_RESPONSE)?.run(own.number, ...row).changes) return undefined;
    const { session } = this.get(PUT_RESPONSE, own.number, ...row) as { session: number };
    if (session === own.number) return undefined;
    const holder = this.get(
      "SELECT number, key, bornAt, lastAt FROM sessions WHERE number = ?",
      session,
    ) as StoredSession;
    if (!cameFirst(own, holder)) return undefined;
    this.get("UPDATE responses SET session = ? WHERE id = ?", own.number, row[0]);
    return holder;
  }

  private totalsAfterChange(session: number): SessionTotals {
    this.get("UPDATE sessions SET revision = revision + 1 WHERE number = ?", session);
    const { tokens, costUsd } = this.get(
      "SELECT total(input + output + cacheRead + cacheWrite) AS tokens, total(costUsd) AS costUsd FROM responses WHERE session = ?",
      session,
    ) as SessionTotals;
    return { tokens: tokens || undefined, costUsd: costUsd || undefined };
  }

  private get<Row>(sql: string, ...values: SQLInputValue[]): Row | undefined {
    return this.statement(sql)?.get(...values) as Row | undefined;
  }

  private statement(sql: string): StatementSync | undefined {
    const statement = this.statements.get(sql) ?? this.database?.prepare(sql);
    if (statement) this.statements.set(sql, statement);
    return statement;
  }

  close(): void {
    this.database?.close();
    this.database = undefined;
    this.statements.clear();
  }
}

/** A fork's file may hold no sign that it is one, but it is younger than its origin's. */
function cameFirst(a: StoredSession, b: StoredSession): boolean {
  const areTwins = Math.abs(a.bornAt - b.bornAt) < SAME_BIRTH_MS;
  return ((areTwins && a.lastAt - b.lastAt) || a.bornAt - b.bornAt) < 0;
}
