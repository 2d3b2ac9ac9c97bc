import assert from "node:assert/strict";
import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { opencodeRig } from "../test/support/rigs/opencode";
import { until } from "../test/support/until";
import { World } from "../test/support/world";
import { median, report, USUAL_SESSIONS, withHistory } from "./measure";

const TURNS = 15;

/** Copies the rows of one real turn. */
function multiply(database: DatabaseSync): void {
  const counting = (count: number) =>
    `(WITH RECURSIVE numbers(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < ${count}) SELECT n FROM numbers)`;
  const copy = (table: string, from: string, changed: Record<string, string>) => {
    const columns = database
      .prepare(`PRAGMA table_info(${table})`)
      .all()
      .map(({ name }) => changed[name] ?? `${table}.${name}`);
    database.exec(`INSERT INTO ${table} SELECT ${columns} FROM ${table}, ${from}`);
  };
  const [sessions, turns] = [`${counting(USUAL_SESSIONS - 1)} AS s`, `${counting(TURNS)} AS t`];
  const renamed = (column: string) => `${column} || '_' || s.n || '_' || t.n`;
  const ofCopy = { id: renamed("id"), session_id: "session_id || s.n", time_created: "time_created + t.n * 10000" };
  copy("session", sessions, { id: "id || s.n", time_updated: "time_updated - s.n" });
  copy("message", `${sessions}, ${turns}`, {
    ...ofCopy,
    data: "json_set(data, '$.time.created', time_created + s.n * 100 + t.n)",
  });
  copy("part", `${sessions}, ${turns}`, { ...ofCopy, message_id: renamed("message_id") });
}

async function timeListing(world: World): Promise<number> {
  await world.ask("usage", { by: "day", timeZone: "UTC" });
  await world.ask("completeIndex", {});
  assert.equal((await world.sessions()).length, USUAL_SESSIONS);
  return median(41, () => world.ask("sessions", { fresh: true }));
}

export async function opencodeListing(): Promise<void> {
  let ofClaude = 0;
  await withHistory(["claude"], USUAL_SESSIONS, async (world) => {
    ofClaude = await timeListing(world);
  });
  const world = await World.create(opencodeRig);
  try {
    world.model.on(
      "Read it",
      { calls: [opencodeRig.tools.read(world.write("a.txt", "some text\n".repeat(600)))] },
      { text: "Read." },
    );
    await world.runOutside("Read it");
    const database = new DatabaseSync(join(world.home, opencodeRig.homeFolder, "opencode.db"));
    multiply(database);
    const ours = await timeListing(world);
    report(
      "List OpenCode's sessions, request to a running hub",
      "as quick as Claude's",
      `${ours.toFixed(0)} ms against ${ofClaude.toFixed(0)} ms`,
      ours <= ofClaude * 1.1,
    );

    const { pid } = await world.json(["hub", "status"]);
    const bytesRead = () => Number(/rchar: (\d+)/.exec(world.read(`/proc/${pid}/io`))[1]);
    const before = bytesRead();
    database.exec(`UPDATE session SET title = 'Renamed', time_updated = ${Date.now()} WHERE rowid = 1`);
    await until("the new title", async () =>
      (await world.ask("sessions", {})).sessions.some(({ title }) => title === "Renamed"),
    );
    const [{ size }] = database
      .prepare("SELECT page_count * page_size AS size FROM pragma_page_count(), pragma_page_size()")
      .all();
    const read = bytesRead() - before;
    report(
      "A change in OpenCode's database",
      "reads no other session's messages",
      `${Math.round(read / 1024)} KB read in all, of ${Math.round(size / 1024)} KB`,
      read < size / 20,
    );
    database.close();
  } finally {
    await world.dispose();
  }
}
