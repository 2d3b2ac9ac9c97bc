import assert from "node:assert/strict";
import { cpSync, existsSync, mkdirSync, readdirSync, rmSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import { StateFolder } from "../../src/platform/state-folder";
import { hasEnded } from "../../src/protocol/task";
import { mockRig } from "../support/rigs/mock";
import { heldReply } from "../support/scripted-model";
import { seededRandom } from "../support/seeded";
import { keeperOf, killHub, tasksIn } from "../support/tasks";
import { fullTierUnless } from "../support/tiers";
import { PROJECT } from "../support/tools";
import { until } from "../support/until";
import { killIfRunning, type World, worldPerTest } from "../support/world";

describe("recovering", () => {
  let world: World;
  let tasks: ReturnType<typeof tasksIn>;
  worldPerTest([mockRig], (created) => {
    world = created;
    tasks = tasksIn(world);
  });
  const socketFolder = () => dirname(new StateFolder(world.env.HANDBELL_HOME ?? world.stateFolder).socket("hub"));
  const deleteSockets = () => rmSync(socketFolder(), { recursive: true });

  it("from deleted sockets keeps the hub and its agents, also for a new hub", async () => {
    world.env.HANDBELL_HOME = join(world.home, "long".repeat(25));
    const folder = socketFolder();
    world.onDispose(() => rmSync(folder, { recursive: true, force: true }));
    const env = { SSH_AUTH_SOCK: join(world.root, "ssh") };
    const session = await world.json(["start", "claude", "--detach"], { env });
    const task = await tasks.spawnHeld("Hold on");
    const { pid } = await world.json(["hub", "status"]);

    deleteSockets();
    assert.equal((await world.json(["hub", "status"])).pid, pid);
    deleteSockets();
    assert.deepEqual(await world.json(["hub", "stop"]), { stopped: true });
    deleteSockets();

    await world.json(["send", session.id, "Still there?"]);
    await world.screenShows(session.id, "Nothing is scripted");
    task.release();
    assert.equal((await tasks.ended(task.id)).response, "Released.");
    await until("the way to the SSH agent", () => readdirSync(folder).some((name) => name.endsWith("-ssh.sock")));
  });

  it("replaces a hub that does not make its socket again @full", async () => {
    const { pid } = await world.json(["hub", "status"]);
    await world.json(["hub", "stop"]);
    const stuck = world.write(
      join(world.stateFolder, "runtime/earlier/handbell-hub.js"),
      `const lock = new (require("node:sqlite").DatabaseSync)("hub.lock");
      lock.exec("BEGIN IMMEDIATE");
      require("node:fs").writeFileSync("hub.pid", process.pid + "\\n");
      setInterval(() => lock, 1000);`,
    );
    deleteSockets();
    const ended = world.run(world.tools.node, [stuck], { cwd: world.stateFolder });
    await until("it to hold the lock", () => existsSync(join(world.stateFolder, "hub.pid")));

    assert.notEqual((await world.json(["hub", "status"])).pid, pid);
    await ended;
  });

  it("with paused keepers serves all else, ends nothing, and takes them over when they go on @full", async () => {
    world.write(join(world.stateFolder, "config.json"), '{"tasks": {"maxRunning": 2}}');
    const session = await world.json(["start", "claude", "--detach"]);
    const [task, finishing] = [await tasks.spawnHeld("Hold on"), await tasks.spawnHeld("Finish")];
    const queued = await tasks.spawn("Wait");
    const keepers = await world.processes(/handbell-keeper/);
    for (const { pid } of keepers) process.kill(pid, "SIGSTOP");
    await killHub(world);

    assert.equal((await world.cli(["adopt", session.id, "--detach"])).code, 3);
    finishing.release();
    assert.equal((await tasks.ended(finishing.id)).response, "Released.");
    assert.equal((await tasks.run("Say anything")).state, "completed");
    assert.deepEqual(
      [(await tasks.status(task.id)).state, (await tasks.status(queued.id)).state],
      ["running", "queued"],
    );

    for (const { pid } of keepers) process.kill(pid, "SIGCONT");
    task.release();
    for (const { id } of [task, queued]) assert.equal((await tasks.ended(id)).state, "completed");
    await world.json(["send", session.id, "Still there?"]);
    await world.screenShows(session.id, "Nothing is scripted");
  });

  it("names the paused keeper of a session that is asked for something @full", async () => {
    const { id, owner } = await world.json(["start", "claude", "--detach"]);
    const keeper = await keeperOf(owner.pid);
    process.kill(keeper, "SIGSTOP");
    const { code, stderr } = await world.cli(["send", id, "Hello"]);
    assert.deepEqual([code, stderr.includes(`(pid ${keeper}) does not answer`)], [1, true], stderr);
  });

  it("from a garbled lock starts, from a replaced one leaves one hub, and names one that it cannot use", async () => {
    const lock = world.write(join(world.stateFolder, "hub.lock"), "not a database".repeat(99));
    const first = await world.json(["hub", "status"]);

    rmSync(lock);
    world.write(lock, "");
    await until("the hub to leave", async () => !(await world.processes()).some(({ pid }) => pid === first.pid));

    rmSync(lock);
    mkdirSync(lock);
    world.expectInLogs(/hub\.lock cannot be locked/);
    assert.match((await world.cli(["sessions"])).stderr, /hub\.lock cannot be locked/);
  });

  for (const content of ["\0{garbled", "null", "[7]", '{"format": 1}', undefined]) {
    it(`from ${content ? JSON.stringify(content) : "a folder"} in place of each stored file serves${fullTierUnless(!content)}`, async () => {
      world.expectInLogs(/cannot be read, so it is not delivered/, /Could not tidy .*EISDIR/);
      cpSync(join(PROJECT, "test/stored/state-1"), world.stateFolder, { recursive: true });
      for (const name of ["runtime", "config.json", "agents", "integrations"])
        rmSync(join(world.stateFolder, name), { recursive: true });
      const files = readdirSync(world.stateFolder, { recursive: true, encoding: "utf8" })
        .map((name) => join(world.stateFolder, name))
        .filter((path) => statSync(path).isFile());
      for (const path of [
        ...files,
        ...["tasks/0a1b2c3d/task.json", "pruned-sessions.json"].map((name) => join(world.stateFolder, name)),
      ]) {
        rmSync(path, { force: true });
        world.write(content ? path : join(path, "inside"), content ?? "");
      }

      const { id } = await world.json(["start", "claude", "--detach"]);

      await world.session({ id, state: "ready" });
      assert.equal((await tasks.run("Say anything")).state, "completed");
    });
  }

  for (const seed of [1, 2, 3, 4, 5, 6, 7, 8]) {
    it(`from faults at each step of a task's life leaves every end true, with seed ${seed}${fullTierUnless(seed === 1)}`, async () => {
      const random = seededRandom(seed);
      const anyOf = <Item>(items: Item[]) => items[Math.floor(random() * items.length)];
      const signalAny = async (command: RegExp, signal: string) => {
        const victim = anyOf(await world.processes(command));
        if (victim && killIfRunning(victim.pid, signal)) harmed.add(signal);
      };
      const [harmed, cancelled] = [new Set<string>(), new Set<string>()];
      const faults = {
        killHub: () => killHub(world),
        stopHub: () => world.json(["hub", "stop"]).then(() => world.forgetHub()),
        deleteSockets,
        pauseKeeper: () => signalAny(/handbell-keeper/, "SIGSTOP"),
        killKeeper: () => signalAny(/handbell-keeper/, "SIGKILL"),
        async cancel(id: string) {
          cancelled.add(id);
          const { code, stderr } = await world.cli(["task", "cancel", id]);
          assert.ok(code === 0 || /has not stopped yet/.test(stderr), stderr);
        },
      };
      const history = [];
      const inject = async (step: string, id: string) => {
        const name = anyOf(Object.keys(faults));
        history.push(`${name} when ${step}`);
        await faults[name](id);
      };
      const resumeAll = async () => {
        for (const { pid } of await world.processes(/handbell-keeper/)) killIfRunning(pid, "SIGCONT");
      };

      for (const job of ["job 1", "job 2", "job 3"]) {
        const answer = heldReply({ text: `answer to ${job}` });
        world.model.on(job, answer.step);
        const { id } = await tasks.spawn(job);
        await inject("queued", id);
        await resumeAll();
        await tasks.reaches(
          id,
          "ask or end",
          ({ state }) => hasEnded(state) || world.model.requestsFor(job).length > 0,
        );
        await inject("running", id);
        answer.release();
        await inject("answered", id);
        await resumeAll();

        const { state, response } = await tasks.ended(id);
        const isTrue = {
          completed: response === `answer to ${job}`,
          cancelled: cancelled.has(id),
          lost: harmed.has("SIGKILL"),
        };
        assert.ok(isTrue[state] && world.model.requestsFor(job).length <= 1, `${state} after ${history.join(", ")}`);
      }
      await until(
        "only the hub to be left",
        async () => (await world.processes(/^(?!.*handbell-hub)/)).length === 0,
        () => history.join(", "),
      );
    });
  }
});
