import assert from "node:assert/strict";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { mockRig } from "../support/rigs/mock";
import { type World, worldPerTest } from "../support/world";

describe("a user with neither Copilot CLI nor OpenCode", () => {
  let world: World;
  worldPerTest([mockRig], (created) => {
    world = created;
  });
  const OF_THEM = /copilot|opencode/i;

  it("sees no trace of them, until there are sessions of one", async () => {
    const said = await Promise.all([["connect"], ["doctor"], ["sessions"]].map((command) => world.cli(command)));
    const paths = readdirSync(world.home, { recursive: true }).filter((path) => !String(path).includes("runtime"));

    assert.doesNotMatch(JSON.stringify([said, paths, await world.ask("agents", {})]), OF_THEM);

    world.write(join(world.home, ".copilot/session-state/one/workspace.yaml"), "cwd: /\n");
    assert.deepEqual(
      (await world.ask("agents", {})).map(({ id }) => id).filter((id) => OF_THEM.test(id)),
      ["copilot"],
    );
  });
});
