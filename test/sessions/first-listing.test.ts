import assert from "node:assert/strict";
import { existsSync, truncateSync } from "node:fs";
import { join } from "node:path";
import { claudePath, claudeTurn, lines, uuid } from "../support/histories";
import { mockRig } from "../support/rigs/mock";
import { throughout, until } from "../support/until";
import { type World, worldPerTest } from "../support/world";

describe("a listing while no hub runs", () => {
  let world: World;
  worldPerTest([mockRig], (created) => {
    world = created;
  });
  const writeSession = (number: number) =>
    world.write(join(world.home, claudePath(number)), lines(...claudeTurn(number, { cwd: world.project })));
  const stop = async () => assert.deepEqual(await world.json(["hub", "stop"]), { stopped: true });
  const hubs = () => world.processes(/handbell-hub/);

  it("is the hub's own, with marks, live sessions and mistakes in the settings, and leaves a hub to be stopped", async () => {
    for (const number of [1, 2]) writeSession(number);
    await world.json(["pin", uuid(1)]);
    await world.openOutside();
    await world.session({ state: "ready" });
    world.write(join(world.stateFolder, "config.json"), '{ "taks": {} }');
    // The system tells only roughly when a process started, which is the time of a session with no transcript.
    const list = async () => {
      const { stdout, ...rest } = await world.cli(["sessions", "--json"]);
      return { ...rest, sessions: JSON.parse(stdout).map((one) => (one.owner ? { ...one, updatedAt: "" } : one)) };
    };
    const fromHub = await list();
    await stop();

    assert.deepEqual(await list(), fromHub);

    assert.equal(fromHub.sessions.length, 3);
    assert.match(fromHub.stderr, /"taks" is not a setting/);
    await stop();
    await until("the hub to end", async () => (await hubs()).length === 0);
  });

  it("is right for several commands at once, which leave one hub", async () => {
    writeSession(1);

    const listings = await Promise.all([1, 2, 3, 4].map(() => world.json(["sessions"])));

    for (const [{ id, tokens }, ...others] of listings) assert.deepEqual([id, tokens, others], [uuid(1), 100, []]);
    assert.equal((await world.json(["usage"])).total.input, 90);
    await until("the other hubs to end", async () => (await hubs()).length === 1);
  });

  it("leaves the rest of a large history to the hub, unasked", async () => {
    // So many are shared between two threads.
    const numbers = Array.from({ length: 1100 }, (_, index) => index + 1);
    for (const number of numbers) truncateSync(writeSession(number), 50_000);

    const sessions = await world.json(["sessions"]);

    assert.deepEqual(
      sessions.map(({ id, title, tokens }) => [id, title, tokens]).sort(),
      numbers.map((number) => [uuid(number), `Prompt ${number}`, undefined]),
    );
    const hasCounted = () => world.read(join(world.stateFolder, "usage.db-wal"))?.includes("claude-sonnet-4-5");
    await until("the hub to count it", hasCounted);
    const idsOf = (listed) => listed.map(({ id }) => id).sort();
    assert.deepEqual(idsOf(await world.json(["sessions"])), idsOf(sessions), "the hub's listing comes in batches");
  });

  it("knows a terminal that outlived the last hub, and refuses an unknown agent as the hub does", async () => {
    const { id } = await world.json(["start", "claude", "--detach"]);
    await world.session({ id, state: "ready" });
    await stop();
    assert.equal((await world.json(["sessions"]))[0].owner.kind, "handbell");

    await world.json(["stop", id]);
    await stop();
    const { code, stderr } = await world.cli(["sessions", "--agent", "clod"]);
    assert.deepEqual([code, stderr.split(".")[0]], [2, 'There is no agent "clod"']);
  });

  it("builds no search index until a window opens", async () => {
    writeSession(1);
    const isIndexed = () => existsSync(join(world.stateFolder, "search.db"));
    await world.session({ id: uuid(1) });
    await throughout(2500, () => assert.equal(isIndexed(), false));

    await world.ask("window", { folders: [], focused: true });

    await until("the index", isIndexed);
  });
});
