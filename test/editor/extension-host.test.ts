import assert from "node:assert/strict";
import { join } from "node:path";
import { runTests } from "@vscode/test-electron";
import { build } from "esbuild";
import { claudeRig } from "../support/rigs/claude";
import { furnishSample } from "../support/sample";
import { PROJECT } from "../support/tools";
import { Workbench } from "../support/workbench";
import { type World, worldPerTest } from "../support/world";

const RUNNER = join(PROJECT, "test-results/extension-host/runner.js");

async function runInCodeServer(world: World) {
  const editor = await Workbench.start(world, { install: false });
  const { promise: exited, resolve } = Promise.withResolvers();
  await editor.page.exposeFunction("codeAutomationLog", () => {});
  await editor.page.exposeFunction("codeAutomationExit", resolve);
  const remote = (path: string) => `vscode-remote://${new URL(editor.url).host}${path}`;
  await editor.open({
    payload: JSON.stringify([
      ["extensionDevelopmentPath", remote(PROJECT)],
      ["extensionTestsPath", remote(RUNNER)],
    ]),
  });
  await exited;
}

function runInDesktop(world: World) {
  return runTests({
    // `npm test` has downloaded it, and put its path here.
    vscodeExecutablePath: process.env.HANDBELL_TEST_DESKTOP,
    extensionDevelopmentPath: PROJECT,
    extensionTestsPath: RUNNER,
    // VSCODE_CLI keeps this PATH, and not a login shell's.
    extensionTestsEnv: { ...world.env, VSCODE_CLI: "1" },
    launchArgs: [
      world.project,
      `--user-data-dir=${join(world.root, "editor")}`,
      `--extensions-dir=${join(world.root, "extensions")}`,
      // A scratch home has no keychain, and macOS would ask for one.
      "--use-inmemory-secretstorage",
    ],
  });
}

describe("the real extension host", () => {
  let world: World;
  worldPerTest([claudeRig], (created) => {
    world = created;
  });

  it("passes the suite in test/extension-host", async () => {
    world.expectInLogs(/Could not reach the hub: The connection .* was lost|\[warning\] The connection .* was lost/);
    await furnishSample(world);
    const entryPoints = [join(PROJECT, "test/extension-host/runner.ts")];
    await build({ entryPoints, outfile: RUNNER, bundle: true, platform: "node", external: ["vscode", "mocha"] });

    await (process.env.HANDBELL_TEST_DESKTOP ? runInDesktop : runInCodeServer)(world);

    const results = JSON.parse(world.read(join(world.home, "results.json")) ?? "[]");
    for (const { title, error } of results) console.log(`      ${error ? "✗" : "✔"} ${title}`);
    assert.ok(results.length > 0, "no test ran");
    assert.deepEqual(
      results.filter(({ error }) => error),
      [],
    );
  });
});
