import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { commitAll } from "../support/repository";
import { claudeRig } from "../support/rigs/claude";
import { codexRig } from "../support/rigs/codex";
import { furnishSample } from "../support/sample";
import { recordEachStep } from "../support/steps";
import { until } from "../support/until";
import { Workbench } from "../support/workbench";
import { type World, worldForSteps } from "../support/world";

describe("the installed VSIX, through a day's work", () => {
  let world: World;
  let editor: Workbench;
  let outside;
  const button = (name: string) => editor.page.getByRole("button", { name, exact: true });
  const lens = (text: string) => editor.page.locator(".codelens-decoration", { hasText: text });
  const clearToasts = () => editor.command("Notifications: Clear All Notifications");
  const rowsAre = (...titles: string[]) => {
    const shown = () => editor.page.locator(".sidebar .pane").first().locator(".label-name").allTextContents();
    return until(`the rows ${titles}`, async () => String(await shown()) === String(titles), shown);
  };
  const sentToModel = (phrase: string) =>
    until(`"${phrase}" to be sent`, () => world.model.requestsFor(phrase)[0]?.prompts.at(-1));
  const newestWorktree = async () => (await world.json(["worktree", "list"]))[0];

  worldForSteps([claudeRig, codexRig], async (created) => {
    world = created;
    await furnishSample(world);
    world.write("prices.json", '{\n  "tea": 250\n  "cake": 400\n}\n');
    await commitAll(world);
    editor = await Workbench.start(world);
    await editor.open();
    await editor.openHandbell();
  });
  recordEachStep("daily", () => editor);

  it("connects from the walkthrough, and installs the shell command", async () => {
    await editor.declineToConnect();
    // Offline, VS Code registers an extension's walkthrough five seconds after its commands.
    await editor.command("Welcome: Open Walkthrough...");
    await editor.page.locator(".quick-input-list .monaco-list-row", { hasText: "Get started with Handbell" }).waitFor();
    await editor.page.keyboard.press("Escape");
    await editor.command("Handbell: Get Started");
    await editor.page.locator(".getting-started-step").getByRole("button", { name: "Connect Agents" }).click();
    await editor.toast("Connected Claude Code").waitFor();
    await editor.page
      .frameLocator("iframe.webview")
      .frameLocator("#active-frame")
      .getByText("Every session, in one tree")
      .waitFor();
    await editor.screenshot("daily walkthrough");

    await editor.command("Handbell: Install Shell Command");

    await editor.toast("Installed").waitFor();
    const { stdout } = await world.run(join(world.home, ".local/bin/handbell"), ["sessions"]);
    assert.match(stdout, /Explain the checkout flow/);
  });

  it("adds a rule from the walkthrough, where no file is open", async () => {
    const step = editor.page.locator(".getting-started-step", { hasText: "Add a rule" });
    await step.getByText("Add a rule").click();
    await step.getByRole("button", { name: "Add Rule", exact: true }).click();
    await editor.pick("prices.json");
    await editor.type("before it writes prices.json", "Prices include tax.");

    await until("the rule to be saved", () => world.read("AGENTS.yaml").includes("Prices include tax."));
  });

  it("pins, renames, filters and archives, and changes no transcript", async () => {
    const { transcript } = await world.session({ agent: "claude" });
    const before = world.read(transcript);
    await clearToasts();
    await rowsAre("Find unused exports", "Explain the checkout flow");
    await editor.rowMenu("Explain the checkout", "Pin Session");
    await rowsAre("Explain the checkout flow", "Find unused exports");
    await editor.rowMenu("Explain the checkout", "Rename Session");
    await editor.type("The session's name", "Checkout notes");
    await rowsAre("Checkout notes", "Find unused exports");

    await editor.command("Handbell: Filter Sessions by Agent…");
    await editor.pick("Codex");
    await rowsAre("Find unused exports");
    await editor.command("Handbell: Archive Session");
    await editor.pick("Find unused exports");
    await button("Clear Filter").click();
    await rowsAre("Checkout notes");
    await editor.command("Handbell: Show Archived Sessions");
    await rowsAre("Find unused exports");
    await editor.screenshot("daily archive");
    await editor.rowMenu("Find unused", "Unarchive Session");
    await button("Clear Filter").click();

    await rowsAre("Checkout notes", "Find unused exports");
    assert.equal(world.read(transcript), before);
  });

  it("allows a command from its notification, for a session in another terminal", async () => {
    outside = await world.openOutside();
    await outside.submit("Run the migration");
    const toast = editor.toast(`Bash: touch '${world.project}/migrated' && sleep 0`);
    await editor.row("Run the migration").filter({ hasText: "Bash: touch" }).waitFor();

    await toast.getByRole("button", { name: "Allow" }).click();

    await until("the command to run", () => world.read("migrated") === "");
    await editor.toast("finished").waitFor();
  });

  it("denies an edit beside its diff, and takes the buttons away when the terminal answers first", async () => {
    const edit = { calls: [claudeRig.tools.edit(join(world.project, "README.md"), "A sample shop", "The tea shop")] };
    for (const prompt of ["Name the shop", "Try again"]) world.model.on(prompt, edit, { text: "As you wish." });
    await outside.submit("Name the shop");
    await editor.toast("Edit: README.md").getByRole("button", { name: "Review" }).click();
    await editor.editorShows(/-#\sA\ssample\sshop.*\+#\sThe\stea\sshop/);
    await lens("Allow").waitFor();
    await editor.screenshot("daily request");
    await lens("Deny").getByText("Deny").click();
    await outside.shows("As you wish.");
    assert.match(world.read("README.md"), /A sample shop/);

    await outside.submit("Try again");
    await editor.toast("Edit: README.md").waitFor();
    await editor.rowAction("Run the migration", "Review Permission Request");
    await button("Allow Request").waitFor();
    await outside.tap(claudeRig.keys.allow);
    await until("the edit", () => world.read("README.md").includes("The tea shop"));

    await lens("answered already").waitFor();
    await button("Allow Request").waitFor({ state: "detached" });
    await outside.submit("/exit");
  });

  it("points to the terminal of an agent that cannot be answered from outside", async () => {
    const codex = await world.openOutside(codexRig);
    await codex.submit("Run the migration");
    await codex.shows(codexRig.dialog.text);

    await editor.rowAction(/needs you.*codex/, "Answer");

    await editor.toast(/runs outside this window, as Codex.*It asks: Bash: touch/).waitFor();
    codex.close();
  });

  it("sends a selection, and a problem from its quick fix", async () => {
    await world.json(["start", "claude", "--detach", "--prompt", "Where is the total computed?"]);
    await clearToasts();
    await editor.page.locator(".command-center-center").first().click();
    await editor.page.locator(".quick-input-widget input").fill("prices.json:2");
    await editor.pick("prices.json");
    await editor.editorShows("tea");
    await editor.page.keyboard.press("Control+l");

    await editor.command("Handbell: Send Selection to Session…");
    await editor.pick("Where is the total");
    await editor.type("do with this", "Is this in cents?");
    assert.match(await sentToModel("Is this in cents?"), /from prices.json, line 2:\n```\n {2}"tea": 250\n```/);

    await editor.command("View: Focus Problems");
    const problem = editor.page.locator(".markers-panel .monaco-list-row", { hasText: "Expected comma" });
    await problem.click();
    await problem.locator(".markers-panel-action-quickfix:not(.disabled)").click();
    await editor.menuItem("Send Problem to Session");
    await editor.pick("Where is the total");
    await editor.type("do with this", "Fix this problem.");
    assert.match(
      await sentToModel("Fix this problem."),
      /Error \(json 514\): Expected comma\s+This is from prices.json, line 3:/,
    );
  });

  it("applies a task's worktree, and asks before a conflict", async () => {
    const write = async () => ({
      calls: [claudeRig.tools.write(join((await newestWorktree()).path, "NOTES.md"), "Theirs\n")],
    });
    world.model.on("Take notes", write, { text: "Noted." });
    await editor.command("Handbell: Spawn Subagent in a Worktree…");
    await editor.type("What should the subagent do", "Take notes");
    await editor.pick("worker");
    await editor.pick("Claude Code");
    await editor.toast("completed").getByRole("button", { name: "Apply…" }).click();
    await editor.dialog('Apply 1 file from "Take notes"?').getByRole("button", { name: "Show Diff" }).click();
    await editor.editorShows("+Theirs");
    world.write("NOTES.md", "Mine\n");

    await editor.rowAction("Take notes", "Apply Worktree");
    await editor.dialog("conflicts in 1 file").waitFor();
    await editor.screenshot("daily conflict");
    assert.equal(world.read("NOTES.md"), "Mine\n");
    await button("Apply with Conflicts").click();

    await editor.toast("with conflicts in NOTES.md").waitFor();
    assert.match(world.read("NOTES.md"), /Mine\n=+\nTheirs/);
  });

  it("asks before it discards work, and starts a session in a worktree", async () => {
    const { path } = await newestWorktree();
    await editor.rowMenu("Take notes", "Discard Worktree");
    await editor
      .dialog(/NOTES.md.*cannot be undone/s)
      .getByRole("button", { name: "Discard" })
      .click();
    await editor.toast("Discarded").waitFor();
    assert.equal(existsSync(path), false);

    await editor.command("Handbell: New Session in a Worktree");
    await editor.pick("Claude Code");

    await editor
      .row("New session")
      .filter({ hasText: /ready.*worktree/ })
      .waitFor();
    await world.session({ cwd: (await newestWorktree()).path });
  });

  it("keeps Allow and Deny in reach in each theme, beside a narrow sidebar", async () => {
    const { id } = await world.session({ cwd: (await newestWorktree()).path });
    await editor.command("View: Toggle Panel Visibility");
    await world.json(["send", id, "Run the migration"]);
    await editor.rowAction(/needs you.*worktree/, "Review Permission Request");
    await editor.editorShows("touch");
    const sidebar = await editor.page.locator(".part.sidebar").boundingBox();
    await editor.page.mouse.move(sidebar.x + sidebar.width, 400);
    await editor.page.mouse.down();
    await editor.page.mouse.move(sidebar.x + 190, 400, { steps: 4 });
    await editor.page.mouse.up();

    for (const [theme, kind] of [
      ["Light Modern", "vs"],
      ["Dark High Contrast", "hc-black"],
    ]) {
      await editor.command("Preferences: Color Theme");
      await editor.page.getByPlaceholder("Select Color Theme").fill(theme);
      await editor.pick(theme);
      await editor.page.locator(`.monaco-workbench.${kind}`).waitFor();
      await lens("Allow").waitFor();
      await editor.row(/needs you.*worktree/).hover();
      await editor.screenshot(`daily ${theme}`);
    }
    await button("Deny Request").click();
    await world.screenShows(id, "That is all.");
  });
});
