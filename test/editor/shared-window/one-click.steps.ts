import assert from "node:assert/strict";
import { tasksIn } from "../../support/tasks";
import { throughout, until } from "../../support/until";
import type { Workbench } from "../../support/workbench";
import type { World } from "../../support/world";

/** Long enough for the extension to hear of a change and act on it. */
const REACTION_MS = 1500;

export function oneClickSteps(currentEditor: () => Workbench) {
  let world: World;
  let editor: Workbench;
  before(() => {
    editor = currentEditor();
    world = editor.world;
  });
  const tasks = () => tasksIn(world, ["--agent", "claude"]);
  const tasksNamed = async (name: string) =>
    (await world.ask("tasks", {})).tasks.filter(({ description }) => description === name);

  it("retries a task once for a double click", async () => {
    world.model.on("Oil the door", { text: "Oiled." });
    await tasks().run("Oil the door");
    await editor.clearToasts();
    const row = editor.row(/Oil the door.*Oiled/);
    await row.hover();

    await row.getByRole("button", { name: "Retry Task" }).dblclick();

    const completed = async () => (await tasksNamed("Oil the door")).filter(({ state }) => state === "completed");
    await until("the retry", async () => (await completed()).length > 1);
    assert.equal((await tasksNamed("Oil the door")).length, 2);
  });

  it("acts on a row that is chosen just as another arrives", async () => {
    const { page } = editor;
    world.model.on("Mend the roof", { text: "Mended." });
    await editor.clearToasts();
    const row = editor.row(/Oil the door.*Oiled/).nth(1);
    await row.hover();
    // The window stands still while the task comes, so the click is sent before it asks for the new rows.
    await page.route("**/stand-still", async (route) => {
      await tasks().spawn("Mend the roof");
      await throughout(REACTION_MS, async () => assert.equal((await tasksNamed("Oil the door")).length, 2));
      await route.fulfill();
    });

    await row.getByRole("button", { name: "Retry Task" }).evaluate((button: HTMLElement) => {
      const request = new XMLHttpRequest();
      request.open("GET", "/stand-still", false);
      request.send();
      button.click();
    });

    await page.unroute("**/stand-still");
    const [retry] = await until("the retry", async () =>
      [await tasksNamed("Oil the door")].find(({ length }) => length === 3),
    );
    await tasks().ended(retry.id);
    assert.equal(await page.locator(".quick-input-widget:visible").count(), 0);
  });

  it("brings terminals back in their order and places, with the same one active @full", async () => {
    const { page } = editor;
    const names = ["Pack apples", "Pack beans", "Pack corn", "Pack dates"];
    const panelTabs = page.locator(".tabs-list .terminal-tabs-entry", { hasText: "Pack" });
    const inPanel = async () => String((await panelTabs.allTextContents()).map((text) => /Pack \w+/.exec(text)));
    const panel = page.locator(".part.panel .terminal-wrapper.active .xterm-rows");
    await editor.command("View: Close All Editors");
    for (const name of names) {
      world.model.on(name, { text: `Done with: ${name}` });
      await world.json(["start", "claude", "--detach", "--prompt", name]);
      await editor.row(name).filter({ hasText: "ready" }).locator(".label-name").click();
      await editor.terminalShows(`Done with: ${name}`);
    }
    await editor.command("Terminal: Move Terminal into Editor Area");
    await page.locator(".tab.active", { hasText: "Pack dates" }).waitFor();
    await editor.openFile("prices.json");
    await editor.row("Pack beans").locator(".label-name").click();
    await panel.filter({ hasText: "Pack beans" }).waitFor();
    await editor.clearToasts();
    // VS Code brings a shell back only once it has told its server where that is, which it puts off for half a second.
    let isShellNoted = false;
    page.on("websocket", (socket) =>
      socket.on("framesent", ({ payload }) => {
        isShellNoted ||= /setTerminalLayoutInfo.*"terminal":\d/s.test(String(payload));
      }),
    );

    await editor.reload();

    await until("the tabs", async () => (await inPanel()) === String(names.slice(0, 3)), inPanel);
    await panel.filter({ hasText: "Done with: Pack beans" }).waitFor();
    await page.locator(".tab", { hasText: "Pack dates" }).waitFor();
    await page.locator(".tab.active", { hasText: "prices.json" }).waitFor();
    world.model.on("Who hears this", { text: "I do." });
    await editor.command("Terminal: Focus Terminal");
    await page.keyboard.type("Who hears this");
    await panel.filter({ hasText: /Pack beans.*Who.hears.this/s }).waitFor();

    await editor.command("Terminal: Create New Terminal");
    await page.locator(".tabs-list .terminal-tabs-entry").nth(3).waitFor();
    await panel.filter({ hasText: /[$#]/ }).waitFor();
    await page.keyboard.type("echo my-$((6 * 7))\n");
    await panel.filter({ hasText: "my-42" }).waitFor();
    await until("VS Code to note the shell", () => isShellNoted);

    await editor.reload();

    await until("the tabs", async () => (await inPanel()) === String(names.slice(0, 3)), inPanel);
    assert.doesNotMatch(await page.locator(".tabs-list .terminal-tabs-entry").first().textContent(), /Pack/);
    await panel.filter({ hasText: "my-42" }).waitFor();
  });
}
