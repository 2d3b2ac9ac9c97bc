import assert from "node:assert/strict";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { CheckBoard } from "../../src/context/checks/check-board";
import { runCheckCommand } from "../../src/context/checks/check-command";
import { findingsIn, usefulPartOf } from "../../src/context/checks/check-output";
import { OldErrors } from "../../src/context/checks/old-errors";
import { parseAgentsYaml } from "../../src/context/rules/agents-yaml";
import { CONTINUATION_NOTICE } from "../../src/protocol/turns/check";
import { makeRepository } from "../support/repository";
import { mockRig } from "../support/rigs/mock";
import { scratchFolderPerTest } from "../support/scratch";
import { killHub, tasksIn } from "../support/tasks";
import { until } from "../support/until";
import { type World, worldForSteps } from "../support/world";

describe("checks as people write them, and their output", () => {
  const scratch = scratchFolderPerTest();
  const problemsOf = (yaml: string) =>
    parseAgentsYaml("/AGENTS.yaml", yaml)
      .problems.map(({ message }) => message)
      .join();

  it("names what is wrong with an entry", () => {
    for (const [yaml, cause] of [
      ["checks:\n- name: a", /either "run" or "problems"/],
      ["checks:\n- run: x", /"name" is missing/],
      ["checks:\n- { name: a, run: x, when: always }", /must be end or write/],
      ["checks:\n- { name: a, run: x, seconds: 0 }", /from 1 to 1800/],
      ["checks:\n- { name: a, run: x }\n- { name: a, run: y }", /Another check is named "a"/],
      ["checks:\n- name: a\n  run: sh -c 'lint {files}'", /inside a quoted text/],
      ['checks:\n- name: a\n  run: sh -c "lint {files}"', /inside a quoted text/],
      ["check:\n- { name: a, run: x }", /"checks/],
      ["checks:\n- { name: a, run: x, matches: y }", /matches/],
    ])
      assert.match(problemsOf(yaml), cause, yaml);
    assert.equal(
      problemsOf("checks:\r\n- name: a\r\n  run: true\r\n- { name: b, problems: Errors, match: src/** }"),
      "",
    );
  });

  it("finds the places that compilers and linters name, and no time of day", () => {
    const path = scratch.write("src/a b.ts", "");
    const output = [
      "src/a b.ts:3: one",
      "src/a b.ts(4,7): two",
      `${path}:5:1 - three`,
      "12:30:01 started",
      "gone.ts:1: x",
    ];
    assert.deepEqual(findingsIn(output.join("\n"), scratch.path), [
      { path, line: 3, message: "one" },
      { path, line: 4, message: "two" },
      { path, line: 5, message: "three" },
    ]);
  });

  it("tells a turn's errors from old ones and another agent's, as common tools print them", () => {
    const stylish = (file, line, total) => `/p/${file}\n  ${line}:1  error  No var  no-var\n\n✖ ${total} problems`;
    const newsOf = (earlier, output, changedByOthers = []) => {
      const errors = new OldErrors();
      for (const run of earlier) errors.newsIn("check", { cwd: "/p", ...run }, {});
      return errors.newsIn("check", { cwd: "/p", output }, { turnStartedAt: Date.now() + 1, changedByOthers });
    };
    const FAILED = "error Command failed.";
    const old = { output: `a.ts:1: bad\n${FAILED}` };

    assert.equal(newsOf([{ output: stylish("a.ts", 1, 2) }], stylish("a.ts", 9, 1)), undefined);
    assert.match(newsOf([{ output: stylish("a.ts", 1, 1) }], stylish("b.ts", 1, 1)), /^\/p\/b.ts\n {2}1:1/);
    assert.match(
      newsOf([{ output: `[warn] a.ts\n${FAILED}` }], `[warn] a.ts\n[warn] b.ts\n${FAILED}`),
      /^\[warn\] b.ts\n\[Err/,
    );
    assert.equal(
      newsOf([{ output: "FAIL a.ts\n1 failed, 1 passed" }], "FAIL a.ts\nPASS b.ts\n1 failed, 2 passed"),
      undefined,
    );
    assert.equal(newsOf([old, { output: "", onlyOf: ["/p/b.ts"] }], old.output), undefined);
    assert.match(newsOf([old, { output: "", onlyOf: ["/p/a.ts"] }], old.output), /^a.ts:1: bad/);
    assert.equal(newsOf([], old.output, ["/p/a.ts"]), undefined);
    assert.match(newsOf([], `b.ts(2,1): worse\n${old.output}`, ["/p/a.ts"]), /^b.ts.*worse\nerror/);
  });

  it("fails at the first of several commands, and blames the turn for a script that it has broken", async () => {
    const outcomeOf = async (run: string, files: string[]) => {
      const command = { run, files, cwd: scratch.path, env: { PATH: "/usr/bin:/bin" }, seconds: 60 };
      return (await runCheckCommand(command, new AbortController().signal)).outcome;
    };
    const script = scratch.write("t.sh", "ecoh hi\n");
    assert.deepEqual(
      [await outcomeOf("false\necho fine", []), await outcomeOf("sh t.sh", [script]), await outcomeOf("sh t.sh", [])],
      ["failed", "failed", "could not start"],
    );
  });

  it("keeps a failure's places through a turn that changes nothing, until an undo or a person's run that passes", () => {
    const board = new CheckBoard();
    const result = (outcome: string, ...paths: string[]) => ({
      ...{ name: "types", outcome, passed: outcome === "passed", output: "" },
      findings: paths.map((path) => ({ path })),
    });
    const fail = (task: string, ...paths: string[]) =>
      board.post(task, { task, root: "/p", results: [result("failed", ...paths)] });
    const places = () => board.all.flatMap(({ results }) => results[0].findings.map(({ path }) => path));

    fail("one", "/p/a", "/p/b");
    board.clear("one");
    assert.deepEqual([board.stateOf("one"), places()], [undefined, ["/p/a", "/p/b"]]);
    board.noteUndone("one", ["/p/a"]);
    assert.deepEqual(places(), ["/p/b"]);
    fail("two", "/p/b");
    board.post("person", { root: "/p", results: [result("passed")] });
    assert.deepEqual([board.stateOf("two"), places()], ["passed", []]);
  });

  it("keeps the trouble and the summary of a long output", () => {
    const fine = Array.from({ length: 5000 }, (_, index) => `ok ${index}`);
    const useful = usefulPartOf(
      [...fine, "AssertionError: 1 is not 2", "  at cart.ts", ...fine, "1 of 10001"].join("\n"),
      2000,
    );
    assert.match(useful, /^AssertionError: 1 is not 2\n {2}at cart.ts\n.*1 of 10001$/s);
    assert.ok(useful.length < 2100);
  });
});

describe("checks of a task's work", () => {
  let world: World;
  let tasks: ReturnType<typeof tasksIn>;
  const SLEEPER = /^sleep 60[12]/;
  const define = (...entries: string[]) =>
    world.write("AGENTS.yaml", `checks:\n${entries.map((entry) => `- ${JSON.stringify(entry)}\n`).join("")}`);
  const approve = async (...entries) => {
    define(...entries);
    await world.ask("approveChecks", { cwd: world.project });
  };
  const running = (command: string) => ({ calls: [mockRig.tools.shell(`sh -c ${JSON.stringify(command)}`)] });
  let jobs = 0;
  /** A task that runs `command`, and `mend` whenever it is sent back. */
  const script = (command: string, mend = "true") => {
    const prompt = `Job ${++jobs}.`;
    world.model.on(prompt, running(command), { text: "All tests pass." });
    world.model.on(CONTINUATION_NOTICE, running(mend), { text: "Now they do." });
    world.model.requests.length = 0;
    return prompt;
  };
  const sentBack = () =>
    world.model
      .requestsFor(CONTINUATION_NOTICE)
      .filter(({ results }) => results.length === 0)
      .map(({ prompts }) => prompts.at(-1));
  const outcomesOf = ({ checks = [] }) => checks.map(({ name, outcome }) => `${name} ${outcome}`);
  const TYPES = { name: "types", run: "! grep -rn BROKEN src", match: ["src/**"] };

  worldForSteps([mockRig], async (created) => {
    world = created;
    tasks = tasksIn(world, ["--subagent", "worker"]);
    world.write("src/a.ts", "fine\n");
    await makeRepository(world);
  });

  it("runs nothing of a cloned project until a person has approved it", async () => {
    define({ name: "hello", run: "touch ../ran" });
    const task = await tasks.run(script("echo 1 > notes"));
    assert.deepEqual([task.state, outcomesOf(task)], ["completed", ["hello not approved"]]);
    assert.equal((await world.cli(["checks", "run"])).code, 3);
    assert.equal(world.read("../ran"), undefined);

    const { stdout, stderr } = await world.cli(["checks", "approve"]);
    assert.match(stdout, /approved\] hello.*runs touch ..\/ran/);
    assert.match(stderr, /runs the project's code as the agent left it/);
    assert.deepEqual(await world.json(["checks", "run"]), [
      { name: "hello", passed: true, output: "", outcome: "passed" },
    ]);
    assert.equal(world.read("../ran"), "");
  });

  it("runs only those that match what the turn changed, and none if it changed nothing", async () => {
    define(TYPES, { name: "all", run: "true" }, { name: "never", run: "true", match: "src/" });
    const { stdout, stderr } = await world.cli(["checks", "approve"]);
    assert.match(stdout, /types: after a turn's changes to src\/\*\*, runs/);
    assert.match(stderr, /"src\/" never matches/);
    assert.deepEqual(outcomesOf(await tasks.run(script("echo 2 > notes"))), ["all passed"]);
    assert.deepEqual(outcomesOf(await tasks.run(script("true"))), []);
  });

  it("fails a task after three rounds and keeps its answer, though it has deleted the check", async () => {
    await approve(TYPES);
    const task = await tasks.run(script("echo ' BROKEN' > src/b.ts; rm AGENTS.yaml"));

    assert.deepEqual([task.code, task.state, task.failure, task.response], [1, "failed", "check", "Now they do."]);
    assert.deepEqual(task.checks, [{ name: "types", passed: false, outcome: "failed", output: "src/b.ts:1: BROKEN" }]);
    assert.equal(sentBack().length, 3);
    assert.match(sentBack()[0], /The check "types".*src\/b.ts:1: BROKEN/s);
    assert.equal((await world.json(["checks"]))[0].standing, "removed");
    const [{ findings }] = (await world.ask("checkReports", {})).at(-1).results;
    assert.deepEqual(findings, [{ path: join(world.project, "src/b.ts"), line: 1, message: "BROKEN" }]);
  });

  it("does not send an agent after errors that were there before its turn", async () => {
    const task = await tasks.run(script("echo ' BROKEN too' > src/c.ts", "rm src/c.ts; echo more >> src/a.ts"));
    assert.deepEqual([sentBack().length, outcomesOf(task)], [1, ["types failed before"]]);
    assert.doesNotMatch(sentBack()[0], /b\.ts/);
    world.write("src/b.ts", "fine\n");
  });

  it("gives a command the changed files as arguments, in its own folder", async () => {
    world.write("src/AGENTS.yaml", `checks:\n- { name: list, run: "printf '<%s>' {files}" }\n`);
    await approve();
    world.write("../make.sh", "cd src; echo > '$(touch ran) x'; echo > ./-rf; rm b.ts");
    const task = await tasks.run(script("sh ../make.sh"));
    assert.deepEqual(task.checks[0].output.match(/<.*?>/g).sort(), ["<./$(touch ran) x>", "<./-rf>"]);
    assert.ok(!readdirSync(join(world.project, "src")).includes("ran"));
    world.write("src/AGENTS.yaml", "");
  });

  it("tells the user, and not the agent, of a command that cannot start", async () => {
    await approve({ name: "gone", run: "no-such-program" }, { name: "editor", problems: "error" });
    const task = await tasks.run(script("echo 3 > notes"));
    assert.deepEqual([outcomesOf(task), sentBack()], [["gone could not start", "editor not checked"], []]);
    assert.match(task.stderr, /no-such-program.*No window has this project open/s);
  });

  it("adds a person's own check to one task, also in a worktree, where the project's approval holds", async () => {
    await approve(TYPES);
    const task = await tasks.run(script("echo x > src/d.ts", "touch done"), "--worktree", "--check", "test -e done");
    assert.deepEqual(
      [task.state, task.response, outcomesOf(task)],
      ["completed", "Now they do.", ["types passed", "test -e done passed"]],
    );
    assert.deepEqual(
      (await world.json(["turns", task.id])).map(({ files }) => files),
      [["done", "src/d.ts"]],
    );
  });

  it("refuses an agent that would approve, run or add a check, allow a tool or undo", async () => {
    const [{ id }] = await world.json(["task", "list"]);
    const cli = `node ${join(world.tools.dist, "cli.js")}`;
    const commands = [
      "checks approve",
      "checks run",
      "task run x --check true",
      "task run x --allow bash",
      `undo ${id}`,
    ];
    world.write("../try.sh", commands.map((command) => `${cli} ${command}; echo $? >> ../codes`).join("\n"));
    await tasks.run(script("sh ../try.sh"));
    assert.equal(world.read("../codes"), "3\n".repeat(commands.length));
  });

  it("never runs the same check twice at once in one checkout", async () => {
    await approve({ name: "alone", run: "mkdir ../lock && sleep 0.3 && rmdir ../lock" });
    const runs = await Promise.all([1, 2, 3].map(() => world.ask("runChecks", { cwd: world.project })));
    assert.deepEqual(
      runs.flat().map(({ outcome }) => outcome),
      ["passed", "passed", "passed"],
    );
  });

  it("ends a check with all that it started: at its time limit, on a cancel, and with the hub", async () => {
    const run = "setsid sleep 601 & sleep 602";
    const sleepersAre = (count: number) =>
      until(`${count} sleepers`, async () => (await world.processes(SLEEPER)).length === count);
    await approve({ name: "slow", run, seconds: 1 });
    const { code, stdout } = await world.cli(["checks", "run"]);
    assert.deepEqual([code, await world.processes(SLEEPER)], [1, []]);
    assert.match(stdout, /slow: failed.*time limit of 1/s);

    await approve({ name: "slow", run });
    const { id } = await tasks.spawn(script("echo 4 > notes"));
    await sleepersAre(2);
    assert.equal((await tasks.status(id)).activity, "checking");
    await world.ask("cancelTask", { id });
    assert.equal((await tasks.ended(id)).state, "cancelled");
    await sleepersAre(0);

    await approve({ name: "slow", run: "test -e ../again || { touch ../again; sleep 602; }" });
    const survivor = await tasks.spawn(script("echo 5 > notes"));
    await sleepersAre(1);
    await killHub(world);
    await sleepersAre(0);
    assert.deepEqual(outcomesOf(await tasks.ended(survivor.id)), ["slow passed"]);
  });

  it("lists, shows, undoes and redoes a task's turn from the command line, and tells its session", async () => {
    await approve();
    const prompt = script("echo 6 > notes");
    const { id } = await tasks.run(prompt);
    const [{ turn, prompt: listed, startedAt, files }] = await world.json(["turns", id]);
    assert.deepEqual([turn, listed, files, Date.parse(startedAt) > 0], [1, prompt, ["notes"], true]);
    assert.match(
      (await world.cli(["changes", id, "--turn", "1"])).stdout,
      /^diff --git a\/notes b\/notes.*\n-5\n\+6\n$/s,
    );
    assert.equal((await world.cli(["changes", id, "--turn", "2"])).code, 2);

    assert.match((await world.cli(["undo", id])).stdout, /^Undid turn 1.*Change notes/s);
    assert.equal(world.read("notes"), "5\n");
    assert.equal((await world.cli(["undo", id])).code, 3);
    await world.json(["redo", id]);
    assert.equal(world.read("notes"), "6\n");
    await world.json(["undo", id]);
    await tasks.resume(id, "What now?");
    assert.match(world.model.requests.at(-1).prompts.at(-1), /^What now\?.*The user has undone your changes.*notes/s);
  });

  it("checks a task that has no checkpoint, since any file may have changed", async () => {
    await approve(TYPES);
    await world.ask("changeConfig", { changes: { "checkpoints.enabled": false, "checks.rounds": 0 } });
    const task = await tasks.run(script("echo BROKEN anew > src/e.ts"));
    assert.deepEqual([task.failure, sentBack()], ["check", []]);
    assert.match((await world.cli(["undo", task.id])).stderr, /no checkpoint. Checkpoints are turned off/);
  });
});
