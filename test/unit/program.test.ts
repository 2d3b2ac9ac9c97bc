import assert from "node:assert/strict";
import { dirname, join } from "node:path";
import { claude } from "../../src/agents/claude";
import { findProgram, shimTarget, withProgramsNode } from "../../src/agents/program";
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

  it("prefers the variable, then the setting, then the newest bundled copy, then the PATH", () => {
    assert.throws(
      () => find(),
      /Claude Code was not found\. Install it .* handbell\.agents\.claude\.path .*HANDBELL_CLAUDE_BIN/,
    );
    assert.equal(executable("bin/claude"), find().path);
    assert.equal(
      executable(".vscode/extensions/anthropic.claude-code-2.1.9-linux-x64/resources/native-binary/claude"),
      find().path,
    );
    assert.equal(
      executable(".vscode-server/extensions/anthropic.claude-code-2.1.10/resources/native-binary/claude"),
      find().path,
    );
    assert.equal(executable("my tools/claude"), find({}, "~/my tools/claude").path);
    const chosen = executable("chosen");
    assert.equal(find({ HANDBELL_CLAUDE_BIN: chosen }, "~/my tools/claude").path, chosen);
  });

  it("does not pass over a choice that is wrong", () => {
    executable("bin/claude");
    assert.throws(
      () => find({ HANDBELL_CLAUDE_BIN: "/nowhere/claude" }),
      /no program at "\/nowhere\/claude", which HANDBELL_CLAUDE_BIN names/,
    );
  });

  it("puts the Node that lies beside it on a PATH that lacks it", () => {
    const folder = dirname(executable("nvm/bin/node"));
    assert.equal(
      withProgramsNode({ PATH: "/usr/bin" }, find({}, executable("nvm/bin/claude"))).PATH,
      `${folder}:/usr/bin`,
    );
  });

  it("sees through an npm shim on Windows", () => {
    assert.equal(shimTarget('endLocal & "%_prog%"  "%dp0%\\node_modules\\pi\\cli.js" %*'), "node_modules\\pi\\cli.js");
  });
});
