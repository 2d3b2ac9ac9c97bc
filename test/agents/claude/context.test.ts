import assert from "node:assert/strict";
import { join } from "node:path";
import { claudeRig as rig } from "../../support/rigs/claude";
import { until } from "../../support/until";
import { type World, worldPerTest } from "../../support/world";

describe("claude: context", () => {
  let world: World;
  worldPerTest([rig], (created) => {
    world = created;
  });

  it("starts afresh for a subagent, after /compact and after /clear, and gives what CLAUDE.md displaces @full", async () => {
    world.write("AGENTS.yaml", "context: [{ content: RULE-OF-PRICES }]");
    world.write("AGENTS.md", "RULE-FOR-EVERYTHING");
    world.write("CLAUDE.md", "Something else.");
    const settings = join(world.home, ".claude/settings.json");
    world.write(settings, JSON.stringify({ model: rig.model, permissions: { defaultMode: "acceptEdits" } }));
    const { owner } = await world.json(["start", "claude", "--detach"]);
    const send = (text: string) => world.json(["send", owner.keeper, text]);
    /** How often the general rule stood in the first request, and whether the first write was held. */
    const outcomeOf = async (prompt: string, start = () => send(prompt)) => {
      const calls = [rig.tools.write(join(world.project, prompt), "cents")];
      world.model.on(prompt, { calls }, { calls }, { text: "Done." });
      await start();
      const requests = await until(prompt, () =>
        [world.model.requestsFor(prompt)].find((all) => all.at(-1)?.results.length === 2),
      );
      await world.session({ state: "ready" });
      return [
        requests[0].raw.split("RULE-FOR-EVERYTHING").length - 1,
        requests.at(-1).results[0].includes("RULE-OF-PRICES"),
      ];
    };

    assert.deepEqual(await outcomeOf("first-file"), [1, true]);
    world.model.on("Delegate", { calls: [rig.tools.subagent("child-file")] }, { text: "Delegated." });
    assert.deepEqual(await outcomeOf("child-file", () => send("Delegate")), [1, true]);
    assert.deepEqual(await outcomeOf("second-file"), [1, false]);
    await send("/compact");
    await world.screenShows(owner.keeper, "Compacted");
    assert.deepEqual(await outcomeOf("third-file"), [1, true]);
    await send("/clear");
    assert.deepEqual(await outcomeOf("fourth-file"), [1, true]);
  });
});
