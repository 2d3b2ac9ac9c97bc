import assert from "node:assert/strict";
import { join } from "node:path";
import { RIGS } from "../support/rigs";
import { tasksIn } from "../support/tasks";
import { type World, worldPerTest } from "../support/world";

for (const rig of RIGS) {
  describe(`${rig.agent}: a chain of tasks @full`, () => {
    let world: World;
    worldPerTest([rig], (created) => {
      world = created;
    });

    it("stays read-only through a fallback, a retry and a resume, though its subagent may now write", async () => {
      const tasks = tasksIn(world, ["--agent", rig.agent, "--subagent", "changing"]);
      const failing = rig.tasks.modelNamed("auth");
      const write = { calls: [rig.tools.write(join(world.project, "made"), "made")] };
      const unlessFailing = ({ model }) => (failing.endsWith(model) ? { status: 401, message: "No key" } : write);
      world.model.mayCallAnyTool = true;
      world.model.on("Write", unlessFailing, { text: "Tried." });
      world.model.on("Once more", write, { text: "Tried." });
      tasks.define("changing", "tools: [read]");

      const first = await tasks.run("Write", "--model", failing, "--model", rig.tasks.otherModel);
      tasks.define("changing", "description: A worker");
      const retried = await tasks.ended((await world.json(["task", "retry", first.id])).id);
      const resumed = await tasks.resume(retried.id, "Once more");

      assert.deepEqual(
        [first, retried, resumed].map(({ response, attempts }) => `${response} ${attempts.length}`),
        ["Tried. 2", "Tried. 2", "Tried. 1"],
      );
      assert.equal(world.read("made"), undefined);
      await tasks.run("Once more");
      assert.equal(world.read("made")?.trim(), "made", "a new task has what the subagent allows now");
    });

    it("is allowed the tools that it never asked for, is told so, and goes on under the job's name", async () => {
      const tasks = tasksIn(world, ["--agent", rig.agent, "--subagent", "explorer"]);
      rig.tasks.permitEverything(world.home);
      world.model.on("Mail a@b.c", { text: "I can only read." });
      world.model.on("Go on", { calls: [rig.tools.write(join(world.project, "made"), "made")] }, { text: "Made." });

      const first = await tasks.run("Mail a@b.c");
      assert.deepEqual([first.denied, first.allowable], [[], ["edit", "write", "bash", "web", "mcp"]]);
      assert.equal((await world.ask("sessionOfTask", { id: first.id })).title, "Mail a@b.c");
      const resumed = await tasks.resume(first.id, "Go on", "--allow", "edit");

      assert.deepEqual([resumed.description, world.read("made")?.trim()], ["Mail a@b.c", "made"]);
      const { raw } = world.model.requests.at(-1);
      assert.deepEqual([/cannot change it/.test(raw), /has since allowed you/.test(raw)], [false, true]);
    });
  });
}
