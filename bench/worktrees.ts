import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { join } from "node:path";
import { hookCommand } from "../src/platform/installation/launchers";
import { StateFolder } from "../src/platform/state-folder";
import type { Task } from "../src/protocol/task";
import type { ListedWorktree } from "../src/protocol/worktrees/overview";
import { mockRig } from "../test/support/rigs/mock";
import { World } from "../test/support/world";
import { makeLargeRepository } from "./checkpoints";
import { median, ms, quantile, report, runSync } from "./measure";

const WORKTREES = 20;
const COMPARED = 7;
const HOOK_DEADLINE_MS = 1700;

export async function worktrees(): Promise<void> {
  const world = await World.create(mockRig);
  world.write(".gitignore", ".env\n");
  world.write(".worktreeinclude", ".env\n");
  await makeLargeRepository(world);
  world.write(".env", "KEY=1\n");
  world.write("AGENTS.yaml", "context: []\n");
  await world.json(["hub", "status"]);
  // The first copy for checkpoints would run beside whatever is timed next.
  await world.ask("changeConfig", { changes: { "checkpoints.enabled": false } });

  const [ours, gits] = [[], []];
  const settle = () => runSync(world, "sync", []);
  for (let made = 0; made < WORKTREES; made++) {
    const plain = ["worktree", "add", "--quiet", "--detach", join(world.root, `plain-${made}`)];
    if (made < COMPARED) gits.push(await median(1, () => runSync(world, "git", plain), settle));
    let task: Task;
    const queue = async () => {
      task = await world.ask("runTask", { prompt: "Think", cwd: world.project, worktree: true, background: true });
    };
    ours.push(await median(1, queue, settle));
    await world.ask("task", { id: task.id, wait: true });
    world.write(join(task.cwd, "work.txt"), `${made}\n`);
  }
  const [our, git] = [ours.slice(0, COMPARED), gits].map((times) => quantile(times, 0.5));
  const measured = `${ms(our)} against ${ms(git)}: ${(our / git).toFixed(2)} times`;
  report(
    "A worktree is ready, with its task queued",
    "at most 1.5 times `git worktree add`",
    measured,
    our <= 1.5 * git,
  );

  const { program, args } = hookCommand(new StateFolder(world.stateFolder), "claude");
  const input = JSON.stringify({
    session_id: randomUUID(),
    cwd: world.project,
    hook_event_name: "PostToolUse",
    tool_name: "Read",
  });
  const hook = () => world.run(program, args, { input });
  const atRest = await median(21, hook);
  const meanwhile = [];
  let listed: ListedWorktree[];
  const listing = median(1, async () => {
    listed = await world.json(["worktree", "list"]);
  });
  while (!listed) meanwhile.push(await median(1, hook));
  assert.deepEqual(
    listed.map(({ files }) => files),
    Array(WORKTREES).fill(["work.txt"]),
  );
  report("Listing 20 of them, with their figures", "none", `${((await listing) / 1000).toFixed(1)} s`, true);
  const slowest = Math.max(...meanwhile);
  const times = `${ms(quantile(meanwhile, 0.5))} against ${ms(atRest)} at rest; the slowest of ${meanwhile.length}, ${ms(slowest)}`;
  report("A hook meanwhile", "not held up", times, slowest < HOOK_DEADLINE_MS / 4);
  await world.dispose();
}
