import assert from "node:assert/strict";
import { chmodSync, cpSync, readlinkSync, renameSync, rmSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { mcpCommand } from "../../src/platform/installation/launchers";
import { StateFolder } from "../../src/platform/state-folder";
import { mockRig } from "../support/rigs/mock";
import { killHub } from "../support/tasks";
import { copyNode } from "../support/tools";
import { until } from "../support/until";
import { type World, worldPerTest } from "../support/world";

describe("the program that Handbell borrows to run on", () => {
  let world: World;
  worldPerTest([mockRig], (created) => {
    world = created;
  });
  const launcher = (args: string[], env = {}) => world.run(join(world.stateFolder, "bin/handbell"), args, { env });
  const hubPid = async () => (await world.json(["hub", "status"])).pid;
  const editorIn = (folder: string) => {
    world.runtime = { program: copyNode(join(world.root, folder)) };
    return world.runtime.program;
  };
  const runtimeFolder = () => JSON.parse(world.read(join(world.stateFolder, "runtime/current.json"))).folder;

  it("keeps the hub beside a second editor, and replaces it once its own is gone or updated @full", async () => {
    const first = editorIn("first");
    const original = await hubPid();
    const second = editorIn("second");
    assert.equal(await hubPid(), original);

    rmSync(first);
    const replacement = await hubPid();
    assert.deepEqual([readlinkSync(`/proc/${replacement}/exe`), await hubPid()], [second, replacement]);

    cpSync(second, `${second}.new`);
    renameSync(`${second}.new`, second);
    assert.notEqual(await hubPid(), replacement);
  });

  it("falls back on an earlier one, then on the PATH's if that is new enough, and else says what is wrong @full", async () => {
    const editors = [];
    for (const name of ["earlier", "latest"]) {
      editors.push(editorIn(name));
      await hubPid();
      await world.json(["hub", "stop"]);
    }
    const runsOn = async (env) => {
      const { stdout, stderr } = await launcher(["--json", "hub", "status"], env);
      assert.equal(stderr, "");
      const executable = readlinkSync(`/proc/${JSON.parse(stdout).pid}/exe`);
      await launcher(["hub", "stop"], env);
      return executable;
    };
    const oldNode = world.write("old/node", '#!/bin/sh\n[ "$1" = -e ] || touch ran\nexit 1\n');
    chmodSync(oldNode, 0o755);
    const withOldNode = { PATH: dirname(oldNode) };

    rmSync(editors[1]);
    assert.equal(await runsOn(withOldNode), editors[0]);
    rmSync(editors[0]);
    const { code, stderr } = await launcher(["sessions"], withOldNode);
    assert.match(stderr, /^Handbell cannot start: it ran on \S+, which is gone, and the PATH has no Node\.js 22\.18/);
    assert.deepEqual([code, world.read("ran")], [1, undefined]);
    assert.equal(await runsOn({}), process.execPath);
  });

  it("may go while an agent runs, whose keeper then starts the hub on another", async () => {
    const editor = editorIn("editor");
    const { id } = await world.json(["start", "claude", "--detach"]);
    rmSync(editor);

    const pid = await killHub(world);

    await until("another hub", () => ![undefined, `${pid}\n`].includes(world.read(join(world.stateFolder, "hub.pid"))));
    await world.session({ id, state: "ready" });
  });

  it("is called by Doctor, which tells a Handbell that is damaged from one that works, as the MCP command does", async () => {
    assert.match((await world.cli(["doctor"])).stdout, /ok +Handbell's hook and MCP server answer a call/);
    for (const name of ["mcp.js", "hook.js"]) {
      const path = join(runtimeFolder(), name);
      // At its old size, only a call can tell.
      world.write(path, `require("./lost-${name}")`.padEnd(statSync(path).size));
    }

    const { code, stdout } = await launcher(["doctor"]);

    assert.equal(code, 1);
    assert.match(stdout, /problem +Handbell's hook does not work.*Cannot find module .*hook\.js/);
    assert.match(stdout, /problem +Handbell's MCP server does not work.*Cannot find module .*mcp\.js/);
    const { program, args } = mcpCommand(new StateFolder(world.stateFolder));
    const served = await world.run(program, args, { input: '{"jsonrpc":"2.0","id":1,"method":"tools/list"}\n' });
    assert.deepEqual([served.code, served.stdout], [1, ""]);
  });

  it("names a damaged file at once, and is mended by any client that has its own copy", async () => {
    await hubPid();
    const [keeper, hook] = [join(runtimeFolder(), "handbell-keeper.js"), join(world.stateFolder, "bin/handbell-hook")];
    const whole = world.read(keeper);
    world.write(keeper, whole.slice(0, 5000));
    chmodSync(hook, 0o600);

    assert.match((await launcher(["doctor"])).stdout, /problem +Handbell's file \S+keeper\.js is missing or damaged/);
    assert.match((await launcher(["start", "claude", "--detach"])).stderr, /keeper\.js is missing or damaged\. Reload/);

    assert.match((await world.cli(["doctor"])).stdout, /ok +Handbell's hook and MCP server answer/);
    assert.equal(world.read(keeper), whole);
    rmSync(join(world.stateFolder, "runtime"), { recursive: true });
    assert.equal((await world.json(["start", "claude", "--detach"])).agent, "claude");
  });

  it("serves no tools, and does not fail, once Handbell has been deleted", async () => {
    const { program: command, args } = mcpCommand(new StateFolder(world.stateFolder));
    rmSync(world.stateFolder, { recursive: true, force: true });
    const client = new Client({ name: "test", version: "1" });
    world.onDispose(() => client.close());

    await client.connect(new StdioClientTransport({ command, args, env: world.env, stderr: "ignore" }));

    assert.deepEqual((await client.listTools()).tools, []);
    await assert.rejects(client.callTool({ name: "task" }), /has been removed/);
  });

  it("brings installed hooks up to date when a new build first runs", async () => {
    await world.json(["connect", "claude"]);
    const path = join(world.home, ".claude/skills/handbell/hooks/hooks.json");
    const current = world.read(path);
    world.write(path, '{"hooks": {"Stop": [{"hooks": [{"type": "command", "command": "/bin/sh", "args": []}]}]}}');
    const newer = join(world.root, "newer");
    cpSync(world.tools.dist, newer, { recursive: true });
    world.write(join(newer, "build.json"), JSON.stringify({ version: "99.0.0", builtAt: 1 }));

    await world.run(world.tools.node, [join(newer, "cli.js"), "sessions"]);

    assert.equal(world.read(path), current);
  });
});
