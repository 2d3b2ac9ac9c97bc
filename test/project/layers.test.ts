import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { scratchFolderPerTest } from "../support/scratch";
import { PROJECT } from "../support/tools";

describe("the linter", () => {
  const scratch = scratchFolderPerTest();

  it("keeps vscode in the editor layer, and imports pointing down", () => {
    const config = JSON.parse(readFileSync(join(PROJECT, "biome.json"), "utf8"));
    scratch.write("biome.json", JSON.stringify({ overrides: config.overrides }));
    const forbidden = {
      hub: "vscode",
      sessions: "../tasks/tasks",
      platform: "../protocol/peer",
      tasks: "../agents/claude/hooks",
      editor: "../sessions/tracker",
    };
    for (const [layer, module] of Object.entries(forbidden))
      scratch.write(`src/${layer}/bad.ts`, `export { x } from "${module}";\n`);
    scratch.write("src/tasks/good.ts", 'export { x } from "../sessions/tracker";\n');

    const { stdout } = spawnSync(join(PROJECT, "node_modules/.bin/biome"), ["lint", "--reporter=github"], {
      cwd: scratch.path,
      encoding: "utf8",
    });

    const flagged = [...stdout.matchAll(/noRestrictedImports.*?src\/(\w+\/\w+)/g)].map(([, file]) => file);
    assert.deepEqual(
      flagged.sort(),
      Object.keys(forbidden)
        .map((layer) => `${layer}/bad`)
        .sort(),
    );
  });
});
