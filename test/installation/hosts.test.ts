import assert from "node:assert/strict";
import { dirname, join } from "node:path";
import { mcpClient } from "../support/mcp-client";
import { claudeRig } from "../support/rigs/claude";
import { heldReply } from "../support/scripted-model";
import { linkBySsh } from "../support/sshd";
import { killHub, tasksIn } from "../support/tasks";
import { electronRuntime } from "../support/tools";
import { until } from "../support/until";
import { World, worldPerTest } from "../support/world";

describe("a task on another machine", () => {
  let near: World;
  let far: World;
  let link;
  let tasks: ReturnType<typeof tasksIn>;
  worldPerTest([claudeRig], async (created) => {
    near = created;
    far = await World.create(claudeRig);
    far.runtime = electronRuntime();
    near.troubleSources.push(() => far.complaints());
    near.onDispose(() => far.dispose());
    link = await linkBySsh(near, far);
    tasks = tasksIn(near, ["--host", "far", "--cwd", far.project]);
  });
  const install = () => far.json(["hub", "status"]);

  it("says how to install Handbell there, and then runs and resumes there, with every word as text", async () => {
    const missing = await near.cli(["task", "run", "--host", "far", "x"]);
    assert.deepEqual(
      [missing.code, /Handbell is not installed on far\. .*hosts install far/.test(missing.stderr)],
      [1, true],
      missing.stderr,
    );
    assert.equal((await near.cli(["task", "run", "--host=-oProxyCommand=touch x", "x"])).code, 2);
    await install();
    assert.match(
      (await near.cli(["task", "run", "--host", "far", "--cwd", "/missing", "x"])).stderr,
      /On far: There is no folder \/missing/,
    );
    const folder = dirname(far.write(`it's "$(touch made)"\nhere/file`, ""));
    const prompt = `Say 'a' "b" $(touch made) \`touch made\`\nand more`;
    far.model.otherwise = ({ prompts }) => ({ text: prompts.at(-1) });

    const task = await tasks.run(prompt, "--cwd", folder);
    const resumed = await tasks.resume(task.id, "Again");

    assert.deepEqual([task.response.trim(), task.cwd, task.host], [prompt, folder, "far"]);
    assert.deepEqual([resumed.response.trim(), resumed.host, resumed.sessionId], ["Again", "far", task.sessionId]);
    assert.deepEqual(
      [near.model.requests, far.read("made"), far.read("../made"), (await near.json(["task", "list"])).length],
      [[], undefined, undefined, 2],
    );
  });

  it("outlives a dropped connection and a killed hub, and is cancelled there @full", async () => {
    await install();
    const held = heldReply();
    far.model.on("Hold on", held.step);
    far.model.on("Hang", heldReply().step);
    const [finishing, hanging] = [await tasks.spawn("Hold on"), await tasks.spawn("Hang")];
    await until("the model to be asked", () => far.model.requests.length === 2);

    link.drop();
    held.release();
    await killHub(near);
    assert.equal(
      (await tasks.reaches(finishing.id, "be out of touch", ({ activity }) => /^Out of touch/.test(activity))).state,
      "running",
    );
    link.start();

    assert.equal((await tasks.ended(finishing.id)).response, "Released.");
    assert.equal((await near.json(["task", "cancel", hanging.id])).state, "cancelled");
    assert.deepEqual(
      (await far.json(["task", "list"])).map(({ state }) => state),
      ["cancelled", "completed"],
    );
  });

  it("tells a Handbell there that cannot start from one that is not installed @full", async () => {
    await install();
    far.write(join(far.stateFolder, "bin/handbell"), "#!/bin/sh\nexec /editor/that/is/gone\n");

    const { code, stderr } = await near.cli(["task", "run", "--host", "far", "x"]);

    assert.deepEqual(
      [code, /not installed/.test(stderr), /editor.that.is.gone/.test(stderr)],
      [1, false, true],
      stderr,
    );
  });

  it("gives a retry no more than the first task had there @full", async () => {
    await install();
    tasksIn(far).define("changing", "tools: [read]");
    far.model.on("Write", { calls: [claudeRig.tools.write(join(far.project, "x"), "x")] }, { text: "Tried." });
    far.model.mayCallAnyTool = true;
    const first = await tasks.run("Write", "--subagent", "changing");
    tasksIn(far).define("changing", "tools: {write: allow}");

    const retried = await tasks.ended((await near.json(["task", "retry", first.id])).id);

    assert.deepEqual([retried.state, retried.denied.length, far.read("x")], ["completed", 1, undefined]);
  });

  it("holds an agent's read-only subagent to that there, whatever the name means there", async () => {
    await install();
    tasksIn(far).define("explorer", "tools: {write: allow}");
    far.model.on("Write", { calls: [claudeRig.tools.write(join(far.project, "x"), "x")] }, { text: "Tried." });
    far.model.mayCallAnyTool = true;
    const { call } = await mcpClient(near);
    const configure = (delegation) => near.write(join(near.stateFolder, "config.json"), JSON.stringify({ delegation }));
    const input = { prompt: "Write", host: "far", cwd: far.project };
    configure({ hosts: ["far"] });
    assert.match((await call("task", input)).text, /needs a person's grant to run a task on far/);
    configure({ hosts: ["far"], grants: { "*": ["host"] } });

    const task = await call("task", input);

    assert.deepEqual([task.state, task.denied.length, far.read("x")], ["completed", 1, undefined]);
  });
});
