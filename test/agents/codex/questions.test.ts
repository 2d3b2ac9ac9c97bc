import assert from "node:assert/strict";
import { join } from "node:path";
import { codexRig as rig, script } from "../../support/rigs/codex";
import { tasksIn } from "../../support/tasks";
import { throughout, until } from "../../support/until";
import { type World, worldPerTest } from "../../support/world";

describe("codex: a question that outlasts the script that caused it", () => {
  let world: World;
  worldPerTest([rig], (created) => {
    world = created;
  });
  beforeEach(async () => {
    const config = join(world.home, ".codex/config.toml");
    // A script otherwise yields after 30 seconds.
    const soon = "[features.code_mode]\ndefault_exec_yield_time_ms = 2500";
    world.write(config, `sandbox_mode = "workspace-write"\n${world.read(config)}\n${soon}\n`);
    await world.ask("window", { folders: [world.project], focused: true });
  });

  /** The model ends its turn at the first chance, unless it is told to wait. Gives the outcome that it then gets. */
  async function answerLate(call, start: () => Promise<unknown>, option: string) {
    const wait = { name: "wait", input: { cell_id: "1", yield_time_ms: 600_000 } };
    let outcome: string;
    world.model.on("Do it", { calls: [call] }, ({ raw, results }) => {
      if (!raw.includes("do not end your turn yet")) return { text: "It is done, I suppose." };
      if (results.length === 1) return { calls: [wait] };
      outcome = results[1];
      return { text: "Now I know." };
    });
    await start();
    const { id } = await until("the question", async () => (await world.ask("questions", {})).open[0]);
    await throughout(4000, () => assert.equal(world.model.requestsFor("Do it").length, 1));
    await world.json(["answer", id, option]);
    return until(
      "the outcome",
      () => outcome,
      async () => JSON.stringify(world.model.requests.map(({ prompts, results }) => [prompts, results])),
    );
  }

  it("keeps a session's model waiting for the review, and has it fetch the verdict @full", async () => {
    world.write("AGENTS.yaml", 'context:\n  - { content: Prices are in cents., match: "*.ts" }\n');
    await world.ask("changeConfig", { changes: { "context.mode": "review" } });
    const { id } = await world.json(["start", "codex", "--detach"]);

    const outcome = await answerLate(rig.tools.write("a.ts", "x"), () => world.json(["send", id, "Do it"]), "Reject");

    assert.match(outcome, /rejected it/);
    await world.screenShows(id, "Now I know.");
    await world.session({ state: "ready" });
    assert.equal(world.read("a.ts"), undefined);
  });

  it("does so for a task's `ask` rule @full", async () => {
    const tasks = tasksIn(world, ["--agent", "codex"]);
    tasks.define("careful", "tools:\n  read: allow\n  bash: ask");
    let id: string;
    const start = async () => ({ id } = await tasks.spawn("Do it", "--subagent", "careful"));

    assert.match(await answerLate(rig.tools.shell("echo ALLOWED"), start, "Allow"), /ALLOWED/);

    assert.partialDeepStrictEqual(await tasks.ended(id), { state: "completed", response: "Now I know." });
  });

  it("does so for a grant @full", async () => {
    rig.delegation.permit(world.home);
    const { id } = await world.json(["start", "codex", "--detach"]);
    const { input } = rig.delegation.call("task", { subagent: "worker", prompt: "Paint the shed" });
    const delegating = script(String(input).replace(/^\/\/ @exec.*\n/, ""));

    assert.match(await answerLate(delegating, () => world.json(["send", id, "Do it"]), "Deny"), /did not allow/);
  });
});
