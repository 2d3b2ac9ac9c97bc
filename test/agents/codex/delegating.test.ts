import assert from "node:assert/strict";
import { rmSync } from "node:fs";
import { join } from "node:path";
import { codexRig } from "../../support/rigs/codex";
import { heldReply } from "../../support/scripted-model";
import { type World, worldPerTest } from "../../support/world";

let world: World;
const receive = (created: World) => {
  world = created;
};

describe("codex: delegating", () => {
  worldPerTest([codexRig], receive);
  const askForReview = () => {
    world.model.on(
      "Ask now",
      { calls: [codexRig.delegation.call("task", { prompt: "Review it" })] },
      { text: "Asked." },
    );
    world.model.on("Review it", { text: "VERDICT" });
    world.model.on("VERDICT", { text: "It is in." });
  };

  it("asks first, runs one server when connected and launched, and starts no daemon @full", async () => {
    await world.json(["connect", "codex"]);
    askForReview();
    const terminal = world.cliInTerminal(["start", "codex"]);
    await terminal.shows(codexRig.readyText);
    await terminal.submit("Ask now");
    await terminal.shows(/Allow the handbell MCP server/);
    assert.equal((await world.processes(/cli\.js mcp$/)).length, 1);
    assert.deepEqual(await world.json(["task", "list"]), []);

    await terminal.tap(codexRig.keys.allow);

    await terminal.shows("It is in.");
    assert.deepEqual(await world.processes(/--managed-daemon/), []);
    assert.equal((await world.run("test", ["-e", join(world.home, ".codex", "packages")])).code, 1);
  });

  it("still runs Handbell's hooks once connecting again has added the server to the plugin @full", async () => {
    await world.json(["connect", "codex"]);
    rmSync(join(world.home, ".codex/plugins/cache/handbell/handbell/local/.mcp.json"));
    await world.runOutside("Before");

    await world.json(["connect", "codex"]);

    assert.match((await world.runOutside("After")).stderr, /hook: Stop Completed/);
  });

  it("wakes the right one of the shared daemon's sessions, whose task has the key that Codex keeps from servers @full", async () => {
    codexRig.delegation.permit(world.home);
    await world.json(["connect", "codex"]);
    askForReview();
    world.model.on("Keep busy", heldReply().step);
    const open = async (prompt: string) => {
      const terminal = world.terminal("codex", []);
      await terminal.shows(codexRig.readyText);
      await terminal.submit(prompt);
      return terminal;
    };
    await open("Keep busy");
    await world.session({ state: "working" });

    await (await open("Ask now")).shows("It is in.");

    const [task] = await world.json(["task", "list"]);
    const { title, owner } = await world.session({ id: task.origin.id });
    assert.deepEqual([task.state, title, owner.kind], ["completed", "Ask now", "background"]);
  });
});
