import { rmSync } from "node:fs";
import type { DatabaseSync, SQLInputValue, StatementSync } from "node:sqlite";
import { isDamage, openDatabase } from "../../platform/sqlite";

/** Raise it when the tables or the words in them change: the index is then made anew. */
const VERSION = 2;

/** A passage's id is its transcript's id followed by this many bits of its own number. Number 0 is the title. */
export const PASSAGE_BITS = 24;

/** What is searched apart: each has a table of words, and its own half of a transcript's passage numbers. */
export const SHELVES = {
  messages: { table: "words", half: 0 },
  tools: { table: "tool_words", half: 1 },
};
export type Shelf = (typeof SHELVES)[keyof typeof SHELVES];

const TABLES = `
  CREATE TABLE transcripts (
    id INTEGER PRIMARY KEY, path TEXT UNIQUE NOT NULL, session TEXT NOT NULL, lastAt INTEGER NOT NULL DEFAULT 0, progress TEXT NOT NULL);
  CREATE TABLE passages (id INTEGER PRIMARY KEY, starts TEXT NOT NULL, text TEXT NOT NULL);
  CREATE VIRTUAL TABLE words USING fts5(text, humps, content = '', contentless_delete = 1, tokenize = 'ascii');
  CREATE VIRTUAL TABLE tool_words USING fts5(text, humps, content = '', contentless_delete = 1, tokenize = 'ascii');
  CREATE TABLE edits (transcript INTEGER, file TEXT, offset INTEGER, at INTEGER, PRIMARY KEY (transcript, file)) WITHOUT ROWID;
  CREATE INDEX edits_by_file ON edits (file);
  PRAGMA user_version = ${VERSION}`;

export class IndexDamaged extends Error {
  override name = "IndexDamaged";
}

/** The search index on disk. It is only a cache: one that cannot be read is made anew. */
export class SearchStore {
  private database: DatabaseSync | undefined;
  private readonly statements = new Map<string, StatementSync>();

  constructor(private readonly path: string) {}

  all<Row>(sql: string, ...values: SQLInputValue[]): Row[] {
    return this.statement(sql).all(...values) as Row[];
  }

  run(sql: string, ...values: SQLInputValue[]): number {
    return Number(this.statement(sql).run(...values).lastInsertRowid);
  }

  rollBack(): void {
    if (this.database?.isTransaction) this.run("ROLLBACK");
  }

  /** Runs the job, and throws the index away if the job finds it damaged. */
  async mending<Result>(job: () => Result | Promise<Result>): Promise<Result> {
    try {
      return await job();
    } catch (error) {
      if (!isDamage(error)) throw error;
      this.discard();
      throw new IndexDamaged("The search index was damaged, and is being built again. Try again in a moment.");
    }
  }

  private statement(sql: string): StatementSync {
    const statement = this.statements.get(sql) ?? (this.database ?? this.open()).prepare(sql);
    this.statements.set(sql, statement);
    return statement;
  }

  private open(): DatabaseSync {
    try {
      this.database = openDatabase(this.path);
      if (this.database.prepare("PRAGMA user_version").get()?.user_version !== VERSION) {
        this.discard();
        this.database = openDatabase(this.path);
        this.database.exec(`PRAGMA journal_mode = WAL; BEGIN; ${TABLES}; COMMIT`);
      }
      this.database.exec("PRAGMA synchronous = OFF; PRAGMA journal_size_limit = 8000000; PRAGMA secure_delete = ON");
      return this.database;
    } catch (error) {
      this.close();
      throw error;
    }
  }

  private discard(): void {
    this.close();
    for (const suffix of ["", "-wal", "-shm"]) rmSync(this.path + suffix, { force: true });
  }

  private close(): void {
    this.database?.close();
    this.database = undefined;
    this.statements.clear();
  }
}
