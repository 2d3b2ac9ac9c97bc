import assert from "node:assert/strict";
import { join } from "node:path";
import { claudeRig } from "../../support/rigs/claude";
import { copilotRig as rig } from "../../support/rigs/copilot";
import { tasksIn } from "../../support/tasks";
import { type World, worldPerTest } from "../../support/world";

describe("Handbell's hooks in Copilot CLI", () => {
  let world: World;
  let tasks: ReturnType<typeof tasksIn>;
  worldPerTest([rig, claudeRig], (created) => {
    world = created;
    world.write("AGENTS.yaml", 'context:\n  - { content: RULE-OF-PRICES, match: "*.ts" }\n');
    tasks = tasksIn(world, ["--agent", "copilot"]);
  });

  it("hold a patch for its rules, and keep it inside the task's folder", async () => {
    const patch = (...lines: string[]) => ({
      calls: [{ name: "apply_patch", input: { input: ["*** Begin Patch", ...lines, "*** End Patch"].join("\n") } }],
    });
    const adding = patch("*** Add File: a.ts", "+cents");
    world.model.on("Patch it", adding, adding, patch("*** Add File: ../out.md", "+out"), { text: "Done." });

    const task = await tasks.run("Patch it", "--model", "gpt-5.5");

    assert.match(world.model.requests.at(-1).results[0], /RULE-OF-PRICES/);
    assert.deepEqual([world.read("a.ts")?.trim(), world.read("../out.md")], ["cents", undefined]);
    assert.deepEqual(task.denied, [{ tool: "write", subject: join(world.home, "out.md") }]);
  });

  it("fire once, and never as Claude Code's, where the project has Handbell's hooks for that @full", async () => {
    await world.json(["connect", "copilot"]);
    const hooks = [{ type: "command", command: `${join(world.stateFolder, "bin/handbell-hook")} claude` }];
    const events = ["SessionStart", "UserPromptSubmit", "PreToolUse", "PostToolUse", "Stop"];
    world.write(
      ".claude/settings.json",
      JSON.stringify({ hooks: Object.fromEntries(events.map((name) => [name, [{ hooks }]])) }),
    );
    rig.tasks.permitEverything(world.home);
    const writing = { calls: [rig.tools.write(join(world.project, "a.ts"), "cents")] };
    world.model.on("Write it", writing, writing, { text: "Written." });

    const { id } = await world.json(["start", "copilot", "--detach", "--prompt", "Write it"]);

    await world.screenShows(id, "Written.");
    assert.equal(world.model.requests.at(-1).raw.split("RULE-OF-PRICES").length, 2);
    assert.deepEqual([world.read("a.ts"), (await world.sessions()).map(({ agent }) => agent)], ["cents", ["copilot"]]);
  });

  it("refuse a task whose policy needs them where the project turns hooks off", async () => {
    world.write(".github/copilot/settings.json", '{ "disableAllHooks": true }');

    const { state, error } = await tasks.run("Write it");

    assert.deepEqual([state, world.model.requests], ["failed", []]);
    assert.match(error, /Remove "disableAllHooks" from .*settings\.json/);
  });

  it("leave the model's own question to be answered by its options @full", async () => {
    const asking = { name: "ask_user", input: { question: "Which fruit?", choices: ["Apple", "Plum"] } };
    const form = {
      message: "Which fruit?",
      requestedSchema: { properties: { fruit: { type: "string", enum: ["Apple", "Plum"] } } },
    };
    const step = ({ raw }) => ({ calls: [raw.includes("requestedSchema") ? { ...asking, input: form } : asking] });
    world.model.on("Ask me", step, ({ results }) => ({ text: `Heard ${/Plum/.test(results[0])}.` }));
    const { id } = await world.json(["start", "copilot", "--detach", "--prompt", "Ask me"]);
    await world.screenShows(id, "Plum");
    await world.session({ id, state: "needs-input", detail: /Which fruit/ });

    await world.json(["answer", id, "Plum"]);

    await world.screenShows(id, "Heard true.");
  });
});
