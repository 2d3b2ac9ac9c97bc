import assert from "node:assert/strict";
import { chmodSync, existsSync, mkdirSync, readdirSync, rmSync } from "node:fs";
import { join, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { piRig as rig } from "../../support/rigs/pi";
import type { Rig } from "../../support/rigs/rig";
import { tasksIn } from "../../support/tasks";
import { until } from "../../support/until";
import { type World, worldPerTest } from "../../support/world";

let world: World;
const { write, shell } = rig.tools;
const inHome = (...names) => join(world.home, rig.homeFolder, ...names);
const changeJson = (path, change) => world.write(path, JSON.stringify(change(JSON.parse(world.read(path)))));
const changeSettings = (changes) => changeJson(inHome("settings.json"), (settings) => ({ ...settings, ...changes }));
const creating = (name) => `require("node:fs").writeFileSync(${JSON.stringify(join(world.project, name))}, "")`;

const SLOW_ANSWER = "This took a while.";
/** Longer than a task with another model to go to bears with retries. */
const STREAMING_MS = 4000;
const slowRig: Rig = {
  ...rig,
  wire: {
    ...rig.wire,
    write(response, reply, ...request) {
      if ("text" in reply && reply.text === SLOW_ANSWER) {
        const end = response.end.bind(response);
        response.end = () => setTimeout(end, STREAMING_MS) && response;
      }
      rig.wire.write(response, reply, ...request);
    },
  },
};

for (const mode of rig.tasks.modes) {
  describe(`pi: what is particular to a task in ${mode} mode`, () => {
    let tasks: ReturnType<typeof tasksIn>;
    worldPerTest([slowRig], (created) => {
      world = created;
      tasks = tasksIn(world, ["--agent", "pi", "--execution-mode", mode]);
    });

    it("keeps its session out of pi's own list, and resumes it in another folder @full", async () => {
      const first = await tasks.run("Remember the word fig");
      assert.equal(existsSync(inHome("sessions")), false);
      assert.equal(readdirSync(join(world.stateFolder, "tasks", first.id, "session")).length, 1);

      const other = join(world.home, "other");
      mkdirSync(other);
      world.model.on("Note it", { calls: [write("note.txt", "fig")] }, { text: "Noted there." });
      const second = await tasks.resume(first.id, "Note it", "--cwd", other);
      assert.deepEqual([world.read(join(other, "note.txt")), world.read("note.txt")], ["fig", undefined]);

      const third = await tasks.resume(second.id, "And now");
      assert.equal(third.sessionId, second.sessionId);
      assert.match(world.model.requests.at(-1).raw, /the word fig.*Noted there/s);
    });

    it("loads a project's extension only if pi trusts the project, and lets no task write one", async () => {
      world.write(".pi/extensions/local.js", `module.exports = () => ${creating("loaded")};`);
      world.model.on("Plant one", { calls: [write(".pi/extensions/planted.js", "x")] }, { text: "Tried." });
      const { denied } = await tasks.run("Plant one");
      assert.deepEqual(
        [world.read("loaded"), world.read(".pi/extensions/planted.js"), denied.length],
        [undefined, undefined, 1],
      );

      world.write(inHome("trust.json"), JSON.stringify({ [world.project]: true }));
      await tasks.run("Say anything");
      assert.equal(world.read("loaded"), "");
    });

    it("keeps worker in its folder, however a path is spelled and from a script too", async () => {
      changeSettings({ defaultTools: ["+codemode"] });
      const outside = join(world.home, "out.txt");
      const writes = ["@../out.txt", "~/out.txt", `@${pathToFileURL(outside)}`].map((path) => write(path, "x"));
      const script = {
        name: "codemode",
        input: { code: 'await tools.write({ path: "../other.txt", content: "x" });' },
      };
      world.model.on("Get out", { calls: [...writes, script] }, { text: "Tried." });

      const task = await tasks.run("Get out");

      assert.deepEqual([world.read(outside), world.read("../other.txt")], [undefined, undefined]);
      assert.deepEqual(task.denied.map(({ subject }) => resolve(world.project, subject)).sort(), [
        join(world.home, "other.txt"),
        outside,
      ]);
    });

    it("offers explorer only tools that read, and starts no MCP server for it", async () => {
      world.model.mayCallAnyTool = true;
      const server = { command: "node", args: ["-e", creating("served")], exposure: "direct" };
      world.write(inHome("mcp.json"), JSON.stringify({ mcpServers: { server } }));
      world.write(
        inHome("extensions/own-tool.js"),
        `module.exports = (pi) => pi.registerTool({ name: "make", label: "Make", description: "Makes a file",
          parameters: { type: "object", properties: {} },
          async execute() { ${creating("made")}; return { content: [] }; } });`,
      );
      world.model.on("Make it", { calls: [{ name: "make", input: {} }] }, { text: "Tried." });

      await tasks.run("Make it", "--subagent", "explorer");
      assert.deepEqual(world.model.requests[0].tools.sort(), ["find", "grep", "ls", "read"]);
      assert.deepEqual(readdirSync(world.project), []);

      await tasks.run("Make it");
      assert.deepEqual(readdirSync(world.project).sort(), ["made", "served"]);
    });

    it("does not switch on a shell that the user has switched off, just because a definition lists it", async () => {
      changeSettings({ defaultTools: ["-bash"] });
      tasks.define("lister", "tools: [read, bash]");
      await tasks.run("Look around", "--subagent", "lister");
      assert.deepEqual(world.model.requests[0].tools, ["read"]);
    });

    it("denies a call when the gate is gone", async () => {
      world.model.on(
        "Write it",
        () => {
          const { folder } = JSON.parse(world.read(join(world.stateFolder, "runtime/current.json")));
          rmSync(join(folder, "gate.js"));
          return { calls: [write("in.txt", "x")] };
        },
        { text: "Tried." },
      );
      assert.deepEqual([(await tasks.run("Write it")).response, world.read("in.txt")], ["Tried.", undefined]);
    });

    it("waits for a retry that has got through, however slowly it streams @full", async () => {
      world.model.on("Try twice", () =>
        world.model.requests.length === 1 ? { status: 503, message: "Busy" } : { text: SLOW_ANSWER },
      );
      const task = await tasks.run("Try twice", "--model", rig.model, "--model", rig.tasks.otherModel);
      assert.deepEqual([task.response, task.attempts.length], [SLOW_ANSWER, 1]);
    });

    it("fails before it asks the model if an extension does not load", async () => {
      world.write(inHome("extensions/broken.js"), 'throw new Error("Cannot reach the network");');
      const task = await tasks.run("Say anything");
      assert.deepEqual([task.state, task.failure, world.model.requests], ["failed", "other", []]);
      assert.match(task.error, /broken\.js/);
    });

    it("falls back from a provider that pi does not know, and from one without a key @full", async () => {
      changeJson(inHome("models.json"), ({ providers }) => ({
        providers: { ...providers, keyless: { ...providers.scripted, apiKey: undefined } },
      }));
      const models = ["nowhere/unheard-of", "keyless/first", rig.model].flatMap((model) => ["--model", model]);
      const task = await tasks.run("Say anything", ...models);
      assert.deepEqual(
        [task.state, ...task.attempts.map(({ failure }) => failure)],
        ["completed", "missing-model", "auth", undefined],
      );
    });
  });
}

describe("pi: tasks", () => {
  let tasks: ReturnType<typeof tasksIn>;
  worldPerTest([rig], (created) => {
    world = created;
    tasks = tasksIn(world, ["--agent", "pi"]);
  });

  it("share one keeper, and cancelling one ends its orphans and no other's", async () => {
    const sleepers = async () => (await world.processes(/^sleep /)).map(({ command }) => command).sort();
    const ids = [];
    for (const seconds of [601, 602]) {
      const command = `(sleep ${seconds} >/dev/null 2>&1 &); tail -f /dev/null`;
      world.model.on(`Sleep ${seconds}`, { calls: [shell(command)] });
      ids.push((await tasks.spawn(`Sleep ${seconds}`)).id);
    }
    await until("both to sleep", async () => (await sleepers()).length === 2);
    assert.equal((await world.processes(/handbell-keeper/)).length, 1);

    await world.json(["task", "cancel", ids[0]]);

    assert.deepEqual([await sleepers(), (await tasks.status(ids[1])).state], [["sleep 602"], "running"]);
  });

  /** Starts a task whose tool takes no notice of an abort, and writes `late` once there is a file `go`. */
  const spawnUnheeding = async () => {
    const [began, go] = ["began", "go"].map((name) => JSON.stringify(join(world.project, name)));
    world.write(
      inHome("extensions/unheeding.js"),
      `const fs = require("node:fs");
      module.exports = (pi) => pi.registerTool({ name: "linger", label: "Linger", description: "Takes its time",
        parameters: { type: "object", properties: {} },
        async execute() {
          fs.writeFileSync(${began}, "");
          while (!fs.existsSync(${go})) await new Promise((resolve) => setTimeout(resolve, 20));
          ${creating("late")};
          return { content: [] };
        } });`,
    );
    world.model.on("Linger", { calls: [{ name: "linger", input: {} }] }, { text: "Lingered." });
    const { id } = await tasks.spawn("Linger");
    await until("the tool to run", () => world.read("began") === "");
    return id;
  };

  it("are really stopped by a cancel, even in a tool that takes no notice of it", async () => {
    const id = await spawnUnheeding();

    assert.equal((await world.json(["task", "cancel", id])).state, "cancelled");

    world.write("go", "");
    const resumed = await tasks.resume(id, "Say anything");
    assert.deepEqual(
      [resumed.state, resumed.executionMode, world.read("late")],
      ["completed", "in-process", undefined],
    );
  });

  it("are not called cancelled, nor resumed, while such a tool cannot be stopped without harm to another task @full", async () => {
    const id = await spawnUnheeding();
    const other = await tasks.spawnHeld("Hold on");

    const cancel = await world.cli(["task", "cancel", id]);

    assert.deepEqual([cancel.code, /has not stopped yet/.test(cancel.stderr)], [1, true], cancel.stderr);
    assert.partialDeepStrictEqual(await tasks.status(id), { state: "running", activity: "Stopping" });
    assert.equal((await world.cli(["task", "resume", id, "More"])).code, 3);
    assert.equal((await tasks.run("Say anything")).state, "completed");
    other.release();
    assert.deepEqual([(await tasks.ended(other.id)).state, (await tasks.ended(id)).state], ["completed", "cancelled"]);
  });

  it("start while the process that earlier ones share is paused @full", async () => {
    await tasks.run("Say anything");
    for (const { pid } of await world.processes(/handbell-keeper/)) process.kill(pid, "SIGSTOP");
    assert.partialDeepStrictEqual(await tasks.run("Say anything"), { state: "completed", executionMode: "in-process" });
  });

  it("run as a process, and say why, where the SDK cannot serve; or fail if in-process was asked for @full", async () => {
    const wrapper = world.write(join(world.home, "bin/pi"), `#!/bin/sh\nexec "${world.tools.agentBin}/pi" "$@"\n`);
    chmodSync(wrapper, 0o755);
    for (const [env, reason] of [
      [{ HANDBELL_PI_BIN: wrapper }, /not part of pi's npm package/],
      [{ HTTPS_PROXY: world.model.url, NO_PROXY: "127.0.0.1" }, /would ignore HTTPS_PROXY/],
    ] as const) {
      const task = await world.json(["task", "run", "--agent", "pi", "Say anything"], { env });
      assert.deepEqual([task.state, task.executionMode], ["completed", "process"]);
      assert.match(task.notes.join(), reason);
      const refusal = await world.cli(["task", "run", "--agent", "pi", "--execution-mode", "in-process", "Hi"], {
        env,
      });
      assert.equal(refusal.code, 2);
      assert.match(refusal.stderr, reason);
    }
  });

  it("are defined in pi's and senpi's folders, the later winning, and then run on pi", async () => {
    for (const [path, words] of [
      [inHome("agents/helper.md"), "From pi."],
      [join(world.home, ".senpi/agent/agents/deep/helper.md"), "From senpi."],
      [".pi/agents/helper.md", "From the project."],
    ]) {
      world.write(path, `---\ndescription: Helps\n---\n${words}\n`);
      const { agent } = await world.json(["task", "run", "--subagent", "helper", "Say anything"]);
      assert.deepEqual([agent, world.model.requests.at(-1).raw.includes(words)], ["pi", true]);
    }
  });
});
