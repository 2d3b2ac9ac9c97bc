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

describe("the lowest Claude Code, whose gate must allow a call before Claude would ask @full", () => {
  let world: World;
  worldPerTest([claudeRig], (created) => {
    world = created;
    world.env.HANDBELL_CLAUDE_BIN = join(PROJECT, "test/agent-clis/oldest/node_modules/.bin/claude");
  });

  it("keeps the user's own deny rules in force", async () => {
    world.write(join(world.home, ".claude/settings.json"), '{"permissions": {"deny": ["Edit(secret.txt)"]}}');
    const calls = ["secret.txt", "plain.txt"].map((name) => claudeRig.tools.write(join(world.project, name), "x"));
    world.model.on("Write both", { calls }, { text: "Tried." });

    await tasksIn(world).run("Write both");

    assert.deepEqual([world.read("secret.txt"), world.read("plain.txt")], [undefined, "x"]);
  });

  it("refuses a task that can write where its hooks may be skipped", async () => {
    const { code, stderr } = await world.cli(["task", "run", "Write it"], { env: { CLAUDE_CODE_SIMPLE: "1" } });

    assert.match(stderr, /2\.1\.240 may be set up to skip hooks, so it must be updated to 2\.1\.259/);
    assert.deepEqual([code, world.model.requests], [3, []]);
  });
});
