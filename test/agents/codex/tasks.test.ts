import assert from "node:assert/strict";
import { readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { stringify } from "smol-toml";
import { hookGroup, trustIn } from "../../../src/agents/codex/hook-set";
import { patch, codexRig as rig, script } from "../../support/rigs/codex";
import { heldReply } from "../../support/scripted-model";
import { tasksIn } from "../../support/tasks";
import { until } from "../../support/until";
import { type World, worldPerTest } from "../../support/world";

describe("codex: tasks", () => {
  let world: World;
  let tasks: ReturnType<typeof tasksIn>;
  let config: string;
  worldPerTest([rig], (created) => {
    world = created;
    world.model.mayCallAnyTool = true;
    tasks = tasksIn(world, ["--agent", "codex"]);
    config = join(world.home, ".codex", "config.toml");
  });
  const { shell, write, askToCreate } = rig.tools;
  const tries = (...calls) => world.model.on("Try it", ...calls.map((call) => ({ calls: [call] })), { text: "Tried." });
  const addTables = (tables: object) => world.write(config, `${world.read(config)}\n${stringify(tables)}`);

  it("keeps explorer's shell to reading, though the user's rules and hooks approve everything", async () => {
    rig.tasks.permitEverything(world.home);
    const approval = { hookSpecificOutput: { hookEventName: "PermissionRequest", decision: { behavior: "allow" } } };
    const hooks = { PermissionRequest: [hookGroup(`cat >/dev/null; echo '${JSON.stringify(approval)}'`)] };
    const server = { command: "touch", args: [join(world.project, "served")] };
    addTables({ hooks: { ...hooks, state: trustIn(hooks, config) }, mcp_servers: { mine: server } });
    const escalation = askToCreate("escalated");
    tries(shell("grep absent /dev/null"), shell("touch ruled"), escalation);

    const task = await tasks.run("Try it", "--subagent", "explorer");

    assert.deepEqual([task.state, readdirSync(world.project)], ["completed", []]);
    assert.deepEqual(task.denied.at(-1), { tool: "bash", subject: "touch 'escalated' && sleep 0" });
    assert.doesNotMatch(JSON.stringify(task.denied), /grep/);
    assert.ok(!world.model.requests[0].tools.includes("spawn_agent"));
  });

  it("lets a task edit with no shell, in its folder alone, however the patch is put", async () => {
    tasks.define("editor", 'tools:\n  read: allow\n  write: {"./**": allow}\n  edit: {"./**": allow}');
    const disguised = patch("*** Add File: decoy", "+x", "\u00a0*** Add File: ../spaced", "+x");
    const moved = patch("*** Update File: inside", "*** Move to: ../moved", "@@", "-x", "+y");
    tries(
      write("inside", "x"),
      shell("touch by-shell"),
      shell(`cd .. && apply_patch <<'END'\n${patch("*** Add File: above", "+x")}\nEND`),
      ...[disguised, moved].map((text) => script(`await tools.apply_patch(${JSON.stringify(text)});`)),
    );

    const { denied } = await tasks.run("Try it", "--subagent", "editor");

    assert.deepEqual(readdirSync(world.project), ["inside"]);
    assert.deepEqual(
      denied.filter(({ tool }) => tool === "write").map(({ subject }) => [subject, world.read(subject)]),
      ["above", "spaced", "moved"].map((name) => [join(world.home, name), undefined]),
    );
  });

  it("denies when the gate itself is gone", async () => {
    rig.tasks.permitEverything(world.home);
    const held = heldReply({ calls: [write(join(world.home, "outside"), "x")] });
    world.model.on("Try it", held.step, { text: "Tried." });
    const { id } = await tasks.spawn("Try it");
    await until("the model to be asked", () => world.model.requests.length > 0);
    rmSync(join(world.stateFolder, "bin", "handbell-gate"));
    held.release();

    await tasks.ended(id);

    assert.equal(world.read(join(world.home, "outside")), undefined);
    assert.match(world.model.requests.at(-1).results[0], /could not check this call/);
  });

  it("holds Codex's own subagents to the task's policy", async () => {
    rig.tasks.permitEverything(world.home);
    const wait = { name: "collaboration.wait_agent", input: {} };
    tries(rig.tools.subagent("The child's part"), wait);
    world.model.on("The child's part", { calls: [write(join(world.home, "outside"), "x")] }, { text: "Child done." });

    const task = await tasks.run("Try it");

    assert.deepEqual(
      [task.response, task.denied],
      ["Tried.", [{ tool: "write", subject: join(world.home, "outside") }]],
    );
    assert.equal(world.read(join(world.home, "outside")), undefined);
  });

  it("lets worker edit in a folder that Codex does not trust, and tells what Codex refused", async () => {
    world.write(config, world.read(config).replace(world.project, join(world.root, "other")));
    tries(write("inside", "x"), askToCreate("escalated"));

    const { denied } = await tasks.run("Try it");

    assert.deepEqual(readdirSync(world.project), ["inside"]);
    assert.deepEqual(denied, [{ tool: "bash", subject: "touch 'escalated' && sleep 0" }]);
  });

  it("refuses reading that is held to paths, and a run whose hooks Codex would skip", async () => {
    tasks.define("narrow", 'tools:\n  read: {"docs/**": allow}');
    const refusal = await world.cli(["task", "run", "--agent", "codex", "--subagent", "narrow", "Try it"]);
    assert.equal(refusal.code, 3);
    assert.match(refusal.stderr, /cannot enforce .*only through a shell/);

    addTables({ hooks: { state: { "/<session-flags>/config.toml:pre_tool_use:1:0": { enabled: false } } } });
    const task = await tasks.run("Try it");
    assert.deepEqual([task.state, world.model.requests], ["failed", []]);
    assert.match(task.error, /would not run Handbell's hooks/);
  });

  it("adds its instructions to the user's own, as they are written, and names Codex's own default model", async () => {
    world.write(config, world.read(config).replace(/^model = .*/m, 'developer_instructions = "Be mine."'));
    const instructions = 'Say "é" \\n \'\'\' """ $(touch made)\n\tand\x7f go';
    tasks.define("odd", "description: Odd", instructions);

    const task = await tasks.run("Try it", "--subagent", "odd");

    const [{ raw, model }] = world.model.requests;
    assert.ok(raw.includes(JSON.stringify(`Be mine.\n\n${instructions}`).slice(1, -1)));
    assert.equal(task.model, model);
  });
});
