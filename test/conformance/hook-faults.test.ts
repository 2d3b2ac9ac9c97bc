import assert from "node:assert/strict";
import { join } from "node:path";
import { HOLD_NOTICE } from "../../src/protocol/context";
import { RIGS } from "../support/rigs";
import { tasksIn } from "../support/tasks";
import { fullTierUnless } from "../support/tiers";
import { until } from "../support/until";
import { type World, worldPerTest } from "../support/world";

for (const rig of RIGS) {
  describe(`${rig.agent}: hooks with the hub away`, () => {
    let world: World;
    worldPerTest([rig], async (created) => {
      world = created;
      world.write("AGENTS.yaml", 'context:\n  - { content: RULE-OF-PRICES, match: "*.ts" }\n');
      if (rig.needsConnection) await world.json(["connect", rig.agent]);
    });
    const writing = (file: string) => ({ calls: [rig.tools.write(join(world.project, file), "made")] });
    const spawn = (prompt: string) => tasksIn(world, ["--agent", rig.agent]).spawn(prompt);

    it("gives a rule with the next write, if a stalled hub let one pass without it @full", async () => {
      const { pid } = await world.json(["hub", "status"]);
      const signalling = (signal: string, file: string) => () => process.kill(pid, signal) && writing(file);
      world.model.on("Write", signalling("SIGSTOP", "a.ts"), signalling("SIGCONT", "b.ts"), { text: "Done." });

      await tasksIn(world).ended((await spawn("Write")).id);

      const [, unheld, held] = world.model.requestsFor("Write").map(({ raw }) => raw);
      assert.deepEqual([world.read("a.ts")?.trim(), unheld.includes("RULE-OF-PRICES")], ["made", false]);
      assert.deepEqual([world.read("b.ts"), held.includes(HOLD_NOTICE)], [undefined, true]);
    });

    // pi alone has a client of its own.
    it(`refuses a write that needs a review, and no other${fullTierUnless(rig.agent === "pi")}`, async () => {
      const { promise: hasStopped, resolve } = Promise.withResolvers();
      world.model.on("Write", () => hasStopped.then(() => writing("a.ts")), writing("a.md"), { text: "Done." });
      const { id } = await spawn("Write");
      await until("the model to be asked", () => world.model.requestsFor("Write").length > 0);
      await world.json(["hub", "stop"]);
      world.write(join(world.stateFolder, "config.json"), '{ "context": { "mode": "review" } }');

      resolve();

      const { raw } = await until("the last request", () => world.model.requestsFor("Write")[2]);
      assert.deepEqual([world.read("a.ts"), world.read("a.md")?.trim()], [undefined, "made"]);
      assert.match(raw, /the user must review it, and Handbell is not running/);
      assert.equal((await tasksIn(world).ended(id)).state, "completed");
    });
  });
}
