import assert from "node:assert/strict";
import { mkdirSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { claudeRig } from "../support/rigs/claude";
import { tasksIn } from "../support/tasks";
import { PROJECT } from "../support/tools";
import { type World, worldPerTest } from "../support/world";

const TOO_OLD = join(PROJECT, "test/agent-clis/oldest/node_modules/claude-code-that-drops-hook-arguments/claude");

describe("Claude Code 2.1.138, which drops a hook's arguments @full", () => {
  let world: World;
  worldPerTest([claudeRig], (created) => {
    world = created;
    world.model.otherwise = () => ({ text: "You could run `touch from-answer`" });
  });

  it("is passed over for a current one, and refused where it is the user's choice", async () => {
    const bundled = join(
      world.home,
      ".cursor/extensions/anthropic.claude-code-2.1.138-linux-x64/resources/native-binary/claude",
    );
    mkdirSync(dirname(bundled), { recursive: true });
    symlinkSync(TOO_OLD, bundled);

    assert.equal((await tasksIn(world).run("Advise me")).state, "completed");
    assert.equal((await world.json(["doctor"]))[0].program, join(world.tools.agentBin, "claude"));
    const { code, stderr } = await world.cli(["task", "run", "Advise me"], { env: { HANDBELL_CLAUDE_BIN: bundled } });
    assert.deepEqual([code, /2\.1\.138.*too old/.test(stderr), world.read("from-answer")], [3, true, undefined]);
  });

  it("runs the connected hooks as they are meant, when the user starts it by hand", async () => {
    await world.json(["connect", "claude"]);
    world.write(".cursor/rules/all.mdc", "---\nalwaysApply: true\n---\nMind the rule.\n");
    // It looks for no plugin in the skills folder.
    const plugin = ["--plugin-dir", join(world.home, ".claude/skills/handbell")];

    const { stdout } = await world.run(TOO_OLD, ["-p", ...plugin], { input: "Advise me: `touch from-prompt`" });

    assert.match(stdout, /You could run/);
    assert.match(world.model.requests.at(-1).raw, /Mind the rule/);
    assert.deepEqual([world.read("from-answer"), world.read("from-prompt")], [undefined, undefined]);
  });
});
