import assert from "node:assert/strict";
import { geminiRig } from "../../support/rigs/gemini";
import { tasksIn } from "../../support/tasks";
import { until } from "../../support/until";
import { type World, worldPerTest } from "../../support/world";

const LEAD = "allowedSubagents: [explorer]\ntools: [read, grep, find, ls]";

let world: World;
const receive = (created: World) => {
  world = created;
};

describe("gemini: delegating", () => {
  worldPerTest([geminiRig], receive);

  it("refuses a task that may delegate until it is connected, and then asks a session's user first", async () => {
    tasksIn(world).define("lead", LEAD);
    const { code, stderr } = await world.cli(["task", "run", "--agent", "gemini", "--subagent", "lead", "Lead"]);
    assert.deepEqual([code, /handbell connect gemini/.test(stderr)], [3, true]);

    await world.json(["connect", "gemini"]);
    world.model.on("Ask now", { calls: [geminiRig.delegation.call("task", { prompt: "Review it" })] });
    const terminal = await world.openOutside();
    await until("the server to run", async () => (await world.processes(/cli\.js mcp$/)).length > 0);
    await terminal.submit("Ask now");
    await terminal.shows(/Allow execution of MCP tool/);
    assert.deepEqual(await world.json(["task", "list"]), []);
  });
});
