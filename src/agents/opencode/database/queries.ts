import { join } from "node:path";
import { isMainThread } from "node:worker_threads";
import { JobThread } from "../../../platform/installation/job-thread";
import { reading, type Select } from "./connection";
import { readSession } from "./digest";
import { outline, stretchOf } from "./message-rows";
import { look, sessionRow } from "./session-rows";

const QUERIES = { look, sessionRow, readSession, outline, stretchOf };
const REST_AFTER_MS = 30_000;

type Queries = typeof QUERIES;
type Values<Name extends keyof Queries> = Queries[Name] extends (select: Select, ...values: infer Rest) => unknown
  ? Rest
  : never;

const thread = new JobThread(() => join(__dirname, "opencode-database.js"), { restAfterMs: REST_AFTER_MS });

export function queryHere<Name extends keyof Queries>(
  path: string,
  name: Name,
  ...values: Values<Name>
): ReturnType<Queries[Name]> {
  return reading(path, (select) => Reflect.apply(QUERIES[name], undefined, [select, ...values]));
}

/** SQLite blocks, and agents wait for the hub's main thread, so that one hands its queries to another. */
export async function query<Name extends keyof Queries>(
  path: string,
  name: Name,
  ...values: Values<Name>
): Promise<ReturnType<Queries[Name]>> {
  return isMainThread ? thread.run("query", [path, name, ...values]) : queryHere(path, name, ...values);
}
