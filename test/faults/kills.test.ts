import assert from "node:assert/strict";
import { setTimeout as delay } from "node:timers/promises";
import { hasEnded } from "../../src/protocol/task";
import { claudeRig } from "../support/rigs/claude";
import { piRig } from "../support/rigs/pi";
import { seededRandom } from "../support/seeded";
import { until } from "../support/until";
import { type World, worldPerTest } from "../support/world";

const TASKS = 100;
const WAVE = 10;
const CLIENT_JOBS = [20, 70];

describe("under SIGKILL at random moments", () => {
  let world: World;
  worldPerTest([claudeRig, piRig], (created) => {
    world = created;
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

    for (let first = 0; first < TASKS; first += WAVE) {
      const hub = await world.hub();
      // Like an extension host, this client owns nothing, so the task that it waits for must outlive it.
      const command = ["task", "run", "--agent", "pi", "--subagent", "explorer", `job ${first}`];
      const client = CLIENT_JOBS.includes(first) ? world.cliInTerminal(command) : undefined;
      if (client) await until("the client's task", async () => (await hub.request("tasks", {})).total > first);
      for (let job = client ? first + 1 : first; job < first + WAVE; job++) {
        await hub.request("runTask", {
          prompt: `job ${job}`,
          cwd: world.project,
          agent: job % 3 === 0 ? "claude" : "pi",
          subagent: "explorer",
        });
      }
      for (const round of [1, 2]) {
        await delay(random() * 500);
        if (round === 1 && client && client.exitCode === undefined)
          await world.run("kill", ["-KILL", String(client.pid)]);
        const candidates = await world.processes(victims[Math.floor(random() * victims.length)]);
        const victim = candidates[Math.floor(random() * candidates.length)];
        if (victim && (await world.run("kill", ["-KILL", String(victim.pid)])).code === 0) killed.add(victim.pid);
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
    await until(
      "only the hub to be left",
      async () => (await world.processes(/^(?!.*handbell-hub)/)).length === 0,
      async () => JSON.stringify(await world.processes()),
    );
  });
});
