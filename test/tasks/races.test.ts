import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { commitAll } from "../support/repository";
import { mockRig } from "../support/rigs/mock";
import { heldReply } from "../support/scripted-model";
import { killHub, tasksIn } from "../support/tasks";
import { until } from "../support/until";
import { type World, worldForSteps } from "../support/world";

const running = (command: string) => ({ calls: [mockRig.tools.shell(`sh -c '${command}'`)] });

describe("a race", () => {
  let world: World;
  let entrants;
  worldForSteps([mockRig], async (created) => {
    world = created;
    world.write(".gitignore", ".env\ninstalled\n");
    world.write(".worktreeinclude", ".env\n");
    world.write(".env", "KEY=1\n");
    const setup =
      'echo Installing; while [ -e "$HOME/hold" ]; do sleep 0.05; done; ! cat "$HOME/fail" 2>/dev/null; [ ! -e "$HOME/fail" ]; touch installed';
    world.write("AGENTS.yaml", JSON.stringify({ worktree: { setup } }));
    await commitAll(world);
    world.write(join(world.home, ".gitconfig"), "[user]\nname = The User\nemail = user@example.com\n");
    await world.json(["checks", "approve"]);
    await world.ask("changeConfig", { changes: { "checks.rounds": 0 } });
  });
  const race = (...args: string[]) => world.cli(["--json", "task", "race", "--agent", "claude", ...args]);
  const worktrees = () => world.json(["worktree", "list"]);

  it("is refused before anything is made, with the cause", async () => {
    for (const [args, cause, wanted = 2] of [
      [[], /from 2 to 8 entrants/],
      [["--agent", "nobody"], /nobody/],
      [["--agent", "pi"], /pi was not found/, 1],
      [["--agent", "claude", "--model", "a"], /--model goes with one --agent/],
      [["--agent", "claude", "--base", "nowhere"], /"nowhere" names no branch/],
    ] as const) {
      const { code, stderr } = await race(...args, "Think");
      assert.match(stderr, cause);
      assert.equal(code, wanted);
    }
    assert.deepEqual([await worktrees(), await world.json(["task", "list"])], [[], []]);
  });

  it("gives each a worktree that can run the project, outlasts the hub, and succeeds if one does", async () => {
    const held = heldReply({ text: "Done." });
    world.model.on(
      "Add tea",
      ({ model }) => running(model === "good" ? "echo tea > menu.txt" : "seq 3 > other.txt"),
      held.step,
    );

    const racing = race(
      "--model",
      "good",
      "--model",
      "bad",
      "--check",
      "test -e .env -a -e installed -a -e menu.txt",
      "Add tea",
    );
    await until(
      "both to have worked",
      () => world.model.requests.filter(({ results }) => results.length > 0).length === 2,
    );
    await killHub(world);
    held.release();
    const { code, stdout, stderr } = await racing;

    entrants = JSON.parse(stdout);
    assert.equal(code, 0, stderr);
    assert.deepEqual(
      entrants.map(({ entrant, state, failure }) => [entrant, state, failure]),
      [
        ["claude:good", "completed", undefined],
        ["claude:bad", "failed", "check"],
      ],
    );
    assert.deepEqual(
      (await worktrees()).map(({ agent, state, base, files, added, removed, checks, conflicts }) => [
        agent,
        state,
        base,
        files,
        added,
        removed,
        checks,
        conflicts,
      ]),
      [
        ["claude", "failed", "main", ["other.txt"], 3, 0, "failed", []],
        ["claude", "completed", "main", ["menu.txt"], 1, 0, "passed", []],
      ],
    );
    const [good, bad] = entrants;
    assert.match(
      (await world.cli(["task", "status", good.race])).stdout,
      /claude:good +completed +passed +1 +\+1 -0 +\d+s/,
    );
    assert.match((await world.cli(["worktree", "diff", good.id, "--against", bad.id])).stdout, /^\+tea$.*^-3$/ms);
  });

  it("keeps one and discards the rest, which can be restored, but does neither at a conflict", async () => {
    const [good, bad] = entrants;
    world.write("menu.txt", "coffee\n");
    assert.equal((await world.cli(["task", "keep", good.id])).code, 3);
    assert.deepEqual(
      (await worktrees()).map(({ conflicts }) => conflicts),
      [[], ["menu.txt"]],
    );

    world.model.on("Your work conflicts", running("echo tea and coffee > menu.txt"), { text: "Resolved." });
    const { task } = await world.json(["worktree", "hand-back", good.id]);
    assert.equal((await tasksIn(world).ended(task)).entrant, "claude:good");
    const { discarded, kept } = await world.json(["task", "keep", task]);

    assert.deepEqual(
      [world.read("menu.txt"), discarded, kept, await worktrees()],
      ["tea and coffee\n", [bad.worktree], undefined, []],
    );
    assert.deepEqual(
      (await world.json(["task", "compare", good.race])).entrants.map(({ fate }) => fate),
      ["kept", "discarded"],
    );
    await world.json(["worktree", "restore", bad.id]);
    assert.equal(world.read(join(bad.cwd, "other.txt")), "1\n2\n3\n");
  });

  it("lets the one that was kept go on in a new worktree that has its work, or in the checkout", async () => {
    const tasks = tasksIn(world);
    const [good] = entrants;
    world.model.on("Add cake", running("echo cake >> menu.txt"), { text: "Added." });

    const apart = await tasks.resume(good.id, "Add cake");
    assert.deepEqual(
      [apart.state, apart.race, world.read(join(apart.cwd, "menu.txt"))],
      ["completed", undefined, "tea and coffee\ncake\n"],
    );
    assert.ok(world.model.requestsFor("Add cake")[0].prompts.at(-1).includes(`You now work in ${apart.cwd}`));

    await world.json(["worktree", "apply", apart.id, "--branch", "cake"]);
    const here = await tasks.resume(apart.id, "Add cake", "--in-checkout");
    assert.deepEqual([here.cwd, world.read("menu.txt")], [world.project, "tea and coffee\ncake\n"]);
    assert.match(here.stderr, /goes on without that work/);
  });

  it("keeps no entrant that has changed nothing, and only one of two that are kept at once", async () => {
    const work = ({ model }) => (model === "idle" ? { text: "No." } : running(`touch ${model}`));
    world.model.on("Make a file", work, { text: "Done." });
    const [idle, ...busy] = JSON.parse(
      (await race(...["idle", "a", "b"].map((name) => `--model=${name}`), "Make a file")).stdout,
    );
    assert.match((await world.cli(["task", "keep", idle.id])).stderr, /has changed nothing/);

    const keepings = await Promise.all(busy.map(({ id }) => world.cli(["task", "keep", id, "--commit"])));

    assert.deepEqual(keepings.map(({ code }) => code).sort(), [0, 2]);
    assert.equal((await world.run("git", ["log", "--format=%s"])).stdout, "Make a file\nFirst\n");
  });

  it("shows how far each set-up has got, also after the hub was killed, and ends them all when it is cancelled", async () => {
    world.write(join(world.home, "hold"), "");
    const [first, second] = JSON.parse((await race("--agent", "claude", "--background", "Think")).stdout);
    for (const { id } of [first, second])
      await tasksIn(world).reaches(id, "be set up", ({ activity }) => activity === "Setting up: Installing");
    await killHub(world);
    await until(
      "a new hub to set up again",
      async () => (await worktrees()).filter(({ state }) => state === "setting up").length === 2,
    );

    const ended = await world.json(["task", "cancel", first.race]);

    assert.deepEqual(
      ended.map(({ entrant, state }) => `${entrant} ${state}`),
      ["claude cancelled", "claude #2 cancelled"],
    );
    assert.deepEqual([await world.processes(/HOME\/hold/), world.model.requestsFor("Think")], [[], []]);
  });

  it("fails with what a failing set-up printed, and starts no agent, for a session either", async () => {
    await world.run("mv", ["hold", "fail"], { cwd: world.home });
    world.write(join(world.home, "fail"), "No such package");

    const { code, stdout } = await race("--agent", "claude", "Think");

    const [{ failure, error, cwd }] = JSON.parse(stdout);
    assert.deepEqual(
      [code, failure, existsSync(cwd), (await worktrees())[0].state],
      [1, "setup", true, "set-up failed"],
    );
    assert.match(error, /set-up failed, so no agent was started.\n\$ echo .*\nInstalling\nNo such package/);
    const session = await world.cli(["start", "claude", "--worktree", "--detach"]);
    assert.match(session.stderr, /Setting up: .*set-up failed.*\nInstalling\nNo such package/s);
    assert.deepEqual([session.code, world.model.requestsFor("Think")], [1, []]);
  });
});
