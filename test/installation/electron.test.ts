import assert from "node:assert/strict";
import { readlinkSync } from "node:fs";
import { join } from "node:path";
import { claudeRig } from "../support/rigs/claude";
import { piRig } from "../support/rigs/pi";
import { tasksIn } from "../support/tasks";
import { electronRuntime } from "../support/tools";
import { type World, worldForSteps } from "../support/world";

describe("on Electron, the runtime of desktop editors", () => {
  let world: World;
  let tasks: ReturnType<typeof tasksIn>;
  worldForSteps([claudeRig, piRig], async (created) => {
    world = created;
    world.runtime = electronRuntime();
    tasks = tasksIn(world);
    await world.json(["hub", "status"]);
  });
  const SHOW_VARIABLES = `node -e "console.log('Seen:', Object.keys(process.env).filter((name) => /ELECTRON/.test(name)))"`;

  it("runs the command from its launcher, and Doctor's hook and MCP call", async () => {
    const { code, stdout, stderr } = await world.run(join(world.stateFolder, "bin/handbell"), ["doctor"]);

    assert.deepEqual([code, /ok +Handbell's hook and MCP server answer/.test(stdout)], [0, true], stdout);
    assert.match(stderr, /^(Checking .*…\n)+$/);
  });

  it("keeps a terminal whose agent gets a rule, delegates to an in-process task, and sees none of Electron's variables", async () => {
    claudeRig.delegation.permit(world.home);
    world.write(".cursor/rules/all.mdc", "---\nalwaysApply: true\n---\nMind the rule.\n");
    world.models.pi.on("Look around", { text: "All is well." });
    world.model.on(
      "Delegate it",
      { calls: [claudeRig.delegation.call("task", { prompt: "Look around", agent: "pi", mode: "sync" })] },
      { calls: [claudeRig.tools.shell(SHOW_VARIABLES)] },
      { text: "Delegated." },
    );

    const { id } = await world.json(["start", "claude", "--detach", "--prompt", "Delegate it"]);

    await world.screenShows(id, "Delegated.");
    const { raw, results } = world.model.requestsFor("Delegate it").at(-1);
    assert.match(raw, /Mind the rule/);
    assert.match(results.join("\n"), /All is well.*Seen: \[\]/s);
    assert.equal((await world.json(["task", "list"]))[0].executionMode, "in-process");
    const ours = await world.processes(/handbell-(hub|keeper)\.js$|cli\.js mcp$/);
    assert.deepEqual(
      ours.map(({ pid }) => readlinkSync(`/proc/${pid}/exe`)),
      Array(4).fill(world.runtime.program),
    );
  });

  it("holds a task to its policy through the gate", async () => {
    claudeRig.tasks.permitEverything(world.home);
    tasks.define("toucher", 'tools: {bash: {"touch *": allow}}');
    world.model.on("Try both", ...["touch made", "rm made"].map((line) => ({ calls: [claudeRig.tools.shell(line)] })), {
      text: "Tried.",
    });

    const { denied } = await tasks.run("Try both", "--subagent", "toucher");

    assert.deepEqual([denied.map(({ subject }) => subject), world.read("made")], [["rm made"], ""]);
  });

  it("takes a project's file named *.asar for a file", async () => {
    const path = world.write("notes.asar", "Plain words");
    const calls = [piRig.tools.read(path), piRig.tools.shell(SHOW_VARIABLES)];
    world.models.pi.on("Read it", { calls }, ({ results }) => ({ text: results.join() }));

    const { response, executionMode } = await tasks.run("Read it", "--agent", "pi");

    assert.deepEqual([executionMode, /Plain words.*Seen: \[\]/s.test(response)], ["in-process", true], response);
  });
});
