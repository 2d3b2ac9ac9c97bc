import assert from "node:assert/strict";
import { appendFileSync, existsSync } from "node:fs";
import { join } from "node:path";
import { makeRepository } from "../support/repository";
import { RIGS } from "../support/rigs";
import { END_OF_REVIEW_PROMPT } from "../support/sample";
import { tasksIn } from "../support/tasks";
import { fullTierUnless, variantOn } from "../support/tiers";
import { type World, worldForSteps } from "../support/world";

for (const { rig, mode } of RIGS.flatMap((rig) => rig.tasks.modes.map((mode) => ({ rig, mode })))) {
  describe(`${rig.agent}: a task in a worktree, in ${mode} mode${fullTierUnless(mode === rig.tasks.modes[0] && !rig.isSparinglyTested)}`, () => {
    let world: World;
    let task;
    worldForSteps([rig], async (created) => {
      world = created;
      await makeRepository(world);
      // Here, since an agent may hide the user's own git settings from its shell.
      appendFileSync(join(world.project, ".git/config"), "[user]\nname = The User\nemail = user@example.com\n");
    });
    const newest = async () => (await world.ask("worktrees", {}))[0];
    const writing = (text: string) => async () => ({
      calls: [rig.tools.write(join((await newest()).path, `${text}.txt`), `${text}\n`)],
    });

    it("changes nothing in the checkout, and can commit there", async () => {
      if (rig.asksToTrustWorktrees) {
        const { code, stderr } = await world.cli(["task", "run", "--agent", rig.agent, "--worktree", "Take notes"]);
        assert.deepEqual([code, existsSync(join(world.stateFolder, "worktrees"))], [3, false]);
        await world.json(/handbell (worktree trust .*)/.exec(stderr)[1].split(" "));
      }
      const commit = "git add . && git commit -qm Noted";
      world.model.on("Take notes", writing("noted"), { calls: [rig.tools.shell(commit)] }, { text: "Noted." });

      task = await tasksIn(world).run(
        "Take notes",
        "--agent",
        rig.agent,
        "--execution-mode",
        mode,
        "--worktree",
        "--allow",
        "bash",
      );

      assert.deepEqual([task.state, task.denied, world.read("noted.txt")], ["completed", [], undefined], task.error);
      assert.equal(
        (await world.run("git", ["log", "-1", "--format=%s"], { cwd: task.cwd })).stdout,
        "Noted\n",
        world.model.requests.at(-1).results.join(),
      );
      assert.match((await world.cli(["worktree", "diff", task.id])).stdout, /^\+noted$/m);
    });

    it(`is reviewed, with its diff, by this agent${fullTierUnless(rig === RIGS[0])}`, async () => {
      const review = ({ prompts }) => ({
        text: prompts.at(-1).includes("\n+noted\n") ? "FINDING noted.txt:1: Terse.\nVERDICT: approve" : "No diff.",
      });
      world.model.on(END_OF_REVIEW_PROMPT, review);

      const { verdict, findings } = await world.json(["review", task.id, "--agent", rig.agent]);

      assert.deepEqual([verdict, findings], ["approved", [{ path: "noted.txt", line: 1, endLine: 1, text: "Terse." }]]);
    });

    it(`is applied, and then goes on with its conversation in a new worktree${variantOn(rig)}`, async () => {
      assert.deepEqual((await world.json(["worktree", "apply", task.id])).files, ["noted.txt"]);
      assert.deepEqual([world.read("noted.txt"), existsSync(task.cwd)], ["noted\n", false]);
      assert.equal((await tasksIn(world).status(task.id)).worktree, undefined);
      const commit = "git add . && git commit -qm More";
      world.model.on("Note more", writing("more"), { calls: [rig.tools.shell(commit)] }, { text: "Noted more." });

      task = await tasksIn(world).resume(task.id, "Note more");

      assert.deepEqual([task.state, task.response], ["completed", "Noted more."], task.error);
      assert.match(world.model.requestsFor("Note more")[0].raw, /Take notes/);
      assert.equal(
        (await world.run("git", ["log", "-1", "--format=%s"], { cwd: task.cwd })).stdout,
        "More\n",
        world.model.requests.at(-1).results.join(),
      );
      assert.deepEqual((await world.json(["worktree", "apply", task.id])).files, ["more.txt"]);
    });

    it("goes on in the checkout too @full", async () => {
      world.model.on("Sum it up", { text: "Two notes." });

      const { state, cwd, error } = await tasksIn(world).resume(task.id, "Sum it up", "--in-checkout");

      assert.deepEqual([state, cwd], ["completed", world.project], error);
      assert.match(world.model.requestsFor("Sum it up")[0].raw, /Take notes.*Note more/s);
    });
  });
}
