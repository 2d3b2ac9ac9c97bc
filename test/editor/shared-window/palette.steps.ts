import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { claudeRig } from "../../support/rigs/claude";
import { heldReply } from "../../support/scripted-model";
import { tasksIn } from "../../support/tasks";
import { until } from "../../support/until";
import type { Workbench } from "../../support/workbench";
import type { World } from "../../support/world";

/** The entries of the Command Palette that ask for a variant or a target. */
export function paletteSteps(currentEditor: () => Workbench) {
  let world: World;
  let editor: Workbench;
  let id: string;
  before(() => {
    editor = currentEditor();
    world = editor.world;
  });
  const SESSION = "Checkout notes";
  const choose = async (command: string, ...choices: string[]) => {
    await editor.command(`Handbell: ${command}`);
    for (const choice of choices) await editor.pick(choice);
  };
  const tasks = () => tasksIn(world, ["--agent", "claude", "--subagent", "worker"]);
  const taskNamed = (name: string, fits: (task) => unknown) =>
    until(`the task "${name}"`, async () =>
      (await world.ask("tasks", {})).tasks.find((task) => task.description === name && fits(task)),
    );
  const diffShows = (text: RegExp) => editor.page.locator(".multiDiffEditor .view-lines", { hasText: text }).waitFor();

  it("opens the manual that came in the package", async () => {
    await choose("Open Manual");

    // This editor has no preview of Markdown.
    await editor.editorShows(/You\shave\sClaude\sCode\sin\sone\sterminal/);
  });

  it("adopts a session from the palette, and turns the checking of its writes off and on", async () => {
    ({ id } = await world.session({ title: SESSION }));
    await choose("Adopt, Resume or Fork Session…", "Adopt:", SESSION);
    await editor.terminalShows("adds them up in cents");
    await world.session({ id, state: "ready" });

    await choose("Turn Checking of Writes Off or On…", "Stop checking", SESSION);
    await world.session({ id, holdsPaused: true });
    await choose("Turn Checking of Writes Off or On…", "writes again", SESSION);
    await world.session({ id, holdsPaused: undefined });
  });

  it("goes to a session from the palette, and shows its changes and its rules @full", async () => {
    await editor.command("View: Toggle Panel Visibility");
    await editor.terminal.waitFor({ state: "hidden" });
    await world.json(["send", id, "Add a discount"]);
    await world.session({ id, state: "needs-input" });

    await choose("Go to Session or Task…", SESSION);
    await editor.terminalShows("Do you want to create");
    await editor.page.keyboard.press("Enter");
    await world.screenShows(id, "It rounds to whole cents");

    await choose("Show Changes…", SESSION);
    await diffShows(/Math\.round/);
    await choose("Show Rules That an Agent Was Given…", SESSION);
    await editor.editorShows(/Checkout.notes.*Before.writing.src\/discount\.ts.*Money/s);
  });

  it("interrupts a turn from the palette @full", async () => {
    world.model.on("Think it over", heldReply().step);
    await world.json(["send", id, "Think it over"]);
    await until("the turn to begin", () => world.model.requestsFor("Think it over")[0]);

    await choose("Interrupt, Stop or Cancel…", "Interrupt a session", SESSION);

    await world.session({ id, state: "ready" });
  });

  it("stops a session from the palette", async () => {
    await choose("Interrupt, Stop or Cancel…", "Stop a session", SESSION);

    await world.session({ id, state: "idle" });
  });

  it("forks a session from the palette @full", async () => {
    const known = (await world.sessions()).map((session) => session.id);

    await choose("Adopt, Resume or Fork Session…", "Fork:", SESSION);

    await editor.terminalShows("It rounds to whole cents");
    const fork = await until("the copy", async () =>
      (await world.sessions()).find((session) => !known.includes(session.id) && session.state === "ready"),
    );
    await world.session({ id, state: "idle" });
    await world.json(["stop", fork.id]);
  });

  it("cancels, retries and resumes a task from the palette @full", async () => {
    const reply = heldReply({ text: "Twelve tins." });
    world.model.on("Count the stock", reply.step);
    world.model.on("Count again", { text: "Still twelve." });
    const first = await tasks().spawn("Count the stock");
    await choose("Interrupt, Stop or Cancel…", "Cancel a task", "Count the stock");
    await tasks().reaches(first.id, "be cancelled", ({ state }) => state === "cancelled");

    reply.release();
    await choose("Resume or Retry Task…", "Retry it", "Count the stock");
    const second = await taskNamed("Count the stock", ({ state }) => state === "completed");

    await choose("Resume or Retry Task…", "Resume it with", "Count the stock");
    await editor.type("do next", "Count again");
    const third = await taskNamed("Count again", ({ state }) => state === "completed");
    assert.equal(third.resumedFrom, second.id);

    await choose("Go to Session or Task…", "Count again");
    await editor.editorShows(/Still\stwelve/);
  });

  it("shows a task's changes and rules from the palette, and reviews and applies its worktree @full", async () => {
    const write = async () => {
      const [{ path }] = await world.json(["worktree", "list"]);
      return { calls: [claudeRig.tools.write(join(path, "src/tip.ts"), "export const TIP = 50;\n")] };
    };
    // The first write is stopped for the rule.
    world.model.on("Add a tip", write, write, { text: "Added." });
    await tasks().run("Add a tip", "--worktree");

    await choose("Show Changes…", "Add a tip");
    await diffShows(/TIP\s=\s50/);
    await choose("Show Rules That an Agent Was Given…", "Add a tip");
    await editor.editorShows(/Add.a.tip.*Before.writing.*tip\.ts.*Money/s);
    await choose("Review, Apply or Discard Worktree…", "Show its changes", "Add a tip");
    await diffShows(/TIP\s=\s50/);
    assert.equal(world.read("src/tip.ts"), undefined);

    await choose("Review, Apply or Discard Worktree…", "Apply or commit its changes", "Add a tip");
    await editor.dialog("Apply 1 file").getByRole("button", { name: "Apply", exact: true }).click();
    await until("the file to arrive", () => world.read("src/tip.ts")?.includes("TIP = 50"));
  });

  it("discards a worktree from the palette @full", async () => {
    const [{ path, label }] = await world.json(["worktree", "list"]);
    await world.json(["stop", (await world.session({ cwd: path })).id]);

    await choose("Review, Apply or Discard Worktree…", "Discard it", label);

    await editor.toast(`Discarded the worktree of "${label}"`).waitFor();
    assert.equal(existsSync(path), false);
  });
}
