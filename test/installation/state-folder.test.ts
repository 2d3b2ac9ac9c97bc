import assert from "node:assert/strict";
import { cpSync, existsSync, rmSync } from "node:fs";
import { join } from "node:path";
import { RIGS } from "../support/rigs";
import { type World, worldPerTest } from "../support/world";

describe("an installation", () => {
  let world: World;
  worldPerTest(RIGS, (created) => {
    world = created;
  });

  it("runs from the state folder with no Node on the PATH, once its own folder is gone", async () => {
    const installed = join(world.root, "extension");
    cpSync(world.tools.dist, installed, { recursive: true });
    for (const command of ["status", "stop"])
      await world.run(world.tools.node, [join(installed, "cli.js"), "hub", command]);
    rmSync(installed, { recursive: true });
    world.write("AGENTS.yaml", "context:\n  - content: Mind the rule.\n");
    const write = { calls: [RIGS[0].tools.write(join(world.project, "x"), "x")] };
    world.model.on("Write", write, write, ({ results }) => ({ text: results[0] }));
    const env = { PATH: world.tools.agentBin };

    const { stdout, stderr } = await world.run(join(world.stateFolder, "bin/handbell"), ["task", "run", "Write"], {
      env,
    });

    assert.deepEqual([/Mind the rule/.test(stdout), world.read("x")], [true, "x"], stderr);
  });

  it("disconnects every agent when it is uninstalled", async () => {
    const codexConfig = world.read("../.codex/config.toml");
    const changed = (await world.json(["connect"])).flatMap((change) => change.changed);

    await world.run(world.tools.node, [join(world.tools.dist, "uninstall.js")]);

    assert.deepEqual(
      [changed.filter(existsSync), world.read("../.codex/config.toml")],
      [[join(world.home, ".codex/config.toml")], codexConfig],
    );
  });
});
