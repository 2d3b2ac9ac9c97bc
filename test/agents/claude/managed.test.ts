import assert from "node:assert/strict";
import { chmodSync } from "node:fs";
import { join } from "node:path";
import { findingOnly } from "../../support/doctor";
import { claudeRig as rig } from "../../support/rigs/claude";
import { tasksIn } from "../../support/tasks";
import { until } from "../../support/until";
import { type World, worldPerTest } from "../../support/world";

describe("claude: under the managed setting disableSideloadFlags", () => {
  let world: World;
  worldPerTest([rig], async (created) => {
    world = created;
    // The hub and all that it starts see an /etc with the setting in it, and nobody else does.
    const layer = join(world.root, "etc");
    world.write(join(layer, "claude-code/managed-settings.json"), '{"disableSideloadFlags": true}');
    const script = `#!/bin/sh\nmount -t overlay overlay -o lowerdir=${layer}:/etc /etc && exec "$@"\n`;
    const managed = world.write(join(world.root, "managed"), script);
    chmodSync(managed, 0o755);
    const cli = [world.tools.node, join(world.tools.dist, "cli.js"), "hub", "status"];
    const { code, stderr } = await world.run("unshare", ["--user", "--map-root-user", "--mount", managed, ...cli]);
    assert.equal(code, 0, stderr);
    world.write(".cursor/rules/all.mdc", "---\nalwaysApply: true\n---\nMind the rule.\n");
  });
  const timesRuleIsIn = (phrase: string) =>
    world.model.requestsFor(phrase).at(-1).raw.split("Mind the rule").length - 1;

  it("starts sessions and tasks with their hooks, and delegates once it is connected @full", async () => {
    const tasks = tasksIn(world);
    tasks.define("lead", "allowedSubagents: [explorer]");
    await world.json(["start", "claude", "--detach", "--prompt", "In a session"]);
    await until("the prompt", () => world.model.requestsFor("In a session").length > 0);
    assert.equal((await tasks.run("In a task")).state, "completed");
    assert.deepEqual(["In a session", "In a task"].map(timesRuleIsIn), [1, 1]);
    assert.match(
      (await tasks.run("Lead", "--subagent", "lead")).error,
      /disableSideloadFlags.*handbell connect claude/,
    );
    assert.match((await world.cli(["doctor"], findingOnly(world, "claude"))).stdout, /note .*disableSideloadFlags/);

    await world.json(["connect", "claude"]);

    const call = rig.delegation.call("task", { prompt: "Look", mode: "sync" });
    world.model.on("Lead", { calls: [call] }, ({ results }) => ({ text: results[0] }));
    assert.match((await tasks.run("Lead", "--subagent", "lead")).response, /Nothing is scripted/);
    assert.equal(timesRuleIsIn("Lead"), 1);
  });
});
