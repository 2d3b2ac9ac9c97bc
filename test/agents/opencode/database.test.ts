import assert from "node:assert/strict";
import { readdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { findingOnly } from "../../support/doctor";
import { opencodeRig } from "../../support/rigs/opencode";
import { until } from "../../support/until";
import { type World, worldForSteps } from "../../support/world";

describe("OpenCode's database", () => {
  let world: World;
  let id: string;
  const change = (sql: string) => {
    const database = new DatabaseSync(join(world.home, opencodeRig.homeFolder, "opencode.db"));
    database.exec(sql);
    database.close();
  };
  const texts = (page) => page.entries.map(({ text }) => text);
  const tokens = async () => (await world.ask("usage", { by: "day", timeZone: "UTC" })).total.input;

  worldForSteps([opencodeRig], async (created) => {
    world = created;
    world.model.on("First words", { text: "First answer." });
    await world.runOutside("First words");
    ({ id } = await world.session({ title: "First words" }));
  });

  it("is followed where rows change in place, with no look asked for", async () => {
    const listed = async () => (await world.ask("sessions", {})).sessions[0];
    change(`UPDATE message SET data = json_remove(data, '$.time.completed'), time_updated = time_updated + 1;
      UPDATE session SET title = 'Renamed', time_updated = ${Date.now()}`);
    await until("the new title", async () => (await listed()).title === "Renamed");
    const { page } = await world.ask("conversation", { id });

    change(`UPDATE part SET data = replace(data, 'First answer.', 'First answer, grown.'), time_updated = ${Date.now()};
      UPDATE message SET data = json_set(data, '$.time.completed', ${Date.now()}) WHERE data ->> 'role' = 'assistant'`);

    const later = await world.ask("conversation", { id, after: { end: page.end, seam: page.seam } });
    assert.deepEqual(texts(later.page), ["First answer, grown."]);
    assert.equal(later.page.entries[0].id, page.entries[1].id);
    assert.equal((await world.json(["search", "grown"]))[0].id, id);
  });

  it("is read anew after an undo has deleted messages, and a damaged row hides no other", async () => {
    const { page } = await world.ask("conversation", { id });
    const before = await tokens();
    change(`PRAGMA foreign_keys = OFF;
      UPDATE message SET id = id || 'x', data = '{broken' WHERE data ->> 'role' = 'assistant'`);

    const later = await world.ask("conversation", { id, after: { end: page.end, seam: page.seam } });

    assert.deepEqual([later.page.isFresh, texts(later.page)], [true, ["First words"]]);
    assert.equal(await tokens(), before, "what was spent stays counted");
  });

  it("is never copied, and nothing but its three tables is read", async () => {
    change("CREATE TABLE vault (secret); INSERT INTO vault VALUES ('CREDENTIAL-OF-THE-USER')");
    await world.json(["search", "words"]);
    await world.json(["hub", "stop"]);

    const files = readdirSync(world.stateFolder, { recursive: true }).map((name) =>
      join(world.stateFolder, String(name)),
    );
    const holding = files.filter((path) => statSync(path).isFile() && world.read(path).includes("CREDENTIAL-OF"));
    assert.deepEqual(holding, []);
  });

  it("is one line in Doctor if its form is not known, and the other agents go on", async () => {
    const record = {
      type: "user",
      cwd: world.project,
      timestamp: new Date().toISOString(),
      message: { content: "Of Claude" },
    };
    world.write(join(world.home, ".claude/projects/p/one.jsonl"), `${JSON.stringify(record)}\n`);
    change("ALTER TABLE part RENAME COLUMN data TO body");

    const findings = async () =>
      JSON.parse((await world.cli(["--json", "doctor"], findingOnly(world, "opencode"))).stdout)
        .find(({ agent }) => agent === "opencode")
        .checks.filter(({ status }) => status === "problem");
    const [problem, ...others] = await until("Doctor to tell", async () =>
      (await findings()).length > 0 ? findings() : undefined,
    );

    assert.match(problem.finding, /opencode\.db has no column part\.data/);
    assert.deepEqual([others, (await world.sessions()).map(({ title }) => title)], [[], ["Of Claude"]]);
    change("ALTER TABLE part RENAME COLUMN body TO data");
    await world.session({ id });
  });

  it("gives the whole of each edit, though its diffs lack their indentation @full", async () => {
    const body = [
      "a = 1",
      "b = 2",
      "c = 3",
      "d = 4",
      "gone = 5",
      "x = 1",
      "x = 2",
      "e = 6",
      "f = 7",
      "g = 8",
      "h = 9",
      "i = 0",
    ];
    const before = `def f():\n${body.map((line) => `    ${line}\n`).join("")}`;
    const path = world.write("f.py", before);
    const { read, edit } = opencodeRig.tools;
    const calls = [read(path), edit(path, "x = 1", "x = 2"), edit(path, "    e = 6\n", "")];
    world.model.on("Edit it", ...calls.map((call) => ({ calls: [call] })), { text: "Edited." });
    await world.runOutside("Edit it");

    const { files, doubts } = await world.ask("changes", { id: (await world.session({ title: "Edit it" })).id });

    assert.deepEqual([files.map((file) => [file.before, file.after]), doubts], [[[before, world.read(path)]], []]);
  });

  it("keeps no other agent's sessions from being found if it is damaged", async () => {
    await world.json(["hub", "stop"]);
    rmSync(join(world.stateFolder, "search.db"));
    const path = join(world.home, opencodeRig.homeFolder, "opencode.db");
    const database = new DatabaseSync(path);
    const { rootpage, size } = database
      .prepare("SELECT rootpage, page_size AS size FROM sqlite_schema, pragma_page_size() WHERE name = 'part'")
      .get();
    database.close();
    writeFileSync(path, readFileSync(path).fill(255, (rootpage - 1) * size, rootpage * size));
    world.expectInLogs(/Could not read/);

    assert.deepEqual(
      (await world.json(["search", "claude"])).map(({ title }) => title),
      ["Of Claude"],
    );
  });
});
