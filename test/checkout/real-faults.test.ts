import assert from "node:assert/strict";
import { existsSync, mkdirSync, readdirSync, rmSync, statfsSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { makeRepository } from "../support/repository";
import { mockRig } from "../support/rigs/mock";
import { killHub, tasksIn } from "../support/tasks";
import { until } from "../support/until";
import { type World, worldPerTest } from "../support/world";
import { withFault } from "./faults";
import { LINES, Project, pictureOf, write } from "./project";

describe("a worktree in a real hub", () => {
  let world: World;
  worldPerTest([mockRig], (created) => {
    world = created;
  });
  const succeeds = async (program: string, ...args: string[]) => {
    const { code, stderr } = await world.run(program, args);
    assert.equal(code, 0, stderr);
  };

  /** An apply that waits in git's filter until `release` is called. */
  async function stalledApply() {
    await makeRepository(world);
    const task = await tasksIn(world).run("Think", "--worktree");
    world.write(join(task.cwd, "README.md"), "A project\nTheirs\n");
    const [hold, reached] = [join(world.home, "hold"), join(world.home, "reached")];
    world.write(hold, "");
    world.write(".git/info/attributes", "README.md filter=slow\n");
    const filter = `touch '${reached}'; while test -e '${hold}'; do sleep 0.05; done; cat`;
    await succeeds("git", "config", "filter.slow.smudge", filter);
    await succeeds("git", "config", "filter.slow.clean", "cat");
    const result = world.cli(["worktree", "apply", task.id]);
    await until("the filter to run", () => existsSync(reached));
    return { task, result, release: () => rmSync(hold) };
  }

  it("lets nothing start in it during a slow apply", async () => {
    const { task, result, release } = await stalledApply();
    symlinkSync(task.cwd, join(world.home, "shortcut"));

    const refusals = await Promise.all([
      world.cli(["task", "resume", task.id, "More"]),
      world.cli(["task", "run", "--cwd", join(world.home, "shortcut"), "More"]),
      world.cli(["start", "claude", "--detach", "--cwd", task.cwd]),
    ]);
    release();

    for (const { code, stderr } of refusals)
      assert.deepEqual([code, /is being applied/.test(stderr)], [3, true], stderr);
    assert.match((await result).stdout, /Applied 1 file.*is removed/);
  });

  it("is applied at the next try, when the hub was killed while git was at work @full", async () => {
    const { task, result, release } = await stalledApply();

    await killHub(world);
    await result;
    assert.equal(world.read("README.md"), "A project\n");
    await world.json(["worktree", "diff", task.id]);
    release();

    await world.json(["worktree", "apply", task.id]);
    assert.equal(world.read("README.md"), "A project\nTheirs\n");
  });

  it("gives the person's files back when it starts, after one was killed between two of them", async () => {
    const project = await new Project(world.home, world.stateFolder).create();
    write(project.twin, { "a.txt": LINES.replace("one", "ONE"), "old.txt": "changed" });
    write(project.checkout, { "a.txt": LINES.replace("seven", "SEVEN") });
    const before = pictureOf(project.checkout);
    await withFault("kill", /^linkSync .*old.txt/, () => project.apply());
    assert.deepEqual([/ONE/.test(project.read("a.txt")), existsSync(join(project.checkout, "old.txt"))], [true, false]);

    await world.json(["hub", "status"]);

    assert.deepEqual(pictureOf(project.checkout), before);
  });

  it("is applied wholly or not at all, however little room the project's disk has @full", async () => {
    const disk = join(world.home, "disk");
    mkdirSync(disk);
    await makeRepository(world);
    const cli = [world.tools.node, join(world.tools.dist, "cli.js"), "hub", "status"];
    const setUp = 'mount -t tmpfs -o size=2m tmpfs "$0" && cp -a . "$0/project" && exec "$@"';
    await succeeds("unshare", "--user", "--map-root-user", "--mount", "sh", "-c", setUp, disk, ...cli);
    const { pid } = await world.json(["hub", "status"]);
    const seen = `/proc/${pid}/root${disk}`;
    const checkout = join(seen, "project");
    const task = await tasksIn(world).run("Think", "--worktree", "--cwd", join(disk, "project"));
    write(task.cwd, { "README.md": `A project\n${"Theirs\n".repeat(4000)}`, "new/file.txt": "new" });
    write(checkout, { "README.md": "Mine\nA project\n" });
    const [mine, theirs] = [pictureOf(checkout), pictureOf(task.cwd)];
    const leaveRoom = (blocks: number) => {
      rmSync(join(seen, "filler"), { force: true });
      const { bavail, bsize } = statfsSync(seen);
      writeFileSync(join(seen, "filler"), Buffer.alloc((bavail - blocks) * bsize));
    };

    const outcomes: string[] = [];
    for (let blocks = 0; existsSync(task.cwd); blocks++) {
      leaveRoom(blocks);
      const { code, stdout, stderr } = await world.cli(["worktree", "apply", task.id]);
      outcomes.push(stdout + stderr);
      if (code === 0) mine["README.md"] = `644 Mine\nA project\n${"Theirs\n".repeat(4000)}`;
      if (code === 0) Object.assign(mine, { new: "755 folder", "new/file.txt": "644 new" });
      assert.deepEqual(pictureOf(checkout), mine, stderr);
    }

    assert.match(outcomes.join(), /your files are as they were/);
    assert.deepEqual(
      readdirSync(join(checkout, ".git")).filter((name) => name.includes("handbell")),
      [],
    );
    leaveRoom(0);
    assert.match((await world.cli(["worktree", "restore", task.id])).stderr, /is still saved/);
    leaveRoom(50);
    await world.json(["worktree", "restore", task.id]);
    assert.deepEqual(pictureOf(task.cwd), theirs);
  });
});
