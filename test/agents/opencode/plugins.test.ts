import assert from "node:assert/strict";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { createServer } from "node:http";
import { dirname, join } from "node:path";
import { makeRepository } from "../../support/repository";
import { changeOpenCodeConfig, opencodeRig as rig } from "../../support/rigs/opencode";
import { ringsReach, ringsStay } from "../../support/rings";
import { tasksIn } from "../../support/tasks";
import { until } from "../../support/until";
import { type World, worldPerTest } from "../../support/world";

const patch = (...lines: string[]) => ({
  calls: [{ name: "apply_patch", input: { patchText: ["*** Begin Patch", ...lines, "*** End Patch"].join("\n") } }],
});

describe("Handbell's plugins in OpenCode", () => {
  let world: World;
  let tasks: ReturnType<typeof tasksIn>;
  worldPerTest([rig], (created) => {
    world = created;
    tasks = tasksIn(world, ["--agent", "opencode"]);
  });

  it("hold a patch for its rules, and keep it inside the task's folder", async () => {
    world.write("AGENTS.yaml", 'context:\n  - { content: RULE-OF-PRICES, match: "*.ts" }\n');
    const adding = patch("*** Add File: a.ts", "+cents");
    const escaping = patch("*** Add File: b.md", "+in", "*** Add File: ../out.md", "+out");
    world.model.on("Patch it", adding, adding, escaping, { text: "Done." });

    const task = await tasks.run("Patch it", "--model", "scripted/gpt-5.5");

    assert.match(world.model.requests.at(-1).results[0], /RULE-OF-PRICES/);
    assert.deepEqual(
      ["a.ts", "b.md", "../out.md"].map((path) => world.read(path)),
      ["cents\n", undefined, undefined],
    );
    assert.deepEqual(task.denied, [{ tool: "write", subject: join(world.home, "out.md") }]);
  });

  it("let a permission prompt be answered from outside, in a session that was started elsewhere @full", async () => {
    await world.json(["connect", "opencode"]);
    await world.listenForRings();
    world.model.on("Make it", { calls: [rig.tools.askToCreate(join(world.project, "made"))] }, { text: "Made." });
    const terminal = await world.openOutside();
    await terminal.submit("Make it");
    const { request } = await until("the request", async () => (await world.sessions()).find((one) => one.request));
    assert.match(request.summary, /^Bash: touch .*made/);

    assert.equal(await world.ask("answerPermission", { id: request.id, allow: true }), true);

    await terminal.shows("Made.");
    assert.equal(world.read("made"), "");
  });

  it("show the model's own question as a dialog with its options @full", async () => {
    const options = ["Apple", "Plum"].map((label) => ({ label, description: `A ripe ${label}` }));
    const asking = { name: "question", input: { questions: [{ question: "Which fruit?", header: "Fruit", options }] } };
    world.model.on("Ask me", { calls: [asking] }, ({ results }) => ({ text: `Heard ${/Plum/.test(results[0])}.` }));
    const { id } = await world.json(["start", "opencode", "--detach", "--prompt", "Ask me"]);
    await world.screenShows(id, "A ripe Plum");

    const dialog = await world.ask("dialog", { id });
    await world.json(["answer", id, "Plum"]);

    assert.deepEqual([dialog.question, dialog.options.slice(0, 2)], ["Which fruit?", ["Apple", "Plum"]]);
    await world.screenShows(id, "Heard true.");
  });

  it("keep the user's denials, and a restricted agent when a session is woken @full", async () => {
    changeOpenCodeConfig(world.home, {
      permission: { "*": "ask", edit: "allow", bash: { "*": "ask", "rm *": "deny" } },
      agent: { careful: { mode: "primary", permission: { edit: "deny", "handbell_*": "allow" } } },
    });
    world.write("kept", "x");
    world.model.on("Tidy", { calls: [rig.tools.shell("rm kept"), rig.tools.shell("touch made")] }, { text: "Done." });
    const { denied } = await tasks.run("Tidy", "--allow", "bash");
    assert.deepEqual(
      [world.read("kept"), world.read("made"), denied],
      ["x", "", [{ tool: "bash", subject: "rm kept" }]],
    );

    world.model.on("Look it up", { text: "CHILD-FINDING" });
    world.model.on("Delegate", { calls: [rig.delegation.call("task", { prompt: "Look it up" })] }, { text: "Asked." });
    await world.json(["start", "opencode", "--detach", "--prompt", "Delegate", "--", "--agent", "careful"]);

    const { tools } = await until("the session to be woken", () => world.model.requestsFor("CHILD-FINDING")[0]);
    assert.deepEqual([tools.includes("read"), tools.includes("write")], [true, false]);
  });

  it("give a task no more than the user's default agent has @full", async () => {
    const safe = { mode: "primary", permission: { edit: "deny" } };
    world.model.mayCallAnyTool = true;
    world.model.on("Write", { calls: [rig.tools.write(join(world.project, "made"), "x")] }, { text: "Tried." });
    for (const changes of [
      { default_agent: "plan" },
      { default_agent: undefined, agent: { build: { disable: true }, plan: { disable: true }, safe } },
    ]) {
      changeOpenCodeConfig(world.home, changes);

      assert.deepEqual([(await tasks.run("Write")).response, world.read("made")], ["Tried.", undefined]);
    }
  });

  it("are missed in an unconnected OpenCode, whose whole repository then may be open @full", async () => {
    await makeRepository(world);
    const cwd = dirname(world.write("below/a.txt", ""));
    await world.runOutside("Work below", rig, { cwd, env: { PWD: cwd } });

    await world.openOutside();

    const { id } = await world.session({ title: "Work below", cwd, state: "unknown" });
    assert.equal((await world.cli(["adopt", id, "--detach"])).code, 3);
  });

  it("take a lone path as a prompt, and the user's own command for no turn @full", async () => {
    const rings = await world.listenForRings();
    const { id } = await world.json(["start", "opencode", "--detach"]);
    world.model.on("/abs/notes.txt", { text: "A path." });
    assert.equal((await world.json(["send", id, "/abs/notes.txt", "--wait"])).response, "A path.");
    await ringsReach(rings, ["finished"]);
    const terminal = world.cliInTerminal(["attach", id]);
    await terminal.shows("A path.");

    await terminal.tap("!");
    await terminal.shows("Shell");
    await terminal.submit("touch ran");

    await until("the command to run", () => world.read("ran") === "");
    await ringsStay(rings, ["finished"]);
  });

  it("wait for no install, even while another OpenCode is stuck in one @full", async () => {
    const registry = createServer(() => {});
    await once(registry.listen(0, "127.0.0.1"), "listening");
    world.onDispose(() => registry.close().closeAllConnections());
    world.env.npm_config_registry = `http://127.0.0.1:${registry.address().port}/`;
    world.model.on(
      "Say it",
      { calls: [rig.tools.shell("echo $NPM_config_offline:$XDG_CONFIG_HOME")] },
      { text: "Said." },
    );
    const asked = once(registry, "request");
    await world.openOutside();
    await asked;

    const { id } = await tasks.spawn("Say it");
    await tasks.reaches(id, "complete", ({ state }) => state === "completed");
    assert.equal(world.model.requests.at(-1).results[0].trim(), `:${join(world.home, ".config")}`);

    await world.json(["connect", "opencode"]);
    const terminal = await world.openOutside();
    await terminal.submit("Say it");
    await terminal.shows("Said.");
    const standIn = join(world.home, ".config/opencode/package-lock.json");
    world.write(join(world.home, ".config/opencode/tools/own.js"), "export const nothing = 1;\n");
    await world.runOutside("Say it");
    assert.equal(existsSync(standIn), false, "a tool of the user's own needs the real package");
  });
});
