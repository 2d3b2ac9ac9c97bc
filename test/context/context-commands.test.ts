import assert from "node:assert/strict";
import { join } from "node:path";
import { killHub } from "../support/tasks";
import { until } from "../support/until";
import { type World, worldPerTest } from "../support/world";

describe("handbell context", () => {
  let world: World;
  worldPerTest([], (created) => {
    world = created;
    world.write(".git/HEAD", "");
    world.write("AGENTS.yaml", "context:\n  - content: Outer\n  - { content: Later, when: after }\n");
    world.write(".cursor/rules/a.mdc", "---\nglobs: *.ts\n---\nCursor's\n");
  });

  it("prints a file's rules from a subfolder, obeys the settings, and checks rule files with no hub", async () => {
    const inSrc = { cwd: join(world.write("src/a.ts", ""), "..") };
    const contents = async () =>
      (await world.json(["context", "a.ts", "--when", "before"], inSrc)).map(({ content }) => content);
    assert.deepEqual([await contents(), (await world.cli(["context", "check"])).code], [["Outer", "Cursor's"], 0]);
    world.write(join(world.stateFolder, "config.json"), '{ "context": { "formats": { "cursor": false } } }');
    world.write("src/.claude/rules/b.md", "---\npaths: {a\n---\nBroken\n");

    const { code, stdout } = await world.cli(["context", "check"]);

    assert.deepEqual([await contents(), code, await world.processes()], [["Outer"], 1, []]);
    assert.match(stdout, /^src\/\.claude\/rules\/b\.md:2: error: The pattern "\{a"/);
  });

  it("refuses a write that needs a review when there is no window, or the hub dies meanwhile", async () => {
    const window = await world.hub();
    await window.request("changeConfig", { changes: { "context.mode": "review" } });
    const call = { session_id: "s", cwd: world.project, hook_event_name: "PreToolUse", tool_name: "Write" };
    const input = JSON.stringify({ ...call, tool_input: { file_path: "a.ts", content: "new" } });
    const hook = async () =>
      (await world.run(join(world.stateFolder, "bin/handbell-hook"), ["claude"], { input })).stdout;
    assert.match(await hook(), /"deny".*no VS Code window/);

    await window.request("window", { folders: [], focused: true });
    const waiting = hook();
    await until("a review", async () => (await window.request("writeActivity", { folders: [] })).reviews.length);
    await killHub(world);

    assert.match(await waiting, /"deny".*no answer came.*Stop now/);
    assert.match(await hook(), /"deny".*Handbell is not running/);
  });
});
