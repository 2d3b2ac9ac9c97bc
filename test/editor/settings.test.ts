import assert from "node:assert/strict";
import { mkdirSync, symlinkSync } from "node:fs";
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

  it("are marked in config.json where they are mistyped, until that is mended", async () => {
    const path = join(world.stateFolder, "config.json");
    const before = world.read(path);
    const problem = editor.page.locator(".markers-panel .monaco-list-row", { hasText: "is not a setting" });
    world.expectInLogs(/is not a setting/);
    world.write(path, before.replace("{", '{\n  "tasks.keepDay": 3,'));

    await editor.command("File: Open File...");
    await editor.page.locator(".quick-input-title", { hasText: "Open File" }).waitFor();
    await editor.page.locator(".quick-input-list .monaco-list-row", { hasText: "cart.ts" }).waitFor();
    await editor.page.locator(".quick-input-widget input").fill(path);
    // The list draws only its first rows.
    await editor.page.locator(".quick-input-list").getByText("bin", { exact: true }).waitFor();
    await editor.page.keyboard.press("Enter");
    await editor.page.locator(".tab.active", { hasText: "config.json" }).waitFor();
    await editor.command("View: Focus Problems");
    assert.match(await problem.innerText(), /"tasks.keepDay" is not a setting.*keepDays.*Ln 2/s);

    await editor.page.locator(".view-line", { hasText: "keepDay" }).click();
    await editor.page.keyboard.press("Control+Shift+K");
    await editor.page.keyboard.press("Control+S");
    await problem.waitFor({ state: "detached" });
  });

  it("of an agent that cannot be changed are shown as lines to add", async () => {
    // Even root cannot replace this, since the name of a temporary file beside it is too long.
    const stored = world.write(join(world.home, "store", "x".repeat(250)), 'model = "a"\n');
    world.write(join(world.home, ".codex/version.json"), "{}");
    symlinkSync(stored, join(world.home, ".codex/config.toml"));
    await editor.clearToasts();

    await editor.command("Handbell: Connect Agents");
    await editor
      .toast(/config\.toml.*cannot be changed/)
      .getByRole("button", { name: "Show Lines" })
      .click();

    await editor.page.locator(".view-line", { hasText: /\[plugins\./ }).waitFor();
    assert.equal(world.read(stored), 'model = "a"\n');
  });
});
