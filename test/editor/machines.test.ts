import assert from "node:assert/strict";
import { join } from "node:path";
import { claudeRig } from "../support/rigs/claude";
import { furnishSample } from "../support/sample";
import { heldReply } from "../support/scripted-model";
import { linkBySsh } from "../support/sshd";
import { recordEachStep } from "../support/steps";
import { killHub, tasksIn } from "../support/tasks";
import { throughout, until } from "../support/until";
import { Workbench } from "../support/workbench";
import { World, worldForSteps } from "../support/world";

const TITLE = "Explain the checkout flow";

describe("another machine in the installed VSIX", () => {
  let near: World;
  let far: World;
  let editor: Workbench;
  let network;
  const view = () => editor.page.frameLocator("iframe.webview.ready:visible").frameLocator("#active-frame");
  const rowIs = (state: string) =>
    editor
      .row(TITLE)
      .filter({ hasText: `far · ${state}` })
      .waitFor();
  const type = async (text: string) => {
    await editor.terminal.click({ force: true });
    await editor.page.keyboard.type(text);
    await editor.terminalShows(text);
    await editor.page.keyboard.press("Enter");
  };
  /** Begins a turn there, and gives the function that lets it end. */
  const beginTurn = async (prompt: string) => {
    const held = heldReply({ text: `${prompt} is done.` });
    far.model.on(prompt, held.step);
    await far.json(["send", (await far.session({ title: TITLE })).id, prompt]);
    await rowIs("working");
    await editor.clearToasts();
    return held.release;
  };
  const ringsOnce = async () => {
    await editor.toast("Claude Code on far finished").waitFor();
    await editor.clearToasts();
    await throughout(1500, async () => assert.equal(await editor.toast("finished").count(), 0));
  };

  worldForSteps([claudeRig], async (created) => {
    near = created;
    far = await World.create(claudeRig);
    near.troubleSources.push(() => far.complaints());
    near.onDispose(() => far.dispose());
    network = await linkBySsh(near, far);
    const starting = Workbench.start(near, { settings: { "workbench.colorTheme": "Default Dark Modern" } });
    await furnishSample(far);
    editor = await starting;
    await editor.open();
    await editor.openHandbell();
    await editor.declineToConnect();
  });
  recordEachStep("machines", () => editor);

  it("offers the hosts of the SSH config, installs Handbell there, and lists its sessions", async () => {
    await editor.command("Handbell: Add Machine…", "far");

    await editor.dialog("Install Handbell on far?").getByRole("button", { name: "Install" }).click();

    await editor.toast("now shows what runs on far").waitFor();
    await editor.row(TITLE).filter({ hasText: "far ·" }).locator('[class*="monaco-decoration-itemBadge"]').waitFor();
  });

  it("adopts one into a terminal here, over the same connection, and answers its question from the ring", async () => {
    const { connections } = network;
    await editor.rowAction(TITLE, "Adopt Session");
    await editor.terminalShows("adds them up in cents");
    await rowIs("ready");
    await editor.setFocused(false);

    await type("Run the migration");

    await editor
      .toast(/Claude Code on far needs you.*Bash: touch/)
      .getByRole("button", { name: "Allow" })
      .click();
    await until("the command to run there", () => far.read("migrated") === "");
    await editor.terminalShows("That is all.");
    assert.deepEqual([network.connections, near.model.requests], [connections, []]);
  });

  it("shows it as out of reach while the connection is down, and then picks up and rings once @full", async () => {
    await rowIs("ready");
    const finish = await beginTurn("The long job");

    network.drop();
    await rowIs("out of reach · seen");
    await editor.terminalShows("Waiting for far");
    await editor.screenshot("machines out of reach");
    finish();
    await far.session({ title: TITLE, state: "ready", unread: true });
    network.start();

    await rowIs("ready");
    await editor.terminalShows("The long job is done.");
    await ringsOnce();
  });

  it("shows and undoes a turn's changes there, finds it, and opens its files read-only @full", async () => {
    await editor.setFocused(true);
    await type("Raise the shipping");
    await editor.terminalShows("Shipping is raised");
    await rowIs("ready");
    await editor.rowMenu(TITLE, "Show Changes");
    await editor.page.locator(".multiDiffEditor", { hasText: "5.99" }).waitFor();
    await editor.rowMenu(TITLE, "Undo Last Turn");
    await editor.dialog("shipping.json").getByRole("button", { name: "Undo", exact: true }).click();
    await until("the change to be undone there", () => !far.read("shipping.json")?.includes("5.99"));

    await type("Where is the total");
    await editor.terminalShows("src/cart.ts:7");
    await editor.command("Handbell: Search Sessions");
    await editor.page.getByPlaceholder("Words from a prompt").fill("migration");
    await editor.page.locator(".quick-input-list .monaco-list-row", { hasText: "far ·" }).click();
    await view().getByText("src/cart.ts:7").click();

    await editor.editorShows("lines.reduce");
    assert.equal(near.read("src/cart.ts"), undefined);
  });

  it("has its terminal back after a reload, and after its hub was killed @full", async () => {
    await editor.reload();
    await editor.terminalShows("src/cart.ts:7");

    await killHub(far);

    await editor.terminalShows("src/cart.ts:7");
    const finish = await beginTurn("After the kill");
    finish();
    await editor.terminalShows("After the kill is done.");
  });

  it("takes a connection that has stalled for lost, lists this machine meanwhile, and rings once afterwards @full", async () => {
    await rowIs("ready");
    await editor.setFocused(true);
    await editor.terminal.click({ force: true });
    const finish = await beginTurn("During the stall");

    network.stall();
    await editor.setFocused(false);
    finish();
    await near.runOutside("Said here");
    await editor.row("Said here").waitFor();
    await rowIs("out of reach");
    network.start();

    await rowIs("ready");
    await ringsOnce();
  });

  it("starts a session there, and applies here what a task did in a worktree there @full", async () => {
    await editor.command("Handbell: New Session…", "On another machine");
    await editor.pick("Claude Code");
    await editor.pick("project");
    await editor.row("New session").filter({ hasText: "far · ready" }).waitFor();

    await near.run("git", ["clone", "-q", far.project, near.project]);
    await tasksIn(near, ["--host", "far", "--cwd", far.project, "--worktree"]).run("Offer gift wrap");
    await editor.rowMenu("Offer gift wrap", "Changes");
    await editor.page.locator(".multiDiffEditor", { hasText: "gift-wrap.json" }).waitFor();
    await editor.rowMenu("Offer gift wrap", "Apply");
    await editor.dialog("gift-wrap.json").getByRole("button", { name: "Apply", exact: true }).click();

    await until("the work to be here", () => near.read("gift-wrap.json") === "250\n");
    assert.equal(far.read("gift-wrap.json"), undefined);
  });

  it("undoes a task's work there, and adopts its conversation @full", async () => {
    const writing = { calls: [claudeRig.tools.write(join(far.project, "note.txt"), "A note\n")] };
    far.model.on("Leave a note", writing, { text: "The note is left." });
    await tasksIn(near, ["--host", "far", "--cwd", far.project]).run("Leave a note", "--subagent", "worker");
    assert.equal(far.read("note.txt"), "A note\n");

    await editor.rowMenu("Leave a note", "Undo Task");
    await editor.dialog("note.txt").getByRole("button", { name: "Undo", exact: true }).click();
    await until("the file to be gone there", () => far.read("note.txt") === undefined);
    await editor.rowMenu("Leave a note", "Adopt Task");

    await editor.terminalShows("The note is left.");
  });

  it("forgets it once it is removed, and leaves its agents running", async () => {
    await near.json(["hosts", "remove", "far"]);

    await editor.row(TITLE).waitFor({ state: "detached" });
    await editor.terminalShows("among your machines");
    await until("ssh to end", async () => (await near.processes(/^\/usr\/bin\/ssh /)).length === 0);
    assert.equal((await far.session({ title: TITLE })).owner.kind, "handbell");
    assert.equal(near.read(join(near.stateFolder, "hosts/far.json")), undefined);
  });
});
