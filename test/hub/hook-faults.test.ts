import assert from "node:assert/strict";
import { cpSync, rmSync } from "node:fs";
import { join } from "node:path";
import { hookCommand } from "../../src/platform/installation/launchers";
import { installRuntime } from "../../src/platform/installation/runtime";
import { StateFolder } from "../../src/platform/state-folder";
import { mockRig } from "../support/rigs/mock";
import { seededRandom } from "../support/seeded";
import { killHub } from "../support/tasks";
import { type World, worldPerTest } from "../support/world";

/** Each agent's hook before a write, and the one that tells that its model has had the results. */
const PAYLOADS = {
  claude: (session_id: string, cwd: string, file_path: string) =>
    [
      { hook_event_name: "PreToolUse", tool_name: "Write", tool_input: { file_path, content: "x" } },
      { hook_event_name: "PostToolBatch" },
    ].map((event) => ({ session_id, cwd, ...event })),
  codex: (session_id: string, cwd: string, path: string) =>
    [
      {
        hook_event_name: "PreToolUse",
        tool_name: "apply_patch",
        tool_input: { command: `*** Begin Patch\n*** Add File: ${path}\n+x\n*** End Patch` },
      },
      { hook_event_name: "PreModelRequest", kind: "sampling" },
    ].map((event) => ({ session_id, cwd, ...event })),
  gemini: (session_id: string, cwd: string, file_path: string) =>
    [
      { hook_event_name: "BeforeTool", tool_name: "write_file", tool_input: { file_path, content: "x" } },
      { hook_event_name: "BeforeModel" },
    ].map((event) => ({ session_id, cwd, ...event })),
  pi: (sessionId: string, cwd: string, path: string) =>
    [{ event: "tool_call", path, input: { content: "x" } }, { event: "turn_start" }].map((event) => ({
      sessionId,
      cwd,
      ...event,
    })),
};
const AGENTS = Object.keys(PAYLOADS);
const ROUTES = ["curl", "node"];
const REFUSAL = /"(deny|block)".*the user must review it, and Handbell is not running/;

