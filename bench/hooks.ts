import assert from "node:assert/strict";
import { join } from "node:path";
import { hookCommand } from "../src/platform/launchers";
import { StateFolder } from "../src/platform/state-folder";
import { World } from "../test/support/world";
import { median, ms, report, runSync } from "./measure";

const RULES = 1000;

export function writeRules(world: World): void {
  const rules = Array.from(
    { length: RULES },
    (_, index) => `  - content: Rule ${index}.\n    match: ["module-${index}/**/*.ts"]\n`,
  );
  world.write("AGENTS.yaml", `context:\n${rules.join("")}`);
}

/** The hook that Claude Code waits for before a write, each time in a new conversation. */
export function hookBeforeWrite(world: World): () => string {
  const { program, args } = hookCommand(new StateFolder(world.stateFolder), "claude");
  const call = {
    hook_event_name: "PreToolUse",
    cwd: world.project,
    tool_name: "Write",
    tool_input: { file_path: join(world.project, "module-7/a.ts"), content: "" },
  };
  let conversations = 0;
  return () => runSync(world, program, args, JSON.stringify({ ...call, session_id: `session-${conversations++}` }));
}

export async function hooks(): Promise<void> {
  const world = await World.create();
  writeRules(world);
  const { pid } = await world.json(["hub", "status"]);
  const hook = hookBeforeWrite(world);
  const node = await median(61, () => runSync(world, world.tools.node, ["-e", "0"]));
  const compare = (work: string, limit: number, time: number) =>
    report(
      work,
      `${limit} × \`node -e 0\``,
      `${ms(time)} against ${ms(node)}: ${(time / node).toFixed(2)}`,
      time / node <= limit,
    );

  compare("A hook that holds a write, 1,000 rules", 1.3, await median(61, () => assert.match(hook(), /Rule 7\./)));
  process.kill(pid, "SIGKILL");
  await world.run("tail", [`--pid=${pid}`, "-f", "/dev/null"]);
  compare("A hook with no hub, and a stale socket", 0.25, await median(61, () => assert.equal(hook(), "")));
  await world.dispose();
}
