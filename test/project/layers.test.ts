import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { cpSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { scratchFolderPerTest } from "../support/scratch";
import { PROJECT } from "../support/tools";

const MAX_FILES_IN_A_FOLDER = 25;

describe("the layout of the source", () => {
  const scratch = scratchFolderPerTest();
  const writeRules = async () => (await import("../../scripts/layers.mjs")).writeLayerRules(scratch.path);
  beforeEach(() => cpSync(join(PROJECT, "src"), join(scratch.path, "src"), { recursive: true }));

  it("keeps vscode in the editor, imports pointing down, and the editor's features apart", async () => {
    const forbidden = {
      hub: "vscode",
      sessions: "../tasks/tasks",
      "sessions/new-feature": "../../context/holds",
      platform: "../protocol/peer",
      tasks: "../agents/claude/hooks",
      "agents/pi": "../codex/hooks",
      editor: "../sessions/tracker",
      "editor/tasks": "../sessions/terminals",
      "editor/sessions": "../../keeper/terminal-run",
    };
    for (const [folder, module] of Object.entries(forbidden))
      scratch.write(`src/${folder}/bad.ts`, `export { x } from "${module}";\n`);
    scratch.write("src/tasks/good.ts", 'export { x } from "../sessions/tracker";\n');
    scratch.write("biome.json", JSON.stringify({ extends: [".tools/layers.json"] }));
    await writeRules();

    const { stdout } = spawnSync(join(PROJECT, "node_modules/.bin/biome"), ["lint", "--reporter=github"], {
      cwd: scratch.path,
      encoding: "utf8",
    });

    const flagged = [...stdout.matchAll(/noRestrictedImports.*?src\/([\w/-]+)\.ts/g)].map(([, file]) => file);
    assert.deepEqual(
      flagged.sort(),
      Object.keys(forbidden)
        .map((folder) => `${folder}/bad`)
        .sort(),
    );
  });

  it("lets no new folder be free of the rules", async () => {
    scratch.write("src/novelty/index.ts", "");
    await assert.rejects(writeRules(), /Give src.novelty a place among the layers/);
  });

  it("has no folder that is a pile", () => {
    const files = readdirSync(join(PROJECT, "src"), { recursive: true, withFileTypes: true }).filter((entry) =>
      entry.isFile(),
    );
    const piles = [...Map.groupBy(files, ({ parentPath }) => parentPath)].filter(
      ([, its]) => its.length > MAX_FILES_IN_A_FOLDER,
    );
    assert.deepEqual(
      piles.map(([folder]) => folder),
      [],
    );
  });
});
