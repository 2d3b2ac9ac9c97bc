import assert from "node:assert/strict";
import { rmSync } from "node:fs";
import { join } from "node:path";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { mcpCommand } from "../../src/platform/installation/launchers";
import { StateFolder } from "../../src/platform/state-folder";
import { codexRig } from "../support/rigs/codex";
import { geminiRig } from "../support/rigs/gemini";
import { piRig } from "../support/rigs/pi";
import { heldReply } from "../support/scripted-model";
import { tasksIn } from "../support/tasks";
import { throughout, until } from "../support/until";
import { type World, worldPerTest } from "../support/world";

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

  it("shows, lists and cancels tasks, starts a hub on Handbell's runtime, and survives /reload and /new", async () => {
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

describe("codex: delegating", () => {
  worldPerTest([codexRig], receive);
  const askForReview = () => {
    world.model.on(
      "Ask now",
      { calls: [codexRig.delegation.call("task", { prompt: "Review it" })] },
      { text: "Asked." },
    );
    world.model.on("Review it", { text: "VERDICT" });
    world.model.on("VERDICT", { text: "It is in." });
  };

  it("asks first, runs one server when connected and launched, and starts no daemon", async () => {
    await world.json(["connect", "codex"]);
    askForReview();
    const terminal = world.cliInTerminal(["start", "codex"]);
    await terminal.shows(codexRig.readyText);
    await terminal.submit("Ask now");
    await terminal.shows(/Allow the handbell MCP server/);
    assert.equal((await world.processes(/cli\.js mcp$/)).length, 1);
    assert.deepEqual(await world.json(["task", "list"]), []);

    await terminal.tap(codexRig.keys.allow);

    await terminal.shows("It is in.");
    assert.deepEqual(await world.processes(/--managed-daemon/), []);
    assert.equal((await world.run("test", ["-e", join(world.home, ".codex", "packages")])).code, 1);
  });

  it("still runs Handbell's hooks once connecting again has added the server to the plugin", async () => {
    await world.json(["connect", "codex"]);
    rmSync(join(world.home, ".codex/plugins/cache/handbell/handbell/local/.mcp.json"));
    await world.runOutside("Before");

    await world.json(["connect", "codex"]);

    assert.match((await world.runOutside("After")).stderr, /hook: Stop Completed/);
  });

  it("wakes the right one of the shared daemon's sessions, whose task has the key that Codex keeps from servers", async () => {
    codexRig.delegation.permit(world.home);
    await world.json(["connect", "codex"]);
    askForReview();
    world.model.on("Keep busy", heldReply().step);
    const open = async (prompt: string) => {
      const terminal = world.terminal("codex", []);
      await terminal.shows(codexRig.readyText);
      await terminal.submit(prompt);
      return terminal;
    };
    await open("Keep busy");
    await world.session({ state: "working" });

    await (await open("Ask now")).shows("It is in.");

    const [task] = await world.json(["task", "list"]);
    const { title, owner } = await world.session({ id: task.origin.id });
    assert.deepEqual([task.state, title, owner.kind], ["completed", "Ask now", "background"]);
  });
});

describe("gemini: delegating", () => {
  worldPerTest([geminiRig], receive);

  it("refuses a task that may delegate until it is connected, and then asks a session's user first", async () => {
    tasksIn(world).define("lead", LEAD);
    const { code, stderr } = await world.cli(["task", "run", "--agent", "gemini", "--subagent", "lead", "Lead"]);
    assert.deepEqual([code, /handbell connect gemini/.test(stderr)], [3, true]);

    await world.json(["connect", "gemini"]);
    world.model.on("Ask now", { calls: [geminiRig.delegation.call("task", { prompt: "Review it" })] });
    const terminal = await world.openOutside();
    await until("the server to run", async () => (await world.processes(/cli\.js mcp$/)).length > 0);
    await terminal.submit("Ask now");
    await terminal.shows(/Allow execution of MCP tool/);
    assert.deepEqual(await world.json(["task", "list"]), []);
  });
});

describe("the MCP server's command", () => {
  worldPerTest([], receive);

  it("serves no tools, and does not fail, once Handbell has been deleted", async () => {
    const { program: command, args } = mcpCommand(new StateFolder(world.stateFolder));
    rmSync(world.stateFolder, { recursive: true, force: true });
    const client = new Client({ name: "test", version: "1" });
    world.onDispose(() => client.close());

    await client.connect(new StdioClientTransport({ command, args, env: world.env, stderr: "ignore" }));

    assert.deepEqual((await client.listTools()).tools, []);
    await assert.rejects(client.callTool({ name: "task" }), /has been removed/);
  });
});
