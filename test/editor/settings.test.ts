import assert from "node:assert/strict";
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { claudeRig } from "../support/rigs/claude";
import { piRig } from "../support/rigs/pi";
import { heldReply } from "../support/scripted-model";
import { recordEachStep } from "../support/steps";
import { until } from "../support/until";
import { Workbench } from "../support/workbench";
import { type World, worldForSteps } from "../support/world";

const BELL = {
  "handbell.bell.needsInput": [],
  "handbell.bell.finished": ["notification"],
  "handbell.bell.otherProjects": "all",
};

describe("settings at other than their defaults @full", () => {
  let world: World;
  let editor: Workbench;

  worldForSteps([claudeRig, piRig], async (created) => {
    world = created;
    world.write("AGENTS.yaml", 'context:\n  - content: Money is in cents.\n    match: ["*.ts"]\n');
    world.write("cart.ts", "export {};\n");
    editor = await Workbench.start(world, { settings: BELL });
    await editor.open();
    await editor.declineToConnect();
  });
  recordEachStep("settings", () => editor);

  it("ring for another project's finished session, and not for the question that came with it", async () => {
    const cwd = join(world.home, "other");
    mkdirSync(cwd);
    const answer = heldReply();
    world.models.pi.on("Work elsewhere", answer.step);
    world.model.on("Ask first", { calls: [claudeRig.tools.askToCreate(join(world.project, "made"))] });
    await world.json(["start", "pi", "--detach", "--prompt", "Work elsewhere"], { cwd });
    await world.session({ agent: "pi", state: "working" });
    await world.json(["start", "claude", "--detach", "--prompt", "Ask first"]);

    await world.session({ agent: "claude", state: "needs-input" });
    answer.release();

    await editor.toast("pi in other finished").waitFor();
    assert.equal(await editor.toast(/needs you|more session/).count(), 0);
  });

  it("hide the rules' lens", async () => {
    const lens = editor.lens("1 rule");
    await editor.openFile("cart.ts");
    await lens.waitFor();

    editor.setMachineSettings({ "handbell.rules.codeLens": false });

    await lens.waitFor({ state: "detached" });
  });

  it("give a task the default agent and the time limit", async () => {
    world.models.pi.on("Never answer", heldReply().step);
    editor.setMachineSettings({ "handbell.tasks.defaultAgent": "pi", "handbell.tasks.timeLimitMinutes": 0.03 });
    await editor.hubIsGiven("0.03");

    await world.cli(["task", "run", "--subagent", "explorer", "Never answer"]);

    const { agent, failure } = await until("the task to fail", async () =>
      (await world.ask("tasks", {})).tasks.find(({ state }) => state === "failed"),
    );
    assert.deepEqual([agent, failure], ["pi", "time-limit"]);
  });
});
