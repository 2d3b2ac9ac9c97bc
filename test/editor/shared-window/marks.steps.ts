import assert from "node:assert/strict";
import { until } from "../../support/until";
import type { Workbench } from "../../support/workbench";
import type { World } from "../../support/world";

export function marksSteps(currentEditor: () => Workbench) {
  let world: World;
  let editor: Workbench;
  before(() => {
    editor = currentEditor();
    world = editor.world;
  });
  const rowsAre = (...titles: string[]) => {
    const shown = () => editor.page.locator(".sidebar .pane").first().locator(".label-name").allTextContents();
    return until(`the rows ${titles}`, async () => String(await shown()) === String(titles), shown);
  };

  it("pins, renames, filters and archives, and changes no transcript", async () => {
    const { transcript } = await world.session({ agent: "claude" });
    const before = world.read(transcript);
    await editor.clearToasts();
    await rowsAre("Find unused exports", "Explain the checkout flow");
    await editor.rowMenu("Explain the checkout", "Pin Session");
    await rowsAre("Explain the checkout flow", "Find unused exports");
    await editor.rowMenu("Explain the checkout", "Rename Session");
    await editor.type("The session's name", "Checkout notes");
    await rowsAre("Checkout notes", "Find unused exports");

    await editor.command("Handbell: Filter Sessions and Tasks…", "Sessions of one agent");
    await editor.pick("Codex");
    await rowsAre("Find unused exports");
    await editor.command("Handbell: Pin, Rename, Mute or Archive Session…", /^Archive/);
    await editor.pick("Find unused exports");
    await editor.button("Clear Filter").click();
    await rowsAre("Checkout notes");
    await editor.command("Handbell: Filter Sessions and Tasks…", "Archived sessions");
    await rowsAre("Find unused exports");
    await editor.screenshot("daily archive");
    await editor.rowMenu("Find unused", "Unarchive Session");
    await editor.button("Clear Filter").click();

    await rowsAre("Checkout notes", "Find unused exports");
    assert.equal(world.read(transcript), before);
  });
}
