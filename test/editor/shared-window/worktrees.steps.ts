import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { claudeRig } from "../../support/rigs/claude";
import type { Workbench } from "../../support/workbench";
import type { World } from "../../support/world";

/** Its row in the Tasks view, and not its worktree's. */
const TASK = /Take notes.*worker/;

export function worktreesSteps(currentEditor: () => Workbench) {
  let world: World;
  let editor: Workbench;
  before(() => {
    editor = currentEditor();
    world = editor.world;
  });
  const lens = (text: string) => editor.page.locator(".codelens-decoration", { hasText: text });
  const newestWorktree = async () => (await world.json(["worktree", "list"]))[0];

  it("applies a task's worktree, and asks before a conflict", async () => {
    const write = async () => ({
      calls: [claudeRig.tools.write(join((await newestWorktree()).path, "NOTES.md"), "Theirs\n")],
    });
    world.model.on("Take notes", write, { text: "Noted." });
    await editor.command("Handbell: Spawn Subagent…", "In a git worktree");
    await editor.type("What should the subagent do", "Take notes");
    await editor.pick("worker");
    await editor.pick("Claude Code");
    await editor.pick("The last commit");
    await editor.toast("completed").getByRole("button", { name: "Apply…" }).click();
    await editor
      .dialog('Apply 1 file from "Take notes" on the branch main?')
      .getByRole("button", { name: "Show Diff" })
      .click();
    await editor.page.locator(".multiDiffEditor .view-lines", { hasText: "Theirs" }).waitFor();
    world.write("NOTES.md", "Mine\n");

    await editor.rowAction(TASK, "Apply Worktree");
    await editor.dialog("conflicts in 1 file").waitFor();
    await editor.screenshot("daily conflict");
    assert.equal(world.read("NOTES.md"), "Mine\n");
    await editor.button("Apply with Conflicts").click();

    await editor.toast("with conflicts in NOTES.md").waitFor();
    assert.match(world.read("NOTES.md"), /yours \(main\)\nMine\n=+\nTheirs/);
  });

  it("asks before it discards work, and starts a session in a worktree @full", async () => {
    const { path } = await newestWorktree();
    world.write(join(path, "NOTES.md"), "Theirs, revised\n");
    await editor.rowMenu(TASK, "Discard Worktree");
    await editor
      .dialog(/NOTES.md.*restore it for 14 days/s)
      .getByRole("button", { name: "Discard" })
      .click();
    await editor.toast("Discarded").waitFor();
    assert.equal(existsSync(path), false);
    await editor.command("Handbell: Review, Apply or Discard Worktree…", "Restore one");
    await editor.pick("Take notes");
    await editor.toast("Restored the worktree").waitFor();
    assert.equal(world.read(join(path, "NOTES.md")), "Theirs, revised\n");

    await editor.command("Handbell: New Session…", "In a git worktree");
    await editor.pick("Claude Code");
    await editor.pick("My files as they are now");

    await editor
      .row("New session")
      .filter({ hasText: /ready.*worktree/ })
      .waitFor();
    await world.session({ cwd: (await newestWorktree()).path });
  });

  it("keeps Allow and Deny in reach in each theme, beside a narrow sidebar @full", async () => {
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
    await editor.button("Deny Request").click();
    await world.screenShows(id, "That is all.");
  });
}
