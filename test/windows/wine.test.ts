import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { closeSync, cpSync, mkdirSync, openSync, renameSync } from "node:fs";
import { dirname, join } from "node:path";
import { claudeRecords } from "../support/transcripts";
import { until } from "../support/until";
import { type World, worldForSteps } from "../support/world";

const NODE = "C:\\node\\node.exe";
const LAUNCHER = "C:\\state\\bin\\handbell.cmd";

describe("the Windows build, under Wine @full", () => {
  let world: World;
  let serial = 0;
  const onDrive = (...parts: string[]) => join(world.root, "wine/drive_c", ...parts);

  /** Wine takes files for a program's streams, and no Unix pipes. */
  function start(args: string[], input = "") {
    const paths = [input, "", ""].map((text, index) =>
      world.write(join(world.root, `streams/${serial}.${index}`), text),
    );
    serial++;
    const stdio = paths.map((path, index) => openSync(path, index === 0 ? "r" : "w"));
    const child = spawn("wine", args, { cwd: onDrive("project"), env: world.env, stdio });
    for (const descriptor of stdio) closeSync(descriptor);
    return { child, output: () => ({ stdout: world.read(paths[1]), stderr: world.read(paths[2]) }) };
  }

  async function run(args: string[], input?: string) {
    const { child, output } = start(args, input);
    const [code] = await once(child, "exit");
    return { code, ...output() };
  }

  const handbell = (...args: string[]) => run(["cmd", "/d", "/c", LAUNCHER, ...args]);

  async function json(...args: string[]) {
    const { code, stdout, stderr } = await handbell("--json", ...args);
    assert.equal(code, 0, stdout + stderr);
    return JSON.parse(stdout);
  }

  worldForSteps([], async (created) => {
    world = created;
    Object.assign(world.env, {
      WINEPREFIX: join(world.root, "wine"),
      WINEDEBUG: "-all",
      WINEDLLOVERRIDES: "mscoree,mshtml=",
      HANDBELL_HOME: "C:\\state",
      CLAUDE_CONFIG_DIR: "C:\\claude",
      GEMINI_CLI_HOME: "C:\\gemini",
      NODE_COMPILE_CACHE: "C:\\compiled",
    });
    mkdirSync(onDrive("project"), { recursive: true });
    world.troubleSources.push(() => (world.read(onDrive("state/hub.log")) ?? "").trim().split(/\n(?=\d{4}-)/));
    world.expectInLogs(/powershell\.exe did not list/);
    world.onDispose(() => world.run("wineserver", ["-k"]));
    for (const args of [
      ["wineboot", "-i"],
      ["winecfg", "-v", "win10"],
    ])
      assert.equal((await run(args)).code, 0);
    cpSync(dirname(process.env.HANDBELL_TEST_WINDOWS_NODE), onDrive("node"), { recursive: true });
    cpSync(world.tools.dist, onDrive("handbell"), { recursive: true });
    cpSync(join(__dirname, "gemini.cjs"), onDrive("gemini.js"));
    world.write(
      onDrive("claude/projects/project/plum.jsonl"),
      claudeRecords("C:\\project").prompt("Remember the plum"),
    );
    world.write(onDrive("project/AGENTS.yaml"), 'context:\n  - content: Money is in cents.\n    match: ["*.ts"]\n');
  });

  it("names PowerShell when that lists no process", async () => {
    const { code, stderr } = await run([NODE, "C:\\handbell\\cli.js", "sessions"]);

    assert.match(stderr, /cannot tell which agents are running, because C:\S+powershell\.exe did not list/);
    assert.equal(code, 1);
  });

  it("lists, searches and reads rules through its launcher, and Doctor's calls are answered", async () => {
    const powershell = onDrive("windows/system32/WindowsPowerShell/v1.0/powershell.exe");
    execFileSync("x86_64-w64-mingw32-gcc", [join(__dirname, "list-processes.c"), "-o", onDrive("list.exe"), "-lntdll"]);
    // In one step, since the hub may run it at any moment.
    renameSync(onDrive("list.exe"), powershell);

    assert.partialDeepStrictEqual(await json("sessions"), [{ id: "plum", cwd: "C:\\project", state: "idle" }]);
    assert.equal((await json("search", "plum"))[0].id, "plum");
    assert.match((await handbell("context", "cart.ts")).stdout, /Money is in cents/);
    assert.match((await handbell("doctor")).stdout, /ok +Handbell's hook and MCP server answer/);
  });

  it("holds a write through Claude's hook, which runs nothing where its arguments are dropped", async () => {
    await json("connect", "claude");
    const [{ command, args }] = JSON.parse(world.read(onDrive("claude/skills/handbell/hooks/hooks.json"))).hooks
      .PreToolUse[0].hooks;
    const call = { session_id: "plum", cwd: "C:\\project", hook_event_name: "PreToolUse", tool_name: "Write" };
    const event = JSON.stringify({ ...call, tool_input: { file_path: "C:\\project\\cart.ts", content: "x" } });
    const spawning = (...spawnArguments: unknown[]) =>
      world.write(onDrive("hook.js"), `require("child_process").spawnSync(...${JSON.stringify(spawnArguments)})`) && [
        NODE,
        "C:\\hook.js",
      ];

    const held = await run(spawning(command, args, { stdio: "inherit" }), event);
    await run(spawning(command, { shell: true, stdio: "inherit" }), "echo x> made\r\n");

    assert.match(held.stdout, /"deny".*Money is in cents/);
    assert.equal(world.read(onDrive("project/made")), undefined);
  });

  it("sees each of six sessions by its own process, also those that began with no hub", async () => {
    await json("connect", "gemini");
    await json("hub", "stop");
    const pids = {};
    for (const id of ["one", "two", "three", "four", "five", "six"]) {
      if (id === "four") await json("hub", "status");
      start([NODE, "C:\\gemini.js", id]);
      pids[id] = Number(await until(`session ${id}`, () => world.read(onDrive(`project/${id}.started`))));
    }

    const live = (await json("sessions")).filter(({ state }) => state === "ready");

    assert.deepEqual(Object.fromEntries(live.map(({ id, owner }) => [id, owner.pid])), pids);
  });

  it("says what is wrong once its runtime is gone, and then runs on the PATH's", async () => {
    await json("hub", "stop");
    renameSync(onDrive("node"), onDrive("other"));

    const { code, stderr } = await handbell("sessions");
    world.env.WINEPATH = "C:\\other";

    assert.deepEqual([code, /Handbell cannot start: it ran on "C:.node.node\.exe"/.test(stderr)], [1, true], stderr);
    assert.match((await handbell("--version")).stdout, /^\d+\.\d+\.\d+/);
  });
});
