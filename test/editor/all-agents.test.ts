import assert from "node:assert/strict";
import { appendFileSync } from "node:fs";
import { join } from "node:path";
import { RIGS } from "../support/rigs";
import { furnishSample } from "../support/sample";
import { recordEachStep } from "../support/steps";
import { throughout, until } from "../support/until";
import { Workbench } from "../support/workbench";
import { type World, worldForSteps } from "../support/world";

describe("the installed VSIX, with all agents @full", () => {
  let world: World;
  let editor: Workbench;

  worldForSteps(RIGS, async (created) => {
    world = created;
    await furnishSample(world);
    editor = await Workbench.start(world, {
      trusted: false,
      settings: { "security.workspace.trust.startupPrompt": "always" },
    });
    await editor.open();
  });
  recordEachStep("all agents", () => editor);

  it("starts nothing until the workspace is trusted", async () => {
    const trust = editor.dialog("Do you trust").getByRole("button", { name: /^Yes, I trust/ });
    await trust.waitFor();
    assert.deepEqual(await world.processes(/handbell-hub/), []);

    await trust.click();

    await editor.declineToConnect();
  });

  it("lists a session of each, with its facts in the tooltip", async () => {
    await editor.openHandbell();
    await editor.widenSidebar(470);
    for (const { agent } of RIGS) await editor.row(`· ${agent}`).waitFor();

    await editor.row("Explain the checkout").hover();

    await editor.page
      .locator(".monaco-hover", { hasText: /Folder: .*project.*Branch: main.*Model: claude-/s })
      .waitFor();
  });

  it("asks once before adopting on an agent that needs the connection, and takes a paste and a resize", async () => {
    await editor.rowAction("Draft the release", "Adopt Session");
    await editor.dialog("Connect Gemini CLI").getByRole("button", { name: "Connect" }).click();
    await editor.terminalShows("Type your message");
    await editor.row("Draft the release").filter({ hasText: "ready" }).waitFor();
    const { id } = await world.session({ agent: "gemini", state: "ready" });
    const height = async () =>
      (await world.run("stty", ["-F", `/proc/${(await world.session({ id })).owner.pid}/fd/0`, "size"])).stdout;
    const before = await height();

    await editor.page.evaluate(`navigator.clipboard.writeText("first line\\nsecond line")`);
    await editor.command("Terminal: Paste into Active Terminal");
    await editor.command("View: Toggle Maximized Panel");

    await editor.terminalShows(/first line.*second line/s);
    await until(
      "the agent's terminal to grow",
      async () => Number.parseInt(await height(), 10) > Number.parseInt(before, 10),
    );
    assert.equal((await world.session({ id })).state, "ready");
    assert.ok(
      (await editor.terminal.locator('span[style*="color"], span[class*="xterm-fg-"]').count()) > 0,
      "nothing has a colour",
    );
    await editor.command("View: Toggle Maximized Panel");
  });

  it("shows them side by side, the one that needs the user first", async () => {
    const idOf = async (agent: string) => (await world.session({ agent })).id;
    await world.json(["task", "run", "--agent", "codex", "--subagent", "explorer", "Where is the total computed?"]);
    await world.json(["adopt", await idOf("claude"), "--detach", "--prompt", "Add a discount"]);
    await world.json(["adopt", await idOf("pi"), "--detach", "--prompt", "Run the tests"]);
    await world.json(["task", "run", "--agent", "claude", "--background", "Run the tests"]);

    await editor.status.filter({ hasText: "1 working · 1 needs you" }).click();

    await editor.terminalShows("Do you want to create");
    const rows = await editor.page.locator(".sidebar .pane").first().locator(".monaco-list-row").allInnerTexts();
    const [first, second, third, ...rest] = rows.map((row) => /needs you|working|ready|$/.exec(row)[0]);
    // Working and ready sessions keep their places, whichever began first.
    assert.deepEqual([first, [second, third].sort(), rest], ["needs you", ["ready", "working"], ["", "", ""]]);
    await editor.clearToasts();
    await editor.openFile("AGENTS.yaml");
    await editor.page.mouse.move(900, 300);
  });

  for (const agent of ["copilot", "opencode"]) {
    it(`adopts a session of ${agent}, and takes a prompt that is typed there, and one that is sent`, async () => {
      const { title } = await world.session({ agent });
      world.models[agent].on("Name yourself", { text: `Here is ${agent}.` });
      await editor.rowAction(title, "Adopt Session");
      await editor.row(title).filter({ hasText: "ready" }).waitFor();

      await editor.terminal.click({ force: true });
      await editor.page.keyboard.type("Name yourself");
      await editor.terminalShows("Name yourself");
      await editor.page.keyboard.press("Enter");

      await editor.terminalShows(`Here is ${agent}.`);
      const { id, detail } = await world.session({ agent, state: "ready" });
      assert.equal(detail, undefined);
      world.models[agent].on("Say it again", { text: "Said again." });
      assert.equal((await world.json(["send", id, "Say it again\nin two lines", "--wait"])).response, "Said again.");
      await world.json(["stop", id]);
    });
  }

  it("pages a long list, and shows other projects by the toggle", async () => {
    for (let index = 0; index < 60; index++) {
      const record = {
        type: "user",
        cwd: "/elsewhere",
        timestamp: new Date(index * 1000).toISOString(),
        message: { content: `Old job ${index}.` },
      };
      world.write(join(world.home, `.claude/projects/-elsewhere/old-${index}.jsonl`), `${JSON.stringify(record)}\n`);
    }
    await world.session({ id: "old-0" });
    assert.equal(await editor.row("Old job").count(), 0);

    await editor.command("Handbell: Filter Sessions and Tasks…", "Sessions of all");
    await editor.row("Old job 59.").waitFor();
    await editor.command("Handbell: Focus on Sessions View");
    await editor.page.keyboard.press("End");
    await editor.row("Show more").filter({ hasText: "16 older" }).click();

    await editor.page.locator('.sidebar .monaco-list-row[aria-setsize="66"]').first().waitFor();
    await editor.page.keyboard.press("End");
    await editor.row("Old job 0.").waitFor();
  });

  it("keeps redrawing, and taking clicks, while a transcript grows without a pause", async () => {
    const path = join(world.home, ".claude/projects/-elsewhere/old-59.jsonl");
    const append = (record: object) => appendFileSync(path, `${JSON.stringify(record)}\n`);
    await editor.page.keyboard.press("Home");
    const growing = setInterval(
      () => append({ type: "user", timestamp: new Date().toISOString(), message: { content: "More." } }),
      20,
    );
    world.onDispose(() => clearInterval(growing));

    for (const customTitle of ["First name", "Second name", "Third name"]) {
      append({ type: "custom-title", customTitle });
      await editor.row(customTitle).waitFor();
    }
    // A redraw between the button going down and coming up would lose the click.
    const redraws = await editor.row("Third name").evaluateHandle((row) => {
      const seen = [];
      new MutationObserver((changes) => seen.push(...changes)).observe(row, { childList: true, subtree: true });
      return seen;
    });
    await throughout(1500, async () => {
      await editor.row("Third name").dispatchEvent("click");
      assert.equal(await editor.toast("command not found").count(), 0);
    });
    clearInterval(growing);

    assert.equal(await redraws.evaluate(({ length }) => length), 0);
    await editor.page.locator(".tab.active", { hasText: "Third name" }).waitFor();
  });

  it("opens the row that the keyboard is on", async () => {
    await editor.page.locator(".sidebar .monaco-list").first().focus();
    await editor.page.keyboard.press("ArrowDown");
    const title = await editor.page.locator(".sidebar .monaco-list-row.focused .label-name").innerText();

    await editor.page.keyboard.press("Enter");

    assert.notEqual(title, "Third name");
    await editor.page.locator(".tab.active", { hasText: title }).waitFor();
  });
});
