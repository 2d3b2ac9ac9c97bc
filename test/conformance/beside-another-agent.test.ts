import assert from "node:assert/strict";
import { makeRepository } from "../support/repository";
import { RIGS } from "../support/rigs";
import { tasksIn } from "../support/tasks";
import { until } from "../support/until";
import { type World, worldPerTest } from "../support/world";

const [other, ...rigs] = RIGS;

for (const rig of rigs) {
  describe(`${rig.agent}: beside ${other.agent} @full`, () => {
    let world: World;
    worldPerTest([rig, other], async (created) => {
      world = created;
      for (const model of Object.values(world.models)) model.otherwise = () => ({ text: "Noted." });
      if (rig.needsConnection) await world.json(["connect", rig.agent]);
    });
    const isTold = (agent: string, words: RegExp) =>
      until(`${agent}'s model to be told ${words}`, () =>
        world.models[agent].requests.some(({ raw }) => words.test(raw)),
      );

    it("hands a session off, and takes one over", async () => {
      world.model.on("Count the pears", { text: "There are nine pears." });
      await world.runOutside("Count the pears");
      const { id } = await world.session({ agent: rig.agent });

      await world.json(["hand-off", id, "--to", other.agent, "--detach"]);

      await isTold(other.agent, /Take over this work from.*There are nine pears/s);
      const taker = await world.session({ agent: other.agent, state: "ready", transcript: /\// });

      await world.json(["hand-off", taker.id, "--to", rig.agent, "--detach"]);

      await isTold(rig.agent, /Take over this work from Claude Code/);
    });

    it("runs a job that the other delegates, whose answer goes back", async () => {
      other.delegation.permit(world.home);
      world.model.on("Review the cart", { text: "VERDICT-ONE" });
      const delegating = other.delegation.call("task", { prompt: "Review the cart", agent: rig.agent, mode: "sync" });
      world.models[other.agent].on("Ask for a review", { calls: [delegating] }, { text: "Asked." });

      await world.json(["start", other.agent, "--detach", "--prompt", "Ask for a review"]);

      await isTold(other.agent, /VERDICT-ONE/);
      assert.deepEqual(
        (await world.json(["task", "list"])).map(({ agent, state }) => [agent, state]),
        [[rig.agent, "completed"]],
      );
    });

    it("races it, and its work is kept", async () => {
      await makeRepository(world);
      if (rig.asksToTrustWorktrees) await world.json(["worktree", "trust", rig.agent]);
      const writing = async () => {
        const { cwd } = (await world.ask("tasks", {})).tasks.find(({ agent }) => agent === rig.agent);
        return { calls: [rig.tools.write(`${cwd}/tea.txt`, "250\n")] };
      };
      world.model.on("Add tea", writing, { text: "Added." });

      const entrants = await world.json(["task", "race", "--agent", rig.agent, "--agent", other.agent, "Add tea"]);

      const { id } = entrants.find(({ agent }) => agent === rig.agent);
      assert.equal((await tasksIn(world).status(id)).state, "completed");
      assert.equal(world.read("tea.txt"), undefined);
      await world.json(["task", "keep", id]);
      assert.deepEqual([world.read("tea.txt"), await world.ask("worktrees", {})], ["250\n", []]);
    });
  });
}
