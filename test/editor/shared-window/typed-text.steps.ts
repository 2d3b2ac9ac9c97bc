import assert from "node:assert/strict";
import { heldReply } from "../../support/scripted-model";
import { tasksIn } from "../../support/tasks";
import { until } from "../../support/until";
import type { Workbench } from "../../support/workbench";
import type { World } from "../../support/world";

export function typedTextSteps(currentEditor: () => Workbench) {
  let world: World;
  let editor: Workbench;
  let id: string;
  before(() => {
    editor = currentEditor();
    world = editor.world;
  });
  const TITLE = "Sort the shelves";
  const box = () => editor.page.locator(".quick-input-widget input:visible");
  const asks = (prompt: string) => editor.page.locator(".quick-input-message:visible", { hasText: prompt }).waitFor();
  const sent = (phrase: string) => until(`"${phrase}" to be sent`, () => world.model.requestsFor(phrase)[0]);

  it("keeps a message that is refused, refuses the next before it is typed, and asks before Stop", async () => {
    world.expectInLogs(/send: The session is asking a question/);
    world.model.on(TITLE, { text: "Sorted." });
    world.model.on("By colour, please", { text: "By colour." });
    ({ id } = await world.json(["start", "claude", "--detach", "--prompt", TITLE]));
    await world.screenShows(id, "Sorted.");
    await editor.clearToasts();
    await editor.rowMenu(TITLE, "Send Message");
    await asks("Message to");
    await world.json(["send", id, "Run the migration"]);
    await editor.row(TITLE).filter({ hasText: "needs you" }).waitFor();

    await editor.type("Message to", "By colour, please");
    await editor.toast("Your text is kept").waitFor();
    await editor.clearToasts();
    await editor.rowMenu(TITLE, "Send Message");
    await editor.toast("is asking a question").waitFor();
    assert.equal(await box().count(), 0);

    await editor.rowAction(TITLE, "Stop Session");
    await editor.dialog(`Stop "${TITLE}"?`).getByRole("button", { name: "Interrupt" }).click();
    await world.session({ id, state: "ready" });
    await world.ask("mark", { id, title: `${TITLE} again` });
    // By its new title, which it has only once it has left the top of the list.
    await editor.rowMenu(`${TITLE} again`, "Send Message");
    await asks("Message to");
    assert.equal(await box().inputValue(), "By colour, please");
    await editor.page.keyboard.press("Enter");
    await world.screenShows(id, "By colour.");
    await world.ask("mark", { id, title: TITLE });

    await editor.rowMenu(TITLE, "Send Message");
    await asks("Message to");
    assert.equal(await box().inputValue(), "");
    await editor.page.keyboard.press("Escape");
  });

  it("offers again a waiting message whose session ended @full", async () => {
    world.expectInLogs(/"Then dust them" was not sent/);
    world.model.on("Think of an order", heldReply().step);
    world.model.on("Then dust them", { text: "Dusted." });
    await world.json(["send", id, "Think of an order"]);
    await sent("Think of an order");
    await world.json(["send", id, "Then dust them"]);
    await editor.clearToasts();

    await editor.rowAction(TITLE, "Stop Session");
    await editor.dialog(`Stop "${TITLE}"?`).getByRole("button", { name: "Stop", exact: true }).click();
    await world.session({ id, state: "idle" });
    await editor.toast("was not sent").getByRole("button", { name: "Adopt and Send" }).click();

    await editor.terminalShows("Dusted.");
    await world.json(["stop", id]);
  });

  it("keeps the prompt of a resume that is refused, and refuses the next before it is typed @full", async () => {
    world.expectInLogs(/resumeTask: /);
    world.model.on("Weigh the flour", { text: "Two kilos." });
    world.model.on("And the sugar", { text: "One kilo." });
    const { sessionId } = await tasksIn(world, ["--agent", "claude"]).run("Weigh the flour");
    const row = /Weigh the flour.*Two kilos/;
    await editor.clearToasts();
    await editor.rowMenu(row, "Resume Task");
    await asks("do next");
    await world.json(["adopt", sessionId, "--detach"]);

    await editor.type("do next", "And the sugar");
    const kept = editor.toast("Your text is kept");
    await kept.getByRole("button", { name: "Try Again" }).click();
    await editor.toast("has its conversation open").waitFor();
    assert.equal(await box().count(), 0);

    await world.json(["stop", sessionId]);
    await editor.rowMenu(row, "Resume Task");
    await asks("do next");
    await editor.page.keyboard.press("Enter");
    await sent("And the sugar");
  });
}
