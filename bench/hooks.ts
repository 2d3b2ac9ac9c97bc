import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { join } from "node:path";
import { hookCommand } from "../src/platform/installation/launchers";
import { StateFolder } from "../src/platform/state-folder";
import { World } from "../test/support/world";
import { medians, ms, report, runSync } from "./measure";

const RULES = 1000;

export function writeRules(world: World): void {
  const rules = Array.from(
    { length: RULES },
    (_, index) => `  - content: Rule ${index}.\n    match: ["module-${index}/**/*.ts"]\n`,
  );
  world.write("AGENTS.yaml", `context:\n${rules.join("")}`);
}

/** The hook that Claude Code waits for before a write, each time in a new conversation. */
export function hookBeforeWrite(
  world: World,
  { program, args }: { program: string; args: string[] } = hookCommand(new StateFolder(world.stateFolder), "claude"),
): () => string {
  const call = {
    hook_event_name: "PreToolUse",
    cwd: world.project,
    tool_name: "Write",
    tool_input: { file_path: join(world.project, "module-7/a.ts"), content: "" },
  };
  return () => runSync(world, program, args, JSON.stringify({ ...call, session_id: randomUUID() }));
}

export async function hooks(): Promise<void> {
  const world = await World.create();
  writeRules(world);
  const { pid } = await world.json(["hub", "status"]);
  const compare = async (work: string, limit: number, hook: () => string, expected: RegExp) => {
    const [time, node] = await medians(61, [
      () => assert.match(hook(), expected),
      () => runSync(world, world.tools.node, ["-e", "0"]),
    ]);
    const measured = `${ms(time)} against ${ms(node)}: ${(time / node).toFixed(2)}`;
    report(work, `${limit} × \`node -e 0\``, measured, time / node <= limit);
  };

  const hook = hookBeforeWrite(world);
  const client = { program: world.tools.node, args: [join(world.tools.dist, "hook.js"), "claude"] };
  await compare("A hook that holds a write, 1,000 rules", 0.5, hook, /Rule 7\./);
  await compare("The same through Node, as on Windows", 1.3, hookBeforeWrite(world, client), /Rule 7\./);
  process.kill(pid, "SIGKILL");
  await world.run("tail", [`--pid=${pid}`, "-f", "/dev/null"]);
  await compare("A hook with no hub, and a stale socket", 0.25, hook, /^$/);
  await world.dispose();
}
