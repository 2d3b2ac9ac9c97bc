import assert from "node:assert/strict";
import { cpSync, mkdirSync, readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { claudeRig } from "../support/rigs/claude";
import { piRig } from "../support/rigs/pi";
import { furnishSample } from "../support/sample";
import { recordEachStep } from "../support/steps";
import { PROJECT } from "../support/tools";
import { until } from "../support/until";
import { Workbench } from "../support/workbench";
import { type World, worldForSteps } from "../support/world";

describe("the commands of the installed VSIX @full", () => {
  let world: World;
  let editor: Workbench;
  const sentToPi = (phrase: string) =>
    until(`"${phrase}" to be sent`, () => world.models.pi.requestsFor(phrase)[0]?.prompts.at(-1));
  const tasksNamed = async (name: string) =>
    (await world.ask("tasks", {})).tasks.filter(({ description }) => description === name);
  const ended = (name: string, state = "completed") =>
    until(`"${name}" to be ${state}`, async () => (await tasksNamed(name)).find((task) => task.state === state));
  const spawnOnPi = async (asked: string, prompt: string, subagent = "explorer") => {
    await editor.type(asked, prompt);
    await editor.pick(subagent);
    await editor.pick("pi");
  };

  worldForSteps([claudeRig, piRig], async (created) => {
    world = created;
    await furnishSample(world);
    editor = await Workbench.start(world, { settings: { "handbell.bell.finished": [] } });
    await editor.open();
    await editor.declineToConnect();
  });
  recordEachStep("commands", () => editor);

  it("spawn on an Explorer file, and on the selection", async () => {
    await editor.rowMenu("README.md", "Spawn Subagent on File");
    await spawnOnPi("do with README.md", "Proofread");
    assert.match(await sentToPi("Proofread"), /This concerns:\n- README\.md/);

    await editor.openFile("cart.ts");
    // The lens moves the lines down when it comes.
    await editor.lens("1 rule").waitFor();
    await editor.page.locator(".view-lines").getByText("interface").dblclick();
    await editor.command("Handbell: Spawn Subagent…", "On the selected");
    await spawnOnPi("do with the selection", "Name this better");

    assert.match(await sentToPi("Name this better"), /src\/cart\.ts.*\binterface\b/s);
  });

  it("wait for a task in the foreground, and cancel it from its progress", async () => {
    await editor.openHandbell();
    await editor.command("Handbell: Spawn Subagent…", "Now, and wait");
    await spawnOnPi("What should the subagent do", "Where is the total computed?");
    const result = editor.toast(/Where is the total.*completed/).getByRole("button", { name: "Open Result" });
    await result.waitFor();
    assert.equal(await editor.page.locator(".tab.active .label-name").innerText(), "cart.ts");
    await result.click();
    await editor.editorShows(/at\ssrc\/cart.ts:7/);

    await editor.command("Handbell: Spawn Subagent…", "Now, and wait");
    await spawnOnPi("What should the subagent do", "Run the tests", "worker");
    await editor
      .toast(/Run the tests.*bash/)
      .getByRole("button", { name: "Cancel" })
      .click();

    await ended("Run the tests", "cancelled");
  });

  it("resume a task from its row, and adopt the resumed one into a terminal", async () => {
    const first = await ended("Proofread");
    world.models.pi.on("Check again", { text: "Still no typos." });
    await editor.rowMenu("Proofread", "Resume Task");
    await editor.type("do next", "Check again");
    const resumed = await ended("Check again");
    assert.deepEqual([resumed.resumedFrom, resumed.sessionId], [first.id, first.sessionId]);

    await editor.rowMenu(/Check again.*Still no typos/, "Adopt Task into a Terminal");

    await editor.terminalShows("Still no typos.");
    await world.session({ id: first.sessionId, state: "ready" });
    await world.json(["stop", first.sessionId]);
  });

  it("retry a task, and find one by the picker's key, by its id and in another project", async () => {
    await editor.rowAction("Name this better", "Retry Task");
    await until("a second task", async () => (await tasksNamed("Name this better")).length === 2);

    await editor.page.keyboard.press("Control+Alt+j");
    await editor.pick("Check again");
    await editor.editorShows(/Still\sno\stypos/);

    await editor.command("Handbell: Read Conversation…");
    await editor.page.locator(".quick-input-list .monaco-list-row", { hasText: "Explain the checkout flow" }).waitFor();
    await editor.pick("Proofread");
    await editor.page.locator(".tab.active", { hasText: "Proofread" }).waitFor();

    const cwd = join(world.home, "other");
    mkdirSync(cwd);
    world.models.pi.on("Look elsewhere", { text: "Nothing here." });
    const { id } = await world.json(["task", "run", "--agent", "pi", "--subagent", "explorer", "Look elsewhere"], {
      cwd,
    });
    await editor.command("Handbell: Show Output, Result or Log…", "A task by its id");
    await editor.type("The task's id", id);
    await editor.editorShows(/Nothing\shere/);
    assert.equal(await editor.row("Look elsewhere").count(), 0);
    await editor.command("Handbell: Filter Sessions and Tasks…", "Tasks of all");
    await editor.row("Look elsewhere").waitFor();
  });

  it("announce none of those tasks, since the setting asks for no bell when work finishes", async () => {
    await editor.command("Notifications: Show Notifications");
    await editor.page.locator(".notifications-center.visible").waitFor();

    assert.doesNotMatch(await editor.page.locator(".notifications-center").innerText(), /completed/);
    await editor.clearToasts();
  });

  it("write a subagent's template, which loads without a mistake and can be approved", async () => {
    const librarian = async () =>
      (await world.ask("subagents", { cwd: world.project })).subagents.find(({ name }) => name === "librarian");
    await editor.command("Handbell: New Subagent…");
    await editor.pick("In this project");
    await editor.type("The subagent's name", "librarian");
    await editor.editorShows(/Say\shere\swhen/);
    const { problems, awaitsApproval } = await librarian();
    assert.deepEqual([problems, Boolean(awaitsApproval)], [[], true]);

    await editor.command("Handbell: Approve Subagent…");
    await editor.pick("librarian");
    await editor.dialog("Approve the subagent").getByRole("button", { name: "Approve" }).click();

    await until("the approval", async () => !(await librarian()).awaitsApproval);
  });

  it("mark a mistake in the user's own subagent, until its file is deleted in a shell", async () => {
    const errors = (count: number) =>
      editor.page.locator("#status\\.problems", { hasText: new RegExp(`^\\s*${count}\\s`) });
    await editor.command("Handbell: New Subagent…");
    await editor.pick("in every project");
    await editor.type("The subagent's name", "mistaken");
    await editor.page.locator(".tab.active", { hasText: "mistaken.md" }).waitFor();
    await editor.page.keyboard.type("x");
    await editor.command("File: Save");
    await errors(1).waitFor();
    await editor.command("View: Close Editor");

    rmSync(join(world.stateFolder, "agents/mistaken.md"));

    await errors(0).waitFor();
  });

  it("copy a session's id", async () => {
    const { id } = await world.session({ title: "Find unused exports" });

    await editor.rowMenu("Find unused exports", "Copy Session Id");

    await until(
      "the id to be copied",
      async () => (await editor.page.evaluate("navigator.clipboard.readText()")) === id,
    );
  });

  it("adopt with a prompt, mute, and fork while the session is live", async () => {
    const { id } = await world.session({ title: "Find unused exports" });
    world.models.pi.on("Remove them", { text: "They are gone." });
    await editor.rowMenu("Find unused exports", "Adopt Session with a Prompt");
    await editor.type("The first thing to tell", "Remove them");
    await editor.terminalShows("They are gone.");
    await editor.rowMenu("Find unused exports", "Mute Session");
    const muted = editor.row("Find unused exports").filter({ hasText: "muted" });
    await muted.waitFor();

    await editor.rowMenu(/Find unused exports.*muted/, "Fork Session");

    const live = async () =>
      (await world.sessions()).filter(({ title, state }) => title === "Find unused exports" && state === "ready");
    await until("both to be live", async () => (await live()).length === 2);
    await editor.rowMenu(/Find unused exports.*muted/, "Unmute Session");
    await world.session({ id, muted: undefined });
    for (const session of await live()) await world.json(["stop", session.id]);
  });

  it("ask for another folder when a session's own is gone", async () => {
    const cwd = join(world.project, "gone");
    mkdirSync(cwd);
    world.models.pi.on("Begin in a subfolder", { text: "Begun." });
    await world.runOutside("Begin in a subfolder", piRig, { cwd });
    const { id } = await world.session({ title: "Begin in a subfolder" });
    rmSync(cwd, { recursive: true });

    await editor.rowAction("Begin in a subfolder", "Adopt Session");
    await editor.toast("does not exist").getByRole("button", { name: "Choose Folder" }).click();
    await editor.page.locator(".quick-input-widget").getByRole("button", { name: "Continue Here" }).click();

    await world.session({ id, state: "needs-input" });
    await editor.rowAction("Begin in a subfolder", "Answer");
    await editor.pick(`Continue in ${world.project}`);
    await editor.terminalShows("Begun.");
    await world.session({ id, state: "ready" });
    await world.json(["stop", id]);
  });

  it("nest a native subagent, and keep it expanded and selected while rows come", async () => {
    world.model.on("Split the job", { calls: [claudeRig.tools.subagent("Count the lines")] }, { text: "Counted." });
    await world.runOutside("Split the job");
    const { id } = await world.session({ title: "Split the job", subagents: 1 });
    const [child] = await world.ask("subagentSessions", { id });
    await editor.row("Split the job").locator(".monaco-tl-twistie.collapsed").click();
    await editor.row(child.title).click();
    await editor.page.locator(".tab.active", { hasText: child.title }).waitFor();

    await world.runOutside("A newer session", piRig);

    await editor.row("A newer session").waitFor();
    await editor.row(child.title).and(editor.page.locator('[aria-level="2"][aria-selected="true"]')).waitFor();
  });

  it("attach to a background session that cannot be adopted", async () => {
    world.model.on("In the background", { text: "Answered from behind." });
    await world.run("claude", ["--bg", "In the background"]);
    await world.session({ state: "ready", title: /background/ });

    await editor.rowAction(/background/, "Adopt Session");
    await editor.toast("is live").getByRole("button", { name: "Attach" }).click();

    await editor.terminalShows("Answered from behind.");
  });

  it("start an agent with a brief of the first stored format", async () => {
    const briefs = join(world.stateFolder, "briefs");
    cpSync(join(PROJECT, "test/stored/state-1/briefs"), briefs, { recursive: true });
    const folder = join(briefs, readdirSync(briefs)[0]);
    const destination = join(folder, "destination.json");
    world.write(destination, world.read(destination).replace("/home/me/shop", world.project));

    await editor.openFile(join(folder, "hand-off.md"));
    await editor.lens("Start pi with this brief").click();

    assert.equal(await sentToPi("Take over this work"), "Take over this work, which another agent began.");
  });

  it("connect, say what works in Doctor, and disconnect", async () => {
    const hooks = () => world.read(join(world.home, ".claude/skills/handbell/hooks/hooks.json"));
    await editor.command("Handbell: Connect Agents");
    await editor.toast("Connected Claude Code").waitFor();
    assert.ok(hooks());

    await editor.command("Handbell: Doctor");
    await editor.editorShows(/Claude\sCode.*[Cc]onnected/s);
    await editor.page.locator('[data-mode-id="handbell-report"]').waitFor();
    const { pid } = await world.json(["hub", "status"]);
    process.kill(pid, "SIGSTOP");
    await editor.command("Handbell: Doctor");
    await editor.toast("Doctor").waitFor();
    await editor.page.keyboard.press("ArrowRight");
    await editor.page.locator(".statusbar-item", { hasText: "Col 2" }).waitFor();
    process.kill(pid, "SIGCONT");
    await editor.toast("Doctor has finished").getByRole("button", { name: "Show Report" }).waitFor();
    await editor.command("Handbell: Disconnect Agents");

    await editor.toast("Removed Handbell's hooks").waitFor();
    assert.equal(hooks(), undefined);
  });
});
