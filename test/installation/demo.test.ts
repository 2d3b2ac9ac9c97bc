import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { RIGS } from "../support/rigs";
import { furnishSample, raceOnSample } from "../support/sample";
import { PROJECT } from "../support/tools";
import { until } from "../support/until";
import { type World, worldPerTest } from "../support/world";

describe("the demo's project", () => {
  let world: World;
  worldPerTest(RIGS, (created) => {
    world = created;
  });

  it("has a race of four agents, each with its figures, and a check that sends an agent back @full", async function () {
    this.timeout(300_000);
    await furnishSample(world);

    const [{ race }] = await raceOnSample(world);

    const { entrants } = await world.json(["task", "compare", race]);
    assert.deepEqual(
      entrants.map(({ task, worktree, tokens }) => [task.state, worktree.files.length, tokens > 0]),
      [
        ["completed", 2, true],
        ["failed", 1, true],
        ["completed", 1, true],
        ["completed", 2, true],
      ],
    );
    await until("Gemini CLI's cost to be estimated", async () =>
      (await world.json(["task", "compare", race])).entrants.some(
        ({ task, isCostEstimated }) => task.agent === "gemini" && isCostEstimated,
      ),
    );
    await world.json(["checks", "approve"]);
    assert.match((await world.json(["task", "run", "--agent", "pi", "Raise the shipping"])).response, /now 599 cents/);
  });

  it("knows the prompt with which the guide to delegation begins @full", async () => {
    await furnishSample(world, { withSessions: false });
    const [, prompt] = /```text\n(.*)/.exec(readFileSync(join(PROJECT, "docs/guides/delegation.md"), "utf8"));
    const terminal = world.cliInTerminal(["start", "pi", "--prompt", prompt]);

    await terminal.shows("Codex has found no fault");
  });
});
