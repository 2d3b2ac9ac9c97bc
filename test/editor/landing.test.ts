import assert from "node:assert/strict";
import { chmodSync, realpathSync, rmSync } from "node:fs";
import { join } from "node:path";
import { claudeRig } from "../support/rigs/claude";
import { piRig } from "../support/rigs/pi";
import { furnishSample } from "../support/sample";
import { recordEachStep } from "../support/steps";
import { until } from "../support/until";
import { Workbench } from "../support/workbench";
import { type World, worldForSteps } from "../support/world";

describe("from a race to a commit, in the installed VSIX", () => {
  let world: World;
  let editor: Workbench;
  const page = () => editor.page.frameLocator("iframe.webview.ready:visible").frameLocator("#active-frame");
  const cells = (heading: string) =>
    page()
      .locator("tr", { has: page().getByRole("rowheader", { name: heading, exact: true }) })
      .locator("td");
  const diffLine = (text: string | RegExp) =>
    editor.page.locator(".multiDiffEditor .editor.modified .view-line", { hasText: text });
  const thread = (text: string | RegExp) => editor.page.locator(".review-widget", { hasText: text });
  const unsent = () => editor.page.locator('.statusbar-item[id*="handbell.comments"]');
  const git = async (...args: string[]) => (await world.run("git", args)).stdout.trim();
  const WORKTREE = /^Offer gift wrap \(claude\)/;

  worldForSteps([claudeRig, piRig], async (created) => {
    world = created;
    const starting = Workbench.start(world);
    await furnishSample(world, { withSessions: false });
    world.write("AGENTS.yaml", `${world.read("AGENTS.yaml")}worktree:\n  setup: touch installed\n`);
    world.write(join(world.home, ".gitconfig"), "[user]\nname = The User\nemail = user@example.com\n");
    editor = await starting;
    await editor.open();
    await editor.declineToConnect();
    editor.setMachineSettings({ "handbell.checks.rounds": 0 });
    await editor.hubIsGiven("rounds");
    await editor.openHandbell();
  });
  recordEachStep("landing", () => editor);

  it("starts a race once the set-up is approved, and compares its entrants side by side", async () => {
    await editor.command("Handbell: Spawn Subagent…", "As a race");
    await editor.type("What should each entrant do", "Offer gift wrap");
    await editor.pick("Claude Code");
    await editor.pick(/^pi$/);
    await editor.button("OK").click();
    await editor.type("A command that each", "node check-prices.js gift-wrap.json");
    await editor.pick("The last commit");
    await editor.dialog("waits for your approval").getByRole("button", { name: "Review…" }).click();
    await editor.dialog("in each new worktree, runs touch installed").getByRole("button", { name: "Approve" }).click();

    await editor.toast('The race "Offer gift wrap" is over: 1 of 2 completed.').waitFor();
    await editor.row(/Offer gift wrap.*race · 1 of 2 completed/).waitFor();
    await editor.row(/\(claude\).*completed · 2 files \+3 -0 · checks passed · claude · from main/).waitFor();
    // The page is redrawn less often than the tree, and may still show an entrant half way.
    await cells("State").first().filter({ hasText: "completed" }).waitFor();
    await cells("State").last().filter({ hasText: "failed" }).waitFor();
    await cells("Lines").first().filter({ hasText: "+3 -0" }).waitFor();
    await cells("Lines").last().filter({ hasText: "+1 -0" }).waitFor();
    assert.deepEqual(await cells("Lines").allInnerTexts(), ["+3 -0", "+1 -0"]);
    assert.match((await cells("Checks").allInnerTexts()).join(), /passed,.*failed/s);
    assert.match((await cells("Answer").allInnerTexts()).join(), /250 cents.*2\.50/s);
    assert.equal(await editor.toast("The task").count(), 0);
    await editor.screenshot("landing comparison");

    await page().getByRole("button", { name: "Against claude" }).click();
    await editor.page.locator(".tab.active", { hasText: "claude → pi" }).waitFor();
    await diffLine("2.5").waitFor();
  });

  it("keeps a comment on a line of the diff through a reload", async () => {
    await editor.clearToasts();
    await editor.row(WORKTREE).click();
    await editor.page.locator(".tab.active", { hasText: "Offer gift wrap (claude)" }).waitFor();
    // The + comes only for a move of the mouse after VS Code has learnt which lines take comments.
    await editor.page.locator(".multiDiffEditor .comment-range-glyph").nth(1).waitFor({ state: "attached" });
    await diffLine(/charged\sonce/).hover();
    const { y, height } = await diffLine(/charged\sonce/).boundingBox();
    const { x } = await editor.page.locator(".multiDiffEditor .comment-range-glyph.line-hover").boundingBox();
    await editor.page.mouse.click(x + 1, y + height / 2);
    await editor.page.locator(".review-widget .comment-form .monaco-editor.focused").waitFor();
    await editor.page.keyboard.insertText("Per item, **please**.");
    await editor.page.locator(".review-widget .monaco-button", { hasText: "Add Comment" }).dblclick();
    await unsent().filter({ hasText: "1 unsent comment" }).waitFor();

    await editor.reload();

    await thread(/Not sent yet.*Per item, \*\*please\*\*\./s).waitFor();
    const comments = await world.json(["comments", "list"]);
    assert.deepEqual(
      comments.map(({ line, quote }) => [line, quote]),
      [[2, "It is charged once for each order."]],
    );
  });

  it("sends nothing while a comment is being edited @full", async () => {
    world.expectInLogs(/sendComments: Nothing was sent/);
    await thread("Per item").locator(".review-comment").hover();
    await thread("Per item").getByLabel("Edit Comment").click();
    await editor.page.locator(".review-widget .edit-textarea .monaco-editor.focused").waitFor();
    await editor.page.keyboard.insertText(" Soon.");
    await unsent().click();
    await editor.pick("Send 1 comment");
    await editor.toast("Save or cancel your edit of the comment on GIFT-WRAP.md:2").waitFor();
    await editor.clearToasts();

    await editor.page.locator(".review-widget .monaco-button", { hasText: "Save Comment" }).click();
    await until("the edit", async () => (await world.ask("commentBatches", {}))[0].comments[0].text.endsWith("Soon."));
  });

  it("shows another agent's finding as a comment, and sends what was kept as one message", async () => {
    await editor.rowMenu(WORKTREE, "Ask Another Agent to Review");
    await editor.pick("pi");
    await editor.toast("pi asks for changes, with 1 finding").waitFor();
    await thread("Nothing adds this price").waitFor();
    await editor.screenshot("landing comments");
    await editor.clearToasts();
    await thread("Nothing adds this price").locator(".review-comment").hover();
    await thread("Nothing adds this price").getByLabel("Keep Finding").click();
    await thread(/Not sent yet.*Nothing adds this price/s).waitFor();

    await thread("Per item").getByLabel("Send All Comments to Agent").click();

    await editor.toast("Sent 2 comments as one message").waitFor();
    await thread("Per item").waitFor({ state: "detached" });
    await editor.toast(/Comments: .* completed/).waitFor();
    const [request, another] = world.model.requestsFor("I have reviewed your changes");
    assert.match(request.prompts.at(-1), /gift-wrap.json:1, found by pi.*GIFT-WRAP.md:2.*Per item/s);
    assert.equal(another, undefined);
  });

  it("shows a conflict in the tree, names a branch that has changed, and hands the conflict back", async () => {
    await editor.clearToasts();
    await git("switch", "-c", "other");
    world.write("gift-wrap.json", "100\n");
    await git("add", "gift-wrap.json");
    await git("commit", "-m", "Mine");
    const path = (await world.json(["worktree", "list"])).at(-1).path;
    await editor.row(/\(claude\).*1 conflict/).waitFor();
    const { read, write } = claudeRig.tools;
    const file = join(path, "gift-wrap.json");
    world.model.on(
      "Your work conflicts",
      { calls: [read(file)] },
      { calls: [write(file, "175\n")] },
      { text: "Resolved." },
    );

    await editor.rowAction(WORKTREE, "Apply Worktree");
    const dialog = editor.dialog("the worktree was made on the branch main, and you are now on the branch other");
    await dialog.waitFor();
    await editor.screenshot("landing conflict");
    await dialog.getByRole("button", { name: "Hand Back to Agent" }).click();

    await editor.toast(/Conflicts: .* completed/).waitFor();
    await editor.row(/^Offer gift wrap \(claude\)completed · 2 files/).waitFor();
  });

  it("keeps one entrant as a commit, and discards the other, which comes back from the comparison", async () => {
    await editor.clearToasts();
    await editor.row("race ·").click();
    await page().getByRole("button", { name: "Keep This One" }).first().click();
    await editor.dialog("The other entrants are cancelled").getByRole("button", { name: "Commit…" }).click();
    await editor.type("The commit's message", "Add gift wrap");

    await editor.toast(/Committed 2 files as \w{7}/).waitFor();
    assert.deepEqual(
      [await git("log", "-1", "--format=%s by %an"), await git("status", "--short"), world.read("gift-wrap.json")],
      ["Add gift wrap by The User", "M AGENTS.yaml", "175\n"],
    );
    await page().getByRole("button", { name: "Restore" }).click();
    await editor.row(/\(pi\).*failed/).waitFor();
  });

  it("opens a worktree in a terminal and in a new window, and puts it on a branch @full", async () => {
    await editor.clearToasts();
    const [{ path }] = await world.json(["worktree", "list"]);
    await editor.rowAction(/\(pi\)/, "Open Worktree in Terminal");
    await until("a shell there", async () =>
      (await world.processes(/sh$|sh /)).some(({ pid }) => realpathSync(`/proc/${pid}/cwd`) === path),
    );
    const [window] = await Promise.all([
      editor.page.waitForEvent("popup"),
      editor.rowMenu(/\(pi\)/, "Open Worktree in New Window"),
    ]);
    assert.equal(new URL(window.url()).searchParams.get("folder"), path);
    await window.close();
    world.expectInLogs(/applyWorktree: No branch was made/);
    const hook = world.write(".git/hooks/pre-commit", "#!/bin/sh\necho Not today; exit 1\n");
    chmodSync(hook, 0o755);

    await editor.rowAction(/\(pi\)/, "Apply Worktree");
    await editor.dialog("conflicts in 1 file").getByRole("button", { name: "New Branch…" }).click();
    await editor.type("The new branch's name", "by-pi");
    await editor.type("The commit's message", "By pi");
    await editor.toast("No branch was made").getByRole("button", { name: "Show Details" }).click();
    await editor.editorShows(/Not\stoday/);
    rmSync(hook);
    await editor.rowAction(/\(pi\)/, "Apply Worktree");
    await editor.dialog("conflicts in 1 file").getByRole("button", { name: "New Branch…" }).click();
    await editor.type("The new branch's name", "by-pi");
    await editor.type("The commit's message", "By pi");
    await editor.toast("Put the work on the branch by-pi").waitFor();
    assert.equal(await git("show", "by-pi:gift-wrap.json"), "2.5");
  });

  it("asks where a task is to go on once its worktree is gone @full", async () => {
    await editor.command("Handbell: Resume or Retry Task…", "Resume it");
    await editor.pick("Conflicts:");
    await editor.type("do next", "Where is the total computed?");
    await editor.pick("In my own files");

    await editor.toast(/Where is the total.* completed/).waitFor();
    assert.equal((await world.json(["task", "list"]))[0].cwd, world.project);
  });

  it("offers to settle Gemini's distrust before anything is made @full", async () => {
    await editor.command("Handbell: Spawn Subagent…", "In a git worktree");
    await editor.type("What should the subagent do", "Think");
    await editor.pick("worker");
    await editor.pick("Gemini CLI");
    await editor.dialog("Connect Gemini").getByRole("button", { name: "Go On Without" }).click();
    await editor.dialog("Let Gemini CLI trust Handbell's worktrees?").getByRole("button", { name: "Trust" }).click();

    await editor.page.getByPlaceholder("What should the worktree start from?").waitFor();
    const trusted = JSON.parse(world.read(join(world.home, ".gemini/trustedFolders.json")));
    assert.deepEqual(
      [trusted, await world.json(["worktree", "list"])],
      [{ [join(world.stateFolder, "worktrees")]: "TRUST_FOLDER" }, []],
    );
  });
});
