import assert from "node:assert/strict";
import { until } from "../../support/until";
import type { Workbench } from "../../support/workbench";
import type { World } from "../../support/world";

export function sendingSteps(currentEditor: () => Workbench) {
  let world: World;
  let editor: Workbench;
  before(() => {
    editor = currentEditor();
    world = editor.world;
  });
  const sentToModel = (phrase: string) =>
    until(`"${phrase}" to be sent`, () => world.model.requestsFor(phrase)[0]?.prompts.at(-1));

  it("sends a selection, and a problem from its quick fix", async () => {
    await world.json(["start", "claude", "--detach", "--prompt", "Where is the total computed?"]);
    await editor.clearToasts();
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
}
