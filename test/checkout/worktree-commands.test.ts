import assert from "node:assert/strict";
import { join } from "node:path";
import { makeRepository } from "../support/repository";
import { mockRig } from "../support/rigs/mock";
import { heldReply } from "../support/scripted-model";
import { tasksIn } from "../support/tasks";
import { type World, worldPerTest } from "../support/world";

let world: World;
const withRepository = (created: World) => {
  world = created;
  return makeRepository(world);
};

describe("worktrees on the command line", () => {
  worldPerTest([mockRig], withRepository);
  const refuses = async (args: string[], code: number, message: RegExp, env = {}) => {
    const result = await world.cli(args, { env });
    assert.match(result.stderr, message);
    assert.equal(result.code, code);
  };

  it("come from a definition, are safe while their task runs, and are new for a retry", async () => {
    const tasks = tasksIn(world);
    tasks.define("apart", "description: Works apart\nworktree: true");
    const answer = heldReply();
    world.model.on("Think", answer.step);
    const task = await tasks.spawn("Think", "--subagent", "apart");
    for (const deed of ["apply", "discard"])
      await refuses(["worktree", deed, task.worktree], 3, /The task \S+ (is )?still/);
    answer.release();
    await tasks.ended(task.id);

    world.write(join(task.cwd, "README.md"), "Theirs\n");
    world.write("README.md", "Mine\n");
    await refuses(["worktree", "apply", task.id], 3, /conflict[\s\S]*README.md[\s\S]*--conflicts/);
    await refuses(["worktree", "discard", task.id], 3, /README.md[\s\S]*--force/);
    await world.json(["worktree", "discard", task.id, "--force"]);
    assert.equal(world.read("README.md"), "Mine\n");
    const [removed] = await world.json(["worktree", "list", "--removed"]);
    assert.equal(Date.parse(removed.restorableUntil) - Date.parse(removed.removedAt), 14 * 86_400_000);
    assert.equal((await world.json(["worktree", "restore", task.id])).id, removed.id);
    assert.equal(world.read(join(task.cwd, "README.md")), "Theirs\n");
    assert.equal((await tasks.status(task.id)).worktree, removed.id);

    const again = await world.json(["task", "retry", task.id]);
    assert.equal(world.read(join(again.cwd, "README.md")), "A project\n");
    await refuses(["worktree", "apply", "nonsense"], 2, /"nonsense" is no worktree/);
    await refuses(["task", "run", "--worktree", "--cwd", world.home, "Think"], 2, /not in a git repository/);
  });

  it("hold a session, which cannot apply its own, and is still its project's afterwards", async () => {
    const { id, cwd, owner, worktree } = await world.json([
      "start",
      "claude",
      "--worktree",
      "--detach",
      "--prompt",
      "Hello",
    ]);
    await world.screenShows(id, "Nothing is scripted");
    await world.session({ id, state: "ready", worktree });
    world.write(join(cwd, "new.txt"), "new");
    for (const deed of ["apply", "discard", "restore"])
      await refuses(["worktree", deed, id], 3, /Only a person/, { HANDBELL_LAUNCH: owner.keeper });

    assert.match((await world.json(["worktree", "apply", id])).kept, /is open in it/);
    await world.json(["stop", id]);
    await world.json(["worktree", "discard", id]);

    assert.equal(world.read("new.txt"), "new");
    const [replaced] = await world.json(["replaced", "list"]);
    assert.deepEqual((await world.json(["replaced", "restore", replaced.id])).files, ["new.txt"]);
    assert.equal(world.read("new.txt"), undefined);
    const { sessions } = await (await world.hub()).request("sessions", { folders: [world.project] });
    assert.deepEqual(
      sessions.map((session) => [session.id, session.worktree]),
      [[id, undefined]],
    );
  });
});
