import assert from "node:assert/strict";
import { symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { AGENTS } from "../../src/agents";
import { claude } from "../../src/agents/claude";
import { findProgram, shimTarget, withProgramsNode } from "../../src/agents/program";
import oldest from "../agent-clis/oldest/package.json";
import { scratchFolderPerTest } from "../support/scratch";

describe("finding an agent's program", () => {
  const scratch = scratchFolderPerTest();
  const executable = (name: string) => scratch.write(name, "", 0o755);
  const find = (env = {}, path = "") =>
    findProgram(
      claude,
      { path, args: [], configFolders: [] },
      { HOME: scratch.path, PATH: join(scratch.path, "bin"), ...env },
    );

  const bundled = (editor: string, version: string) =>
    executable(`${editor}/extensions/anthropic.claude-code-${version}/resources/native-binary/claude`);
  const telling = (name: string, words: string) => scratch.write(name, `#!/bin/sh\necho '${words}'\n`, 0o755);

  it("prefers the variable, then the setting, then the newest copy", async () => {
    await assert.rejects(
      find(),
      /Claude Code was not found\. Install it .* handbell\.agents\.claude\.path .*HANDBELL_CLAUDE_BIN/,
    );
    assert.equal(bundled(".cursor", "2.1.8-linux-x64"), (await find()).path);
    const onPath = telling("bin/claude", "2.1.9 (Claude Code)");
    bundled(".vscode", "2.1.9-linux-x64");
    assert.partialDeepStrictEqual(await find(), { path: onPath, version: "2.1.9" });
    assert.equal(bundled(".vscode-server", "2.1.10"), (await find()).path);
    const later = telling("later/claude", "2.2.0 (Claude Code)");
    assert.equal((await find({ PATH: `${dirname(onPath)}:${dirname(later)}` })).path, later);
    assert.equal(executable("my tools/claude"), (await find({}, "~/my tools/claude")).path);
    const chosen = executable("chosen");
    assert.equal((await find({ HANDBELL_CLAUDE_BIN: chosen }, "~/my tools/claude")).path, chosen);
  });

  it("keeps to a wrapper on the PATH that tells no version", async () => {
    bundled(".vscode", "2.1.358");
    assert.equal(telling("bin/claude", "Sandboxed"), (await find()).path);
  });

  it("passes over a copy that does not run", async () => {
    scratch.write("bin/claude", "#!/bin/sh\nexit 1\n", 0o755);
    assert.equal(bundled(".vscode", "2.1.300"), (await find()).path);
  });

  it("tells apart the shims of one version manager, and finds the version among a wrapper's lines", async () => {
    const script = "#!/bin/sh\necho Hello\ncase $0 in *old) echo 2.1.138;; *) echo 2.1.358;; esac\necho Goodbye\n";
    const manager = scratch.write("manager", script, 0o755);
    const versions = [];
    for (const shim of ["old", "new"].map((name) => join(scratch.path, name))) {
      symlinkSync(manager, shim);
      versions.push((await find({}, shim)).version);
    }
    assert.deepEqual(versions, ["2.1.138", "2.1.358"]);
  });

  it("takes an npm package's version without running it", async () => {
    scratch.write("package/package.json", '{"name": "@anthropic-ai/claude-code", "version": "2.1.300"}');
    assert.equal((await find({}, telling("package/bin/claude", "9.9.9"))).version, "2.1.300");
  });

  it("does not pass over a choice that is wrong", async () => {
    executable("bin/claude");
    await assert.rejects(
      find({ HANDBELL_CLAUDE_BIN: "/nowhere/claude" }),
      /no program at "\/nowhere\/claude", which HANDBELL_CLAUDE_BIN names/,
    );
  });

  it("puts the Node that lies beside it on a PATH that lacks it", async () => {
    const folder = dirname(executable("nvm/bin/node"));
    assert.equal(
      withProgramsNode({ PATH: "/usr/bin" }, await find({}, executable("nvm/bin/claude"))).PATH,
      `${folder}:/usr/bin`,
    );
  });

  it("has as each agent's lowest version the one that the tests of old agents run", () => {
    for (const { npmPackage, lowestVersion } of AGENTS.map(({ program }) => program))
      assert.equal(lowestVersion, oldest.dependencies[npmPackage]);
  });

  it("sees through an npm shim on Windows", () => {
    assert.equal(shimTarget('endLocal & "%_prog%"  "%dp0%\\node_modules\\pi\\cli.js" %*'), "node_modules\\pi\\cli.js");
  });
});
