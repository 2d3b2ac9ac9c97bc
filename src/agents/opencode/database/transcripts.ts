import { isMainThread } from "node:worker_threads";
import { unlessItFails } from "../../../platform/errors";
import { statOf } from "../../../platform/files";
import { partsOfReference, type TranscriptReference, type TranscriptSource } from "../../transcript-source";
import { databaseIn } from "../folders";
import type { Progress } from "./digest";
import { DatabaseFinder } from "./finder";
import { OpenSession } from "./open-session";
import { query, queryHere } from "./queries";
import type { SessionRow } from "./session-rows";

const finders = new Map<string, DatabaseFinder>();

/** All sessions lie in one database. A reference is its path and a session's id. */
export const transcripts: TranscriptSource<Progress> = {
  version: 1,
  roots: (home, env) => [databaseIn(home, env)],
  referenceTo: (name) => name,
  endOf: (reference) => rowOf(reference)?.messages ?? 0,

  finderFor(path, listener) {
    const finder = new DatabaseFinder(path, listener);
    finders.set(path, finder);
    return finder;
  },

  stampOf(reference) {
    const { holder } = partsOfReference(reference);
    // Of a database that no finder has looked at, the main thread knows only the file.
    const file = isMainThread && !finders.get(holder)?.sessions && (statOf(`${holder}-wal`) ?? statOf(holder));
    if (file) return { size: file.size, modifiedAt: file.mtimeMs };
    const row = rowOf(reference);
    return row && { size: row.size, modifiedAt: row.modifiedAt };
  },

  glance: rowOf,

  async read(reference, earlier) {
    const { holder, id = "" } = partsOfReference(reference);
    return (statOf(holder) && (await query(holder, "readSession", id, earlier?.progress))) || gone(reference);
  },

  async open(reference, use) {
    const { holder, id = "" } = partsOfReference(reference);
    return statOf(holder) ? use(new OpenSession(holder, await query(holder, "outline", id))) : gone(reference);
  },
};

function rowOf(reference: TranscriptReference): SessionRow | undefined {
  const { holder, id = "" } = partsOfReference(reference);
  return isMainThread
    ? structuredClone(finders.get(holder)?.sessions?.get(id))
    : unlessItFails(() => queryHere(holder, "sessionRow", id));
}

function gone(reference: TranscriptReference): never {
  throw Object.assign(new Error(`${reference} does not exist.`), { code: "ENOENT" });
}
