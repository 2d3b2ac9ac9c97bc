import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { RIGS, SLEEPER } from "../support/rigs";
import { mockRig } from "../support/rigs/mock";
import { heldReply } from "../support/scripted-model";
import { killHub, tasksIn } from "../support/tasks";
import { fullTierUnless } from "../support/tiers";
import { until } from "../support/until";
import { type World, worldPerTest } from "../support/world";

// Nothing here is up to an adapter. The full tier shows that on the real agents.
for (const rig of [mockRig, ...RIGS]) {
  describe(`the hub, with ${rig.isMock ? "the mock" : rig.agent}${fullTierUnless(rig.isMock)}`, () => {
    let world: World;
    worldPerTest([rig], (created) => {
      world = created;
    });
    const sleepers = () => world.processes(SLEEPER);

    it("shows a session that appears while the hub runs", async () => {
      assert.deepEqual(await world.sessions(), []);
      await world.runOutside("A later session");
      await world.session({ title: "A later session", state: "idle" });
    });

    it("starts one process when several adopt at once", async () => {
      await world.runOutside("Hello");
      const [{ id }] = await world.json(["sessions"]);
      const results = await Promise.all([1, 2, 3].map(() => world.cli(["adopt", id, "--detach"])));
      assert.deepEqual(results.map(({ code }) => code).sort(), [0, 3, 3]);
      assert.equal((await world.processes(/handbell-keeper/)).length, 1);
    });

    it("sweeps up after an agent that is killed", async () => {
      if (rig.needsConnection) await world.json(["connect", rig.agent]);
      const { id } = await world.json(["start", rig.agent, "--detach"]);
      world.model.on("Sleep long", { calls: [rig.tools.sleep(600)] });
      await world.json(["send", id, "Sleep long"]);
      await until("the tool to run", async () => (await sleepers()).length > 0);
      const working = await world.session({ title: "Sleep long", state: "working", transcript: /\// });
      // A killed session leaves a row only if its prompt is on disk, and Claude Code may write its title first.
      await until("the prompt to be recorded", async () =>
        (await world.ask("conversation", { id: working.id })).page.entries.some(({ kind }) => kind === "prompt"),
      );
      process.kill(working.owner.pid, "SIGKILL");
      await world.session({ id: working.id, state: "idle" });
      await until("the tool to end", async () => (await sleepers()).length === 0);
    });

    for (const mode of rig.tasks.modes) {
      it(`has a task in ${mode} mode outlive a killed hub`, async () => {
        const tasks = tasksIn(world, ["--agent", rig.agent, "--execution-mode", mode]);
        const held = heldReply({ text: "Still here." });
        world.model.on("Hold on", held.step);
        const { id } = await tasks.spawn("Hold on");
        await until("the model to be asked", () => world.model.requestsFor("Hold on").length > 0);

        await killHub(world);
        assert.equal((await tasks.status(id)).state, "running");
        await killHub(world);
        held.release();

        const task = await tasks.ended(id);
        assert.deepEqual([task.state, task.response, task.attempts.length], ["completed", "Still here.", 1]);
        assert.equal(readFileSync(task.log, "utf8").match(/"type":"said"/g).length, 1);
      });
    }
  });
}
