import assert from "node:assert/strict";
import { randomBytes, randomUUID } from "node:crypto";
import { join } from "node:path";
import { hookCommand } from "../src/platform/installation/launchers";
import { StateFolder } from "../src/platform/state-folder";
import { commitAll } from "../test/support/repository";
import { until } from "../test/support/until";
import { World } from "../test/support/world";
import { median, ms, quantile, report, runSync } from "./measure";

const FILES = 50_000;
const TURNS = 21;
const CHANGED_BYTES = 20_000;

const nameOf = (index: number) => `module-${index % 50}/part-${index % 2500}/file-${index}.ts`;

export async function makeLargeRepository(world: World): Promise<void> {
  for (let index = 0; index < FILES; index++) world.write(nameOf(index), `export const value = ${index};\n`.repeat(40));
  await commitAll(world);
  runSync(world, "sync", []);
}

/** Through the hooks that Claude Code waits for, so that all of the delay is counted. */
export async function checkpoints(): Promise<void> {
  const world = await World.create();
  await makeLargeRepository(world);
  await world.json(["hub", "status"]);
  const { program, args } = hookCommand(new StateFolder(world.stateFolder), "claude");
  const session = { session_id: randomUUID(), cwd: world.project, prompt: "A prompt" };
  const hook = (name: string) => runSync(world, program, args, JSON.stringify({ ...session, hook_event_name: name }));
  const store = join(world.stateFolder, "checkpoints");
  const storedBytes = () => Number.parseInt(runSync(world, "du", ["-sb", store]), 10);
  const recorded = () => runSync(world, "sh", ["-c", 'cat "$0"/turns/*/*.json', world.stateFolder]);

  const firstMs = await median(1, async () => {
    hook("SessionStart");
    await until("the first copy", () =>
      runSync(world, "find", [world.stateFolder, "-maxdepth", "3", "-name", "index-*", "!", "-name", "*.lock"]),
    );
  });
  runSync(world, "sync", []);
  const before = storedBytes();
  const [prompts, ends, statuses] = [[], [], []];
  for (let turn = 0; turn < TURNS; turn++) {
    statuses.push(await median(1, () => runSync(world, "git", ["status"])));
    prompts.push(await median(1, () => hook("UserPromptSubmit")));
    world.write(nameOf(turn), randomBytes(CHANGED_BYTES));
    ends.push(await median(1, () => hook("Stop")));
  }
  assert.equal(recorded().match(/"after"/g)?.length, TURNS);

  const status = quantile(statuses, 0.5);
  for (const [work, times] of [
    ["A prompt's delay", prompts],
    ["The delay of a turn's end", ends],
  ]) {
    const delay = quantile(times, 0.5);
    const measured = `${ms(delay)} against ${ms(status)}: ${(delay / status).toFixed(1)} times`;
    report(`${work}, on 50,000 files`, "at most twice `git status`", measured, delay <= 2 * status);
  }
  const [grown, changed] = [storedBytes() - before, TURNS * CHANGED_BYTES];
  const growth = `${(grown / 1000).toFixed(0)} KB for ${changed / 1000} KB`;
  report("The growth of the checkpoints", "only what changed", growth, grown < changed * 1.2);
  report("The first copy of those files, in the background", "none", `${(firstMs / 1000).toFixed(1)} s`, true);
  await world.dispose();
}
