import assert from "node:assert/strict";
import { renameSync, rmSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import { shellQuote } from "../../src/platform/text";
import { mockRig } from "../support/rigs/mock";
import { heldReply } from "../support/scripted-model";
import { keeperOf, tasksIn } from "../support/tasks";
import { PROJECT } from "../support/tools";
import { until } from "../support/until";
import { type World, worldPerTest } from "../support/world";

describe("a task's end", () => {
  let world: World;
  let tasks: ReturnType<typeof tasksIn>;
  worldPerTest([mockRig], (created) => {
    world = created;
    tasks = tasksIn(world);
  });
  const agentsEnd = () => until("the agent to end", async () => (await world.processes(/claude/)).length === 0);
  const inShell = (line: string) =>
    world.run("sh", [
      "-c",
      `handbell() { "$0" ${shellQuote(join(world.tools.dist, "cli.js"))} "$@"; }; ${line}`,
      world.tools.node,
    ]);

  it("is `cancelled` if the cancel comes the moment that the task is listed", async () => {
    world.model.otherwise = heldReply().step;
    const hub = await world.hub();
    for (let count = 1; count <= 3; count++) {
      const queueing = hub.request("runTask", { prompt: "Hang", cwd: world.project });
      let listed = [];
      while (listed.length < count) listed = (await hub.request("tasks", {})).tasks;
      assert.equal((await hub.request("cancelTask", { id: listed[0].id })).state, "cancelled");
      await queueing;
    }
    assert.deepEqual(await world.processes(/claude/), []);
  });

  it("is `cancelled` for each child of a cancelled task, however far its spawning had come", async () => {
    tasks.define("lead", "maxDepth: 2");
    const parent = await tasks.spawnHeld("Lead", "--subagent", "lead");
    world.model.otherwise = heldReply().step;
    const { keeper } = JSON.parse(world.read(join(world.stateFolder, "tasks", parent.id, "task.json")));
    const asParent = await world.hub();
    await asParent.request("hello", { env: { ...world.env, HANDBELL_LAUNCH: keeper }, pid: process.pid });
    const spawns = [1, 2, 3].map(() => asParent.request("runTask", { prompt: "Follow", cwd: world.project }));
    const refusals = Promise.all(
      spawns.map((spawning) =>
        spawning.then(
          () => [],
          ({ message }) => [message],
        ),
      ),
    );
    await Promise.any(spawns);

    await world.ask("cancelTask", { id: parent.id });

    for (const message of (await refusals).flat()) assert.match(message, /being stopped/);
    const states = (await world.ask("tasks", {})).tasks.map(({ state }) => state);
    assert.deepEqual(
      [[...new Set(states)], states.length > 1, await world.processes(/claude/)],
      [["cancelled"], true, []],
    );
  });

  it("is not `failed` because the machine slept while the agent retried", async () => {
    const retry = heldReply({ text: "Got through." });
    world.model.on("Try", () => (world.model.requests.length === 1 ? { status: 503, message: "Busy" } : retry.step()));
    // With another model waiting, a retry has three seconds.
    const { id } = await tasks.spawn("Try", "--model", "first", "--model", "second");
    await tasks.reaches(id, "retry", ({ state }) => state === "retrying");
    const sleepers = await world.processes(/handbell-|claude/);

    for (const { pid } of sleepers) process.kill(pid, "SIGSTOP");
    await delay(3500);
    for (const { pid } of sleepers) process.kill(pid, "SIGCONT");

    assert.equal((await world.json(["task", "status", id])).state, "retrying");
    retry.release();
    const { response, attempts } = await tasks.ended(id);
    assert.deepEqual([response, attempts.length], ["Got through.", 1]);
  });

  it("comes at its time limit while the hub is stopped", async () => {
    const { id } = await tasks.spawnHeld("Hang", "--time-limit", "0.06");
    await world.ask("stopHub", {}).catch(() => {});

    await agentsEnd();

    assert.partialDeepStrictEqual(await tasks.ended(id), { state: "failed", failure: "time-limit" });
  });

  it("is `cancelled`, with its agent ended, when the process that keeps it is paused", async () => {
    const { id, pid } = await tasks.spawnHeld("Hang");
    const keeper = await keeperOf(pid);
    process.kill(keeper, "SIGSTOP");

    assert.deepEqual(
      [(await world.json(["task", "cancel", id])).state, await world.processes(/claude/)],
      ["cancelled", []],
    );

    process.kill(keeper, "SIGCONT");
    await until("the keeper to leave", async () => (await world.processes(/handbell-keeper/)).length === 0);
  });

  it("is said not to have come, when a cancel gets no answer for ten seconds @full", async () => {
    const { id } = await tasks.spawnHeld("Hang");
    const { pid } = await world.json(["hub", "status"]);
    process.kill(pid, "SIGSTOP");

    const cancelling = inShell(`handbell task cancel ${id} 2>said`);
    await until("the notice", () => world.read("said")?.includes("is not cancelled yet"));
    process.kill(pid, "SIGCONT");

    assert.equal((await cancelling).stdout, `${id} cancelled\n`);
  });

  it("comes when the state folder is deleted, and no process is left", async () => {
    world.expectInLogs(/Could not restart the hub/);
    await tasks.spawnHeld("Hang");
    // In one step, since the hub may be adding a file while the folder is being emptied.
    renameSync(world.stateFolder, `${world.stateFolder}-deleted`);
    rmSync(`${world.stateFolder}-deleted`, { recursive: true });
    await until("all to end", async () => (await world.processes()).length === 0);
  });

  it("is `killed`, with the reason, when its own files are deleted", async () => {
    const { id } = await tasks.spawnHeld("Hang");
    rmSync(join(world.stateFolder, "tasks", id, "run"), { recursive: true });
    const { state, error } = await tasks.ended(id);
    assert.deepEqual([state, /files .* were deleted/.test(error)], ["killed", true]);
  });

  it("is not reported as a success when the answer cannot be written, or only in part", async () => {
    world.model.otherwise = () => ({ text: "word ".repeat(1000) });
    await world.hub();
    for (const line of [
      "handbell task run Talk >/dev/full",
      "trap '' XFSZ; ulimit -f 1; handbell task run Talk >cut",
    ]) {
      const { code, stderr } = await inShell(line);
      assert.deepEqual([code, /output could not be written \(E(NOSPC|FBIG)/.test(stderr)], [1, true], stderr);
    }
  });

  it("never begins for a prompt that is past the limit, however far, and the limit is named", async () => {
    const { code, stderr } = await inShell("yes | handbell task run -");
    assert.deepEqual([code, /prompt: is longer than a million characters/.test(stderr)], [2, true], stderr);
    const huge = "x".repeat(40_000_000);
    const refusal = { kind: "usage", message: /^prompt: is larger than the 32 MB/ };
    await assert.rejects(world.ask("runTask", { prompt: huge, cwd: world.project }), refusal);
    await assert.rejects(world.ask("tool", { tool: "task_run", input: { prompt: huge }, cwd: world.project }), refusal);
    assert.equal((await world.ask("tasks", {})).total, 0);
  });

  it("takes its session along when it is pruned, unless a person has gone on in that", async () => {
    const record = JSON.parse(world.read(join(PROJECT, "test/stored/task-1.json")));
    const sessionOfTask = (id: string, sessionId: string, timestamp: string) => {
      const stored = { ...record, task: { ...record.task, id, agent: "claude", sessionId } };
      world.write(join(world.stateFolder, "tasks", id, "task.json"), JSON.stringify(stored));
      const said = { type: "user", cwd: world.project, timestamp, message: { content: "Feed the pelican" } };
      world.write(join(world.home, `.claude/projects/-project/${sessionId}.jsonl`), `${JSON.stringify(said)}\n`);
    };
    sessionOfTask("aaaa0001", "left", record.task.endedAt);
    sessionOfTask("aaaa0002", "continued", new Date().toISOString());
    const ids = async (...command: string[]) => (await world.json(command)).map(({ id }) => id);

    assert.deepEqual([await ids("task", "list", "--all"), await ids("sessions")], [[], ["continued"]]);
    await world.json(["hub", "stop"]);
    assert.deepEqual([await ids("sessions"), await ids("search", "pelican")], [["continued"], ["continued"]]);
  });
});
