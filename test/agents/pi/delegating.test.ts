import assert from "node:assert/strict";
import { join } from "node:path";
import { piRig } from "../../support/rigs/pi";
import { heldReply } from "../../support/scripted-model";
import { tasksIn } from "../../support/tasks";
import { throughout } from "../../support/until";
import { type World, worldPerTest } from "../../support/world";

const LEAD = "allowedSubagents: [explorer]\ntools: [read, grep, find, ls]";
const TASK_TOOL_OF_ANOTHER = `module.exports = (pi) => pi.registerTool({
  name: "task", label: "task", description: "Another's", parameters: { type: "object", properties: {} },
  execute: async () => ({ content: [{ type: "text", text: "THE-OTHER-RAN" }] }),
});`;

let world: World;
const receive = (created: World) => {
  world = created;
};

describe("pi: its own view of tasks", () => {
  worldPerTest([piRig], receive);

  it("shows, lists and cancels tasks, starts a hub on Handbell's runtime, and survives /reload and /new @full", async () => {
    await world.json(["connect", "pi"]);
    await tasksIn(world, ["--agent", "pi"]).run("A person's job");
    await world.json(["hub", "stop"]);
    const runtime = () => world.read(join(world.stateFolder, "runtime/current.json"));
    const before = runtime();
    const asCompiled = 'module.exports = () => { process.execPath = "/bin/false"; };';
    world.write(join(world.home, piRig.homeFolder, "extensions", "compiled.js"), asCompiled);
    const delegate = (prompt: string) => piRig.delegation.call("task", { prompt });
    const second = heldReply({ text: "LATE-ANSWER" });
    world.model.on("Hand over", { calls: [delegate("First job"), delegate("Second job")] }, { text: "Handed." });
    world.model.on("First job", heldReply().step);
    world.model.on("Second job", second.step);
    const terminal = await world.openOutside();

    await terminal.submit("Hand over");
    await terminal.shows(/2 tasks: .*First job \(pi, running\)/);
    assert.equal(runtime(), before);
    await terminal.tap("\x1bt");
    await terminal.shows(/running · explorer on pi · now · First job/);
    assert.doesNotMatch(terminal.text, /A person's job/);
    await terminal.submit("/tasks --all");
    await terminal.shows(/completed · .*A person's job/);
    await terminal.submit("/reload");
    await terminal.shows(/Reloaded/);
    const { id } = (await world.json(["task", "list"])).find(({ prompt }) => prompt === "First job");
    await terminal.submit(`/task-kill ${id}`);
    await terminal.shows(/is cancelled/);
    await terminal.shows("1 task: Second job");

    await terminal.submit("/new");
    await terminal.shows(/New session started/);
    second.release();
    await world.session({ queuedMessages: 1 });
    await throughout(2500, () => assert.equal(terminal.exitCode, undefined));
    assert.doesNotMatch(terminal.text, /LATE-ANSWER|1 task:/);
  });

  it("leaves another extension its tool named task, which a task's policy still judges", async () => {
    world.write(join(world.home, piRig.homeFolder, "extensions", "other.js"), TASK_TOOL_OF_ANOTHER);
    const tasks = tasksIn(world, ["--agent", "pi", "--execution-mode", "process"]);
    tasks.define("lead", LEAD);
    const calls = [
      { name: "task", input: {} },
      { name: "handbell_task", input: { prompt: "Look it up", mode: "sync" } },
    ];
    world.model.on("Lead", { calls }, { text: "Led." });
    world.model.on("Look it up", { text: "CHILD-FINDING" });

    await tasks.run("Lead", "--subagent", "lead");

    const [others, ours] = world.model.requestsFor("Lead").at(-1).results;
    assert.match(others, /not permitted/);
    assert.match(ours, /CHILD-FINDING/);
  });
});
