import assert from "node:assert/strict";
import { join } from "node:path";
import { processes } from "../../src/platform/processes";
import { claudeRig } from "../support/rigs/claude";
import { RING_WINDOW_MS } from "../support/rings";
import { furnishSample } from "../support/sample";
import { heldReply } from "../support/scripted-model";
import { recordEachStep } from "../support/steps";
import { throughout, until } from "../support/until";
import { Workbench } from "../support/workbench";
import { type World, worldForSteps } from "../support/world";

describe("the installed VSIX, as a new user meets it", () => {
  let world: World;
  let editor: Workbench;
  let outside;
  let session;
  const TITLE = "Plan the refund feature";
  const submit = async (prompt: string) => {
    await editor.terminal.click({ force: true });
    await editor.page.keyboard.type(prompt);
    await editor.terminalShows(new RegExp(`─❯.${prompt.replace("?", "\\?")}`));
    await editor.page.keyboard.press("Enter");
  };

  worldForSteps([claudeRig], async (created) => {
    world = created;
    editor = await Workbench.start(world);
    await editor.open();
    await editor.openHandbell();
  });
  recordEachStep("first use", () => editor);

  it("says why the views are empty, and offers to connect once", async () => {
    await editor.page.getByText("No agent has had a session on this machine yet.").waitFor();
    await editor.page.getByText("Hand a job to a subagent").waitFor();
    await editor.declineToConnect();
    assert.equal(world.read(join(world.home, ".claude/skills/handbell/hooks/hooks.json")), undefined);
  });

  it("says what to do when a command has nothing to choose from", async () => {
    for (const [command, variant, message] of [
      ["Go to Session or Task…", undefined, "There is no session or task for this yet. Start one"],
      ["Adopt, Resume or Fork Session…", "Adopt:", "no closed session. Run Handbell: New Session…"],
      ["Show Output, Result or Log…", "The result", "no such task yet. Run Handbell: Spawn Subagent…"],
      ["Review, Apply or Discard Worktree…", "Discard", "There is no worktree yet. Spawn a subagent"],
    ]) {
      await editor.command(`Handbell: ${command}`, variant);
      await editor.toast(message).locator(".codicon-info").waitFor();
    }
    await editor.clearToasts();
  });

  it("refuses a worktree outside a repository before it asks for a prompt", async () => {
    world.expectInLogs(/spawnInWorktree: .* is not in a git repository/);

    await editor.command("Handbell: Spawn Subagent…", "In a git worktree");

    await editor.toast("is not in a git repository").waitFor();
    await editor.clearToasts();
  });

  it("lists a session that was started outside, and refuses to adopt it while it is live", async () => {
    await furnishSample(world);
    world.model.on(TITLE, { text: "Refunds reverse a line of the cart." });
    outside = await world.openOutside();
    await outside.submit(TITLE);
    await editor.toast(`finished "${TITLE}"`).waitFor();
    await editor.row(TITLE).filter({ hasText: "ready" }).waitFor();
    await editor.row("Explain the checkout flow").waitFor();
    session = await world.session({ title: TITLE });

    await editor.rowAction(TITLE, "Adopt Session");

    await editor
      .toast(`Claude Code in another terminal (pid ${outside.pid})`)
      .getByRole("button", { name: "Fork" })
      .waitFor();
    assert.equal((await world.session({ id: session.id })).owner.pid, outside.pid);
  });

  it("adopts it once it closes, and it answers in the terminal, in the same transcript", async () => {
    await editor.toast("is live").getByRole("button", { name: "Adopt When It Closes" }).click();
    await outside.submit("/exit");
    await editor.toast("is now adopted").getByRole("button", { name: "Show" }).click();
    await editor.terminalShows("Refunds reverse a line");
    const { owner } = await world.session({ id: session.id, state: "ready" });
    const { TERM_PROGRAM, LANG, ELECTRON_RUN_AS_NODE } = await processes.environmentOf(owner.pid);
    assert.deepEqual([TERM_PROGRAM, LANG, ELECTRON_RUN_AS_NODE], ["vscode", "C.UTF-8", undefined]);
    const [hub] = await world.processes(/handbell-hub/);
    assert.ok(hub.command.startsWith(world.runtime.program), "the hub is not on Electron");
    await editor.clearToasts();

    await submit("Where is the total computed?");

    await editor.terminalShows("at src/cart.ts:7");
    await until("the transcript to hold the turn", () => world.read(session.transcript).includes("at src/cart.ts:7"));
    await throughout(RING_WINDOW_MS, async () =>
      assert.equal(await editor.toast("finished").count(), 0, "it rang while watched"),
    );
  });

  it("gives the model a rule before the file changes, and shows it on a file that is not open", async () => {
    const retry = heldReply({ calls: [claudeRig.tools.write(join(world.project, "src/tax.ts"), "in cents")] });
    world.model.on(
      "Add tax",
      { calls: [claudeRig.tools.write(join(world.project, "src/tax.ts"), "in floats")] },
      retry.step,
      { text: "Tax is in." },
    );
    await submit("Add tax");
    await editor.command("View: Focus Problems");

    await editor.page
      .locator(".markers-panel .monaco-list-row", { hasText: "Money is a whole number of cents" })
      .waitFor();
    await editor.page.locator(".markers-panel .monaco-list-row", { hasText: "tax.ts" }).waitFor();
    await until("the model to be given the rule", () =>
      /whole number of cents/.test(world.model.requests.at(-1).results[0]),
    );
    assert.equal(world.read("src/tax.ts"), undefined);
    await editor.screenshot("first use held write");
    retry.release();
    await editor.status.filter({ hasText: "1 needs you" }).waitFor();
  });

  it("rings for the question, and answers it from the tree", async () => {
    await editor.toast(`needs you in "${TITLE}"`).getByRole("button", { name: "Show" }).waitFor();
    await editor.screenshot("first use needs you");

    await editor.rowAction(TITLE, "Answer");
    await editor.page.locator(".quick-input-list .monaco-list-row", { hasText: "Yes" }).first().waitFor();
    await editor.screenshot("first use answer");
    await editor.pick("Yes");

    await until("the retry to be written", () => world.read("src/tax.ts") === "in cents");
    await editor.status.filter({ hasText: "1 finished" }).click();
    await editor.terminalShows("Tax is in.");
  });

  it("brings the terminal back after a reload, and the agent never noticed", async () => {
    const { owner } = await world.session({ id: session.id });

    await editor.page.reload();

    await editor.terminalShows("Tax is in.");
    assert.equal((await world.session({ id: session.id })).owner.pid, owner.pid);
    assert.equal(await editor.toast("Connect your agents").count(), 0);
  });

  it("brings it back after the extension host is killed too @full", async () => {
    const hosts = await world.processes(/--type=extensionHost/);
    for (const { pid } of hosts) process.kill(pid, "SIGKILL");
    await world.json(["send", session.id, "Where is the total now?"]);

    await editor.page.reload();

    await editor.terminalShows("at src/cart.ts:7");
    assert.ok(hosts.length > 0);
  });

  it("keeps a working agent when its tab is closed, and ends a ready one", async () => {
    await submit("Run the tests");
    await editor.status.filter({ hasText: "1 working" }).waitFor();
    await editor.command("Terminal: Kill the Active Terminal Instance");
    await editor.toast("is still working").waitFor();

    await editor.rowAction(TITLE, "Interrupt");
    await editor.row(TITLE).filter({ hasText: "ready" }).click();
    await editor.terminalShows("Interrupted");
    await editor.command("Terminal: Kill the Active Terminal Instance");

    await world.session({ id: session.id, state: "idle" });
    await until(
      "no agent or keeper to be left",
      async () => (await world.processes(/claude|handbell-keeper/)).length === 0,
    );
  });

  it("spawns a subagent, whose answer can be read", async () => {
    await editor.page.getByRole("button", { name: "Spawn Subagent", exact: true }).click();
    await editor.type("What should the subagent do", "Where is the total computed?");
    await editor.pick("explorer");
    await editor.pick("Claude Code");

    await editor.toast("completed").getByRole("button", { name: "Open Result" }).click();

    await editor.editorShows(/at\ssrc\/cart.ts:7/);
    await editor.row("Where is the total").filter({ hasText: "explorer" }).waitFor();
  });

  it("follows a task's log, and cancels it", async () => {
    await editor.command("Handbell: Spawn Subagent…", "In the background");
    await editor.type("What should the subagent do", "Run the tests");
    await editor.pick("worker");
    await editor.pick("Claude Code");
    await editor.status.filter({ hasText: "1 task" }).waitFor();
    await editor.row("Run the tests").filter({ hasText: "bash" }).click();
    await editor.editorShows(/\[call\]\sbash/);

    await editor.rowAction("Run the tests", "Cancel Task");

    await editor.editorShows(/\[ended\]\scancelled/);
    assert.deepEqual(await world.processes(/setTimeout/), []);
  });

  it("offers Allow and Resume to a task that was denied a tool", async () => {
    const attempt = { calls: [claudeRig.tools.write(join(world.project, "notes.txt"), "noted")] };
    world.model.mayCallAnyTool = true;
    for (const prompt of ["Take notes", "You may now use"]) world.model.on(prompt, attempt, { text: "That is all." });
    await world.json([
      "task",
      "run",
      "--background",
      "--subagent",
      "explorer",
      "Take notes [x](command:workbench.action.quit)",
    ]);
    const toast = editor.toast("was denied tools");
    await toast.waitFor();
    assert.equal(await toast.locator(".notification-list-item-message a").count(), 0, "a title became a link");

    await toast.getByRole("button", { name: "Allow and Resume" }).click();
    await editor.dialog("use write").getByRole("button", { name: "Allow and Resume" }).click();

    await editor.toast(/Take notes.* completed\./).waitFor();
    assert.equal(world.read("notes.txt"), "noted");
  });

  it("chimes on the user's side while they are in another application @full", async () => {
    await editor.setFocused(false);
    const { id } = await world.json(["start", "claude", "--detach", "--prompt", "Run the migration"]);

    await until(
      "the chime",
      () => editor.extensionLog().includes("Chime:"),
      () => editor.extensionLog(),
    );

    assert.match(editor.extensionLog(), /Chime: played/);
    await editor.setFocused(true);
    await editor.page.locator(".editor-group-container").nth(1).waitFor({ state: "detached" });
    await editor.status.filter({ hasText: "1 needs you" }).waitFor();
    await editor.page.locator('.activitybar .badge[aria-label*="1 waiting for you"]').waitFor();
    await editor.page.keyboard.press("Control+Alt+n");
    await editor.terminalShows("Do you want to proceed");
    await world.session({ id, unread: undefined });
  });
});
