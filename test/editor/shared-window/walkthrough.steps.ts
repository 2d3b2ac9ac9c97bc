import assert from "node:assert/strict";
import { join } from "node:path";
import { until } from "../../support/until";
import type { Workbench } from "../../support/workbench";
import type { World } from "../../support/world";

export function walkthroughSteps(currentEditor: () => Workbench) {
  let world: World;
  let editor: Workbench;
  before(() => {
    editor = currentEditor();
    world = editor.world;
  });

  it("connects from the walkthrough, and installs the shell command", async () => {
    // Offline, VS Code registers an extension's walkthrough five seconds after its commands.
    await editor.command("Welcome: Open Walkthrough...");
    await editor.page.locator(".quick-input-list .monaco-list-row", { hasText: "Get started with Handbell" }).waitFor();
    await editor.page.keyboard.press("Escape");
    await editor.command("Notifications: Show Notifications");
    await editor.page.locator(".notifications-center").getByRole("button", { name: "Get Started" }).click();
    await editor.page.locator(".getting-started-step").first().waitFor();
    await editor.page.locator(".notifications-center").waitFor({ state: "hidden" });
    await editor.page.locator(".getting-started-step").getByRole("button", { name: "Connect Agents" }).click();
    await editor.toast("Connected Claude Code").waitFor();
    await editor.page
      .frameLocator("iframe.webview")
      .frameLocator("#active-frame")
      .getByText("Every session, in one list")
      .waitFor();
    await editor.screenshot("daily walkthrough");

    await editor.command("Handbell: Install Shell Command");

    await editor.toast("Installed").waitFor();
    const { stdout } = await world.run(join(world.home, ".local/bin/handbell"), ["sessions"]);
    assert.match(stdout, /Explain the checkout flow/);
  });

  it("adds a rule from the walkthrough, where no file is open", async () => {
    const step = editor.page.locator(".getting-started-step", { hasText: "Add a rule" });
    const tick = step.locator(".codicon.complete");
    await step.getByText("Add a rule").click();
    await step.getByRole("button", { name: "Add Rule", exact: true }).click();
    await editor.page.locator(".quick-input-list").getByText("prices.json").waitFor();
    await editor.page.keyboard.press("Escape");
    await editor.page.locator(".quick-input-widget").waitFor({ state: "hidden" });
    assert.equal(await tick.count(), 0);

    await step.getByRole("button", { name: "Add Rule", exact: true }).click();
    await editor.pick("prices.json");
    await editor.type("before it writes prices.json", "Prices include tax.");

    await until("the rule to be saved", () => world.read("AGENTS.yaml").includes("Prices include tax."));
    await editor.command("Handbell: Get Started");
    await tick.waitFor();
  });
}
