import assert from "node:assert/strict";
import { setTimeout as delay } from "node:timers/promises";
import { hasEnded } from "../../src/protocol/task";
import { claudeRig } from "../support/rigs/claude";
import { piRig } from "../support/rigs/pi";
import { seededRandom } from "../support/seeded";
import { until } from "../support/until";
import { Workbench } from "../support/workbench";
import { killIfRunning, type World, worldPerTest } from "../support/world";

const TASKS = 100;
const WAVE = 10;
const CLIENT_JOBS = [20, 70];
const EDITOR_JOBS = [80, 90];

describe("under SIGKILL at random moments @full", () => {
  let world: World;
  worldPerTest([claudeRig, piRig], (created) => {
    world = created;
    world.expectInLogs(/The connection to Handbell's background process was lost/);
  });

  it(`each of ${TASKS} tasks ends in a true state, runs once, keeps its own result and leaves no process`, async function () {
    this.timeout(600_000);
    const random = seededRandom(7);
    const asked = new Map<string, number>();
    for (const model of Object.values(world.models)) {
      model.otherwise = async ({ prompts }) => {
        const [job] = /job \d+/.exec(prompts.at(-1));
        asked.set(job, (asked.get(job) ?? 0) + 1);
        await delay(random() * 600);
        return { text: `answer to ${job}` };
      };
    }
    const listed = () => world.json(["task", "list"]);
    const victims = [/handbell-hub/, /handbell-keeper/, /^\S*claude /];
    const killed = new Set<number>();
    const kill = ({ pid }) => killIfRunning(pid);
    let editor: Workbench;
    const connections = () => editor.extensionLog().split("Connected to hub").length - 1;

    /** A command or a window that starts the job and waits for it. Neither owns the task, which must outlive it. */
    const waiterFor = async (job: number) => {
      if (CLIENT_JOBS.includes(job)) {
        const client = world.cliInTerminal(["task", "run", "--agent", "pi", "--subagent", "explorer", `job ${job}`]);
        return { kill: () => client.exitCode === undefined && kill(client) };
      }
      if (!EDITOR_JOBS.includes(job)) return undefined;
      // VS Code starts a new extension host by itself after a kill.
      if (!editor) {
        editor = await Workbench.start(world);
        await editor.open();
        await until("the extension to connect", () => connections() > 0);
      }
      await editor.command("Handbell: Spawn Subagent…", "Now, and wait");
      await editor.type("What should the subagent do", `job ${job}`);
      await editor.pick("explorer");
      await editor.pick("pi");
      const hosts = await world.processes(/--type=extensionHost/);
      const before = connections();
      return {
        async kill() {
          assert.ok(hosts.map(kill).includes(true));
          // A new host watches its parent only once the window has greeted it, so it would outlive an editor closed before.
          await until("the new extension host", () => connections() > before);
        },
      };
    };

    for (let first = 0; first < TASKS; first += WAVE) {
      const hub = await world.hub();
      const waiter = await waiterFor(first);
      if (waiter) await until("the waiter's task", async () => (await hub.request("tasks", {})).total > first);
      for (let job = waiter ? first + 1 : first; job < first + WAVE; job++) {
        await hub.request("runTask", {
          prompt: `job ${job}`,
          cwd: world.project,
          agent: job % 3 === 0 ? "claude" : "pi",
          subagent: "explorer",
        });
      }
      for (const round of [1, 2]) {
        await delay(random() * 500);
        if (round === 1) await waiter?.kill();
        const candidates = await world.processes(victims[Math.floor(random() * victims.length)]);
        const victim = candidates[Math.floor(random() * candidates.length)];
        if (victim && kill(victim)) killed.add(victim.pid);
      }
      await until(
        "the wave to end",
        async () => (await listed()).every(({ state }) => hasEnded(state)),
        async () => JSON.stringify((await listed()).filter(({ state }) => !hasEnded(state))),
      );
    }

    const tasks = await listed();
    const isTrue = ({ state, prompt, response, pid, error }) =>
      ({ completed: response === `answer to ${prompt}`, killed: killed.has(pid), lost: Boolean(error) && !response })[
        state
      ];
    assert.deepEqual(
      tasks.filter((task) => !isTrue(task)),
      [],
    );
    assert.deepEqual([tasks.length, [...asked].filter(([, times]) => times > 1)], [TASKS, []]);
    assert.ok(killed.size >= 5 && tasks.filter(({ state }) => state === "completed").length > TASKS / 2);
    await editor.close();
    await until(
      "only the hub to be left",
      async () => (await world.processes(/^(?!.*handbell-hub)/)).length === 0,
      async () => JSON.stringify(await world.processes()),
    );
  });
});
