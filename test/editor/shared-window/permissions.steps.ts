import assert from "node:assert/strict";
import { join } from "node:path";
import { claudeRig } from "../../support/rigs/claude";
import { codexRig } from "../../support/rigs/codex";
import { until } from "../../support/until";
import type { Workbench } from "../../support/workbench";
import type { World } from "../../support/world";

export function permissionsSteps(currentEditor: () => Workbench) {
  let world: World;
  let editor: Workbench;
  let outside;
  before(() => {
    editor = currentEditor();
    world = editor.world;
  });
  const lens = (text: string) => editor.page.locator(".codelens-decoration", { hasText: text });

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
    const name = `The tea shop${", and more".repeat(40)}`;
    const edit = { calls: [claudeRig.tools.edit(join(world.project, "README.md"), "A sample shop", name)] };
    for (const prompt of ["Name the shop", "Try again"]) world.model.on(prompt, edit, { text: "As you wish." });
    await outside.submit("Name the shop");
    await editor.toast("Edit: README.md").getByRole("button", { name: "Review" }).click();
    await editor.editorShows(/-#\sA\ssample\sshop.*\+#\sThe\stea\sshop/);
    await lens("Allow").waitFor();
    await editor.page
      .locator(".view-line", { hasText: /^\s*(and\s)?more,/ })
      .first()
      .waitFor();
    await editor.screenshot("daily request");
    await lens("Deny").getByText("Deny").click();
    await outside.shows("As you wish.");
    assert.match(world.read("README.md"), /A sample shop/);

    await outside.submit("Try again");
    await editor.toast("Edit: README.md").waitFor();
    await editor
      .row(/./)
      .first()
      .filter({ hasText: /Run the migration.*needs you/ })
      .waitFor();
    await editor.rowAction("Run the migration", "Review Permission Request");
    await editor.button("Allow Request").waitFor();
    await outside.tap(claudeRig.keys.allow);
    await until("the edit", () => world.read("README.md").includes("The tea shop"));

    await lens("answered already").waitFor();
    await editor.button("Allow Request").waitFor({ state: "detached" });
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
}
