import assert from "node:assert/strict";
import { cpSync, existsSync, readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { claudeRig } from "../support/rigs/claude";
import { mockRig } from "../support/rigs/mock";
import { heldReply } from "../support/scripted-model";
import { killHub, tasksIn } from "../support/tasks";
import { PROJECT } from "../support/tools";
import { until } from "../support/until";
import { type World, worldPerTest } from "../support/world";

describe("tasks, whatever their agent", () => {
  let world: World;
  let tasks: ReturnType<typeof tasksIn>;
  worldPerTest([mockRig], (created) => {
    world = created;
    tasks = tasksIn(world);
  });
  const configure = (settings: object) =>
    world.write(join(world.stateFolder, "config.json"), JSON.stringify({ tasks: settings }));
  const killAll = async (command: RegExp) => {
    for (const { pid } of await world.processes(command)) process.kill(pid, "SIGKILL");
    await until("them to end", async () => (await world.processes(command)).length === 0);
  };

  it("refuses bad input with its cause, and queues nothing", async () => {
    for (const [args, cause] of [
      [["run", " "], /prompt: is empty/],
      [["run", "--agent", "cursor", "x"], /no agent "cursor"/],
      [["run", "--subagent", "nobody", "x"], /no subagent "nobody"\. Choose from worker, explorer, reviewer/],
      [["run", "--cwd", "missing", "x"], /no folder .*missing/],
      [["run", "--execution-mode", "in-process", "x"], /Claude Code has no in-process mode/],
      [["run", "--time-limit", "soon", "x"], /number of minutes/],
      [["status", "../../etc"], /no task/],
    ] as [string[], RegExp][]) {
      const { code, stderr } = await world.cli(["task", ...args]);
      assert.deepEqual([code, cause.test(stderr)], [2, true], stderr);
    }
    assert.deepEqual(await world.json(["task", "list", "--all"]), []);
  });

  it("queues past the limit, keeps each caller's environment through a killed hub, and stores none of it", async () => {
    configure({ maxRunning: 1 });
    await world.cli(["hub", "status"], { env: { STARTER_ONLY: "from-the-starter" } });
    const first = await tasks.spawnHeld("Go first");
    const show = claudeRig.tools.shell(`node -e "console.log(process.env.MINE.length, process.env.STARTER_ONLY)"`);
    world.model.on("Go second", { calls: [show] }, ({ results }) => ({ text: results[0] }));
    const second = await world.json(["task", "run", "--background", "Go second"], { env: { MINE: "only-in-memory" } });
    const third = await tasks.spawn("Go third");

    await killHub(world);
    assert.equal((await tasks.status(second.id)).state, "queued");
    assert.equal((await world.json(["task", "cancel", third.id])).state, "cancelled");
    first.release();

    assert.match((await tasks.ended(second.id)).response, /^14 undefined/);
    assert.deepEqual(world.model.requestsFor("Go third"), []);
    const stored = readdirSync(world.stateFolder, { recursive: true, encoding: "utf8" }).map((name) =>
      join(world.stateFolder, name),
    );
    const files = stored.filter(
      (path) => !path.includes("/runtime/") && statSync(path, { throwIfNoEntry: false })?.isFile(),
    );
    assert.deepEqual(
      files.filter((path) => world.read(path)?.includes("only-in-memory")),
      [],
    );
    assert.deepEqual(
      files.filter((path) => path.includes("/tasks/") && statSync(path).mode & 0o077),
      [],
    );
  });

  it("ends a task at its time limit", async () => {
    world.model.on("Hang", heldReply().step);
    const task = await tasks.run("Hang", "--time-limit", "0.03");
    assert.deepEqual([task.state, task.failure], ["failed", "time-limit"]);
  });

  it("has the result of a task that finished with no hub and no keeper", async () => {
    const { id, release } = await tasks.spawnHeld("Finish alone");
    await killAll(/handbell-(hub|keeper)/);
    release();
    await until("the agent to end", async () => (await world.processes(/claude/)).length === 0);

    const task = await tasks.ended(id);

    assert.deepEqual([task.state, task.response], ["completed", "Released."]);
  });

  it("calls running and queued tasks lost, with the reason, when everything died at once", async () => {
    configure({ maxRunning: 1 });
    const ids = [(await tasks.spawnHeld("Run")).id, (await tasks.spawn("Wait")).id];
    for (const { pid } of await world.processes()) process.kill(pid, "SIGSTOP");
    await killAll(/./);

    const ended = await Promise.all(ids.map(tasks.ended));

    assert.deepEqual(
      ended.map(({ state }) => state),
      ["lost", "lost"],
    );
    assert.match(ended[0].error, /left no result/);
    assert.match(ended[1].error, /before the agent was started/);
  });

  it("calls a task lost, not failed, when its keeper dies while it is asked to start the agent", async () => {
    configure({ maxRunning: 1 });
    const first = await tasks.spawnHeld("Run");
    const earlier = (await world.processes(/handbell-keeper/)).map(({ pid }) => pid);
    const { id } = await tasks.spawn("Never asked");
    const keeper = (await world.processes(/handbell-keeper/)).find(({ pid }) => !earlier.includes(pid));
    process.kill(keeper.pid, "SIGSTOP");
    first.release();
    await tasks.reaches(id, "be started", ({ state }) => state === "running");

    process.kill(keeper.pid, "SIGKILL");

    const { state, error } = await tasks.ended(id);
    assert.deepEqual([state, error], ["lost", "The task was lost while Claude Code was being started. Retry it."]);
    assert.deepEqual(world.model.requestsFor("Never asked"), []);
  });

  it("lets go of the keeper of a task whose end was the last thing that a hub recorded", async () => {
    configure({ maxRunning: 1 });
    const first = await tasks.spawnHeld("Run");
    const { id } = await tasks.spawn("Wait");
    await world.json(["hub", "stop"]);
    const path = join(world.stateFolder, "tasks", id, "task.json");
    const record = JSON.parse(world.read(path));
    Object.assign(record.task, { state: "cancelled", endedAt: new Date().toISOString() });
    world.write(path, JSON.stringify(record));

    first.release();

    assert.equal((await tasks.ended(first.id)).state, "completed");
    await until("both keepers to end", async () => (await world.processes(/handbell-keeper/)).length === 0);
    assert.deepEqual(readdirSync(join(world.stateFolder, "keepers")), []);
  });

  it("cancels a foreground task on Ctrl+C", async () => {
    world.model.on("Hang", heldReply().step);
    const terminal = world.cliInTerminal(["task", "run", "Hang"]);
    await until("the model to be asked", () => world.model.requestsFor("Hang").length > 0);

    terminal.press("\x03");

    await terminal.shows("was cancelled");
  });

  it("is never a second writer: a running task's session is not adopted, and a live one is not resumed", async () => {
    const running = await tasks.spawnHeld("Own it");
    const adoption = await world.cli(["adopt", running.sessionId, "--detach"]);
    assert.deepEqual([adoption.code, adoption.stderr.includes(`task ${running.id}`)], [3, true]);
    running.release();
    await tasks.ended(running.id);

    await world.json(["adopt", running.sessionId, "--detach"]);

    const resume = await world.cli(["task", "resume", running.id, "More"]);
    assert.deepEqual([resume.code, /is live/.test(resume.stderr)], [3, true]);
  });

  it("opens a record of the first format, sets a damaged one aside, and prunes by the setting", async () => {
    const folder = join(world.stateFolder, "tasks");
    cpSync(join(PROJECT, "test/stored/task-1.json"), join(folder, "0a1b2c3d/task.json"));
    world.write(join(folder, "damaged0/task.json"), '{"format": 1, "task": {');
    configure({ keepDays: 0 });

    const { stdout, stderr } = await world.cli(["--json", "task", "list", "--all"]);
    const { task: stored } = JSON.parse(world.read(join(PROJECT, "test/stored/task-1.json")));
    // That release did not record what Allow and Resume offers.
    assert.deepEqual(JSON.parse(stdout), [{ ...stored, allowable: ["bash"] }]);
    assert.match(stderr, /damaged0 is damaged, and was set aside/);
    assert.deepEqual(await world.json(["task", "list"]), []);

    configure({ keepDays: 1 });
    await world.json(["hub", "stop"]);
    assert.deepEqual([await world.json(["task", "list", "--all"]), existsSync(join(folder, "0a1b2c3d"))], [[], false]);
  });
});