describe("hooks under faults", () => {
  let world: World;
  /** What puts a command where it sees the same state folder as the hub. */
  let inHubsNamespace: string[];
  worldPerTest([mockRig], (created) => {
    world = created;
    inHubsNamespace = [];
    world.write("AGENTS.yaml", 'context:\n  - { content: CENTS, match: "*.ts" }\n');
  });
  const inState = (name: string) => join(world.stateFolder, name);
  const setMode = (mode: string) => world.write(inState("config.json"), JSON.stringify({ context: { mode } }));
  const hubPid = async () => (await world.ask("hello", { env: world.env, pid: process.pid })).pid;

  /** `curl` is the command that agents have installed, and `node` what Windows and a machine without curl run. */
  function session(agent: string, route: string, id = `${agent}-${route}`) {
    const run = async (payload: object, mode?: "if-held") => {
      const { program, args } = hookCommand(new StateFolder(world.stateFolder), agent, mode);
      const node = [world.tools.node, join(world.tools.dist, "hook.js"), agent];
      const [first, ...rest] = [...inHubsNamespace, ...(route === "curl" ? [program, ...args] : node)];
      const { code, stdout, stderr } = await world.run(first, rest, { input: JSON.stringify(payload) });
      assert.deepEqual([code, stderr], [0, ""]);
      return stdout;
    };
    const payloads = (file: string) => PAYLOADS[agent](id, world.project, join(world.project, file));
    return {
      id,
      write: (file = "a.ts") => run(payloads(file)[0]),
      respond: () => run(payloads("a.ts")[1], "if-held"),
      given: async () => (await world.ask("givenRules", { agent, id })).length,
    };
  }

  async function whileStalled<Result>(job: () => Promise<Result>) {
    const pid = await hubPid();
    process.kill(pid, "SIGSTOP");
    return job().finally(() => process.kill(pid, "SIGCONT"));
  }

  /** The write is held once, and the rule then counts as given. */
  async function requireHeldOnce({ id, write, respond, given }: ReturnType<typeof session>) {
    assert.match(await write(), /CENTS/, id);
    await respond();
    assert.deepEqual([await write(), await given()], ["", 1], id);
  }

  it("does not count a rule as given if the hub was stalled until the hook gave up", async () => {
    setMode("deliver");
    const sessions = [...AGENTS.map((agent) => session(agent, "curl")), session("claude", "node")];

    const answers = await whileStalled(() => Promise.all(sessions.map(({ write }) => write())));

    assert.deepEqual([...new Set(answers)], [""]);
    for (const one of sessions) {
      await one.respond();
      assert.equal(await one.given(), 0, one.id);
      await requireHeldOnce(one);
    }
  });

  it("refuses in review mode a write to a file with rules, whether the hub is stalled, killed, starting or stopped", async () => {
    const sessions = AGENTS.flatMap((agent) => ROUTES.map((route) => session(agent, route)));
    const requireRefused = async (some = sessions) => {
      for (const answer of await Promise.all(some.map(({ write }) => write()))) assert.match(answer, REFUSAL);
    };
    const ofClaude = sessions.slice(0, ROUTES.length);
    await world.ask("pauseHolds", { agent: "claude", id: "paused", paused: true });
    setMode("review");

    await whileStalled(() => requireRefused(ofClaude));
    await killHub(world);
    await requireRefused();
    world.write(inState("hub.pid"), `${process.pid}\n`);
    await requireRefused(ofClaude);
    rmSync(inState("hub.pid"));
    await requireRefused(ofClaude);

    const [one] = sessions;
    const others = [one.write("a.md"), one.respond(), session("claude", "curl", "paused").write()];
    assert.deepEqual(await Promise.all(others), ["", "", ""]);
    assert.deepEqual(await world.processes(/handbell-hub/), [], "no hook starts a hub");
  });

  it("blocks nothing with no hub in the other modes, or once Handbell has been removed", async () => {
    const { write } = session("claude", "curl");
    await world.json(["hub", "status"]);
    await world.json(["hub", "stop"]);
    setMode("off");
    assert.equal(await write(), "");

    setMode("review");
    await world.run(world.tools.node, [join(world.tools.dist, "uninstall.js")]);
    assert.equal(await write(), "", "with no hub");
    await hubPid();
    assert.equal(await write(), "", "with a hub that is left over");
    await world.ask("window", { folders: [], focused: false });
    await killHub(world);
    assert.match(await write(), REFUSAL, "once it is installed again");
    rmSync(inState("runtime"), { recursive: true });
    assert.equal(await write(), "", "with its code deleted");

    const ofNpm = join(world.root, "lib/node_modules/handbell/dist");
    cpSync(world.tools.dist, ofNpm, { recursive: true });
    const install = (source: string) => installRuntime(new StateFolder(world.stateFolder), source);
    await install(ofNpm);
    assert.match(await write(), REFUSAL, "with only the command");
    rmSync(ofNpm, { recursive: true });
    assert.equal(await write(), "", "once npm has removed that");
    await install(world.tools.dist);
    assert.match(await write(), REFUSAL, "with the extension");
  });

  /** Starts the hub with a small disk of its own for the state folder. Gives the functions that fill it and make room. */
  async function startHubOnSmallDisk() {
    const folder = world.stateFolder;
    const mount = `mkdir -p ${folder} && mount -t tmpfs -o size=64m,nr_inodes=300,mode=700 tmpfs ${folder}`;
    const holder = world.terminal("unshare", ["-Urm", "sh", "-c", `${mount} && echo "pid $$." && exec sleep 600`]);
    await holder.shows(/pid \d+\./);
    const [{ pid }] = await world.processes(/^sleep 600/);
    inHubsNamespace = ["nsenter", `--target=${pid}`, "--user", "--mount", "--preserve-credentials"];
    const shell = (script: string) => world.run("nsenter", [...inHubsNamespace.slice(1), "sh", "-c", script]);
    const start = async () => {
      const { stdout, stderr } = await shell(`${world.tools.node} ${world.tools.dist}/cli.js --json hub status`);
      assert.ok(stdout, stderr);
      return JSON.parse(stdout).pid as number;
    };
    const fill = `cat /dev/zero >>${folder}/filler; i=0; while true >${folder}/filler-$$-$i; do i=$((i+1)); done`;
    return { start, fill: () => shell(fill), makeRoom: () => shell(`rm -f ${folder}/filler*`) };
  }

  /** After each fault, a session that has not had the rule is held for it, and only once. */
  async function injectFaults(seed: number, rounds: number) {
    const random = seededRandom(seed);
    const pick = <Item>(items: Item[]) => items[Math.floor(random() * items.length)];
    const disk = await startHubOnSmallDisk();
    let pid = await disk.start();
    const faults = {
      "full disk": async () => {
        await disk.fill();
      },
      async stall({ write, respond }) {
        process.kill(pid, "SIGSTOP");
        assert.equal(await write(), "");
        process.kill(pid, "SIGCONT");
        await respond();
      },
      async kill({ write, respond }) {
        await write();
        process.kill(pid, "SIGKILL");
        await respond();
        await disk.makeRoom();
        pid = await disk.start();
      },
    };
    for (let round = 0; round < rounds; round++) {
      const one = session(pick(AGENTS), pick(ROUTES), `session-${round}`);
      const fault = round === 0 ? "full disk" : pick(Object.keys(faults));
      await faults[fault](one);

      assert.match(await one.write(), /CENTS/, `${fault} in round ${round}`);
      await one.respond();
      assert.equal(await one.write(), "", `${fault} in round ${round}`);
    }
  }

  it("holds a write once with no room for a file in the state folder", () => injectFaults(1, 1));
  it("holds each write once under seeded stalls, kills and a full disk @full", () => injectFaults(13, 24));
});
