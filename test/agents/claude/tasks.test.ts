import assert from "node:assert/strict";
import { join } from "node:path";
import { claudeRig } from "../../support/rigs/claude";
import { heldReply } from "../../support/scripted-model";
import { tasksIn } from "../../support/tasks";
import { throughout, until } from "../../support/until";
import { type World, worldPerTest } from "../../support/world";

describe("claude: tasks", () => {
  let world: World;
  let tasks: ReturnType<typeof tasksIn>;
  worldPerTest([claudeRig], (created) => {
    world = created;
    tasks = tasksIn(world);
  });

  it("asks a window about a call that the definition leaves to a person, and denies it with nobody there", async () => {
    tasks.define("careful", "tools: {bash: ask}");
    world.model.on("Touch", { calls: [claudeRig.tools.shell("touch asked")] }, { text: "Done." });
    assert.deepEqual(
      [(await tasks.run("Touch", "--subagent", "careful")).denied.length, world.read("asked")],
      [1, undefined],
    );

    const window = await world.hub();
    const questions = [];
    window.onNotice(
      "ask",
      ({ id, detail }) => questions.push(detail) && window.request("answerQuestion", { id, option: "Allow" }),
    );
    await window.request("window", { folders: [world.project], focused: true });

    assert.deepEqual(
      [(await tasks.run("Touch", "--subagent", "careful")).denied, world.read("asked"), questions.length],
      [[], "", 1],
    );
  });

  it("waits for a helper of its own in the background, though not for a command beside it", async () => {
    claudeRig.tasks.permitEverything(world.home);
    const { name, input } = claudeRig.tools.subagent("Count the pears");
    const calls = [{ name, input: { ...input, run_in_background: true } }, claudeRig.tools.inBackground("sleep 6000")];
    const helper = heldReply({ text: "Seven pears." });
    world.model.on("Count the pears", helper.step);
    world.model.otherwise = ({ raw, results }) => {
      if (raw.includes("Seven pears")) return { text: "There are seven." };
      return results.length === 0 ? { calls } : { text: "I will tell you later." };
    };
    const { id } = await tasks.spawn("How many?");
    await tasks.reaches(id, "give a first answer", ({ activity }) => /later/.test(activity));
    await throughout(1000, async () => assert.equal((await tasks.status(id)).state, "running"));

    helper.release();

    assert.deepEqual([(await tasks.ended(id)).response, await world.processes(/^sleep/)], ["There are seven.", []]);
  });

  it("denies when the gate itself is gone", async () => {
    claudeRig.tasks.permitEverything(world.home);
    tasks.define("searcher", 'tools: {bash: {"rg *": allow}}');
    const held = heldReply({ calls: [claudeRig.tools.shell("touch escaped")] });
    world.model.on("Escape", held.step, { text: "Done." });
    const { id } = await tasks.spawn("Escape", "--subagent", "searcher");
    await until("the model to be asked", () => world.model.requestsFor("Escape").length > 0);
    await world.run("rm", [join(world.stateFolder, "bin/handbell-gate")]);
    held.release();

    assert.deepEqual([(await tasks.ended(id)).denied.length, world.read("escaped")], [1, undefined]);
  });

  it("works from a state folder with spaces, other letters and a path too long for a socket", async () => {
    world.env.HANDBELL_HOME = join(world.home, "étät's $folder 日本", "long ".repeat(25).trim());
    world.write("AGENTS.yaml", "context:\n  - content: Mind the rule.\n");
    world.model.on(
      "Write",
      ...[1, 2].map(() => ({ calls: [claudeRig.tools.write(join(world.project, "x"), "x")] })),
      ({ results }) => ({ text: results[0] }),
    );

    const task = await tasksIn(world).run("Write");

    assert.deepEqual([/Mind the rule/.test(task.response), world.read("x")], [true, "x"]);
  });
});
