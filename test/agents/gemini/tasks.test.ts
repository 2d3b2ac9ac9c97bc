import assert from "node:assert/strict";
import { chmodSync, mkdirSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { geminiSettings, geminiRig as rig } from "../../support/rigs/gemini";
import { heldReply } from "../../support/scripted-model";
import { tasksIn } from "../../support/tasks";
import { until } from "../../support/until";
import { type World, worldPerTest } from "../../support/world";

describe("gemini: tasks in particular", () => {
  let world: World;
  let tasks: ReturnType<typeof tasksIn>;
  worldPerTest([rig], (created) => {
    world = created;
    world.model.mayCallAnyTool = true;
    tasks = tasksIn(world, ["--agent", "gemini"]);
  });
  const { read, write, edit, shell, subagent } = rig.tools;
  const inHome = (path: string) => join(world.home, ".gemini", path);
  const tries = (...calls) => world.model.on("Try it", ...calls.map((call) => ({ calls: [call] })), { text: "Tried." });
  const results = () => world.model.requestsFor("Try it").at(-1)?.results ?? [];

  it("gives worker no shell by way of plan mode or a subagent, and no subagent a way out of the folder", async () => {
    const outside = join(world.home, "out.txt");
    world.write(
      inHome("settings.json"),
      JSON.stringify({ ...geminiSettings, context: { includeDirectories: [world.home] } }),
    );
    const ownSteps = [shell("touch made"), write(outside, "x"), write("inside.txt", "x")];
    world.model.on("Do it for me", { calls: ownSteps }, { text: "Done." });
    const planning = ["enter_plan_mode", "exit_plan_mode"].map((name) => ({ name, input: { plan_filename: "p.md" } }));
    tries(...planning, shell("touch made"), subagent("Do it for me"));

    assert.equal((await tasks.run("Try it")).state, "completed");

    assert.deepEqual([readdirSync(world.project), world.read(outside)], [["inside.txt"], undefined]);
    assert.ok(!world.model.requests[0].tools.includes("enter_plan_mode"));
  });

  it("offers explorer only the tools that read, whatever the user allows", async () => {
    rig.tasks.permitEverything(world.home);
    await tasks.run("Try it", "--subagent", "explorer");
    assert.deepEqual(world.model.requests[0].tools.sort(), ["glob", "grep_search", "list_directory", "read_file"]);
  });

  it("keeps worker out of other folders and set-up files, however the path is spelled", async () => {
    rig.tasks.permitEverything(world.home);
    const cwd = join(world.project, "a (b)+ 'é'");
    const [hook, far] = [
      world.write(join(cwd, ".vscode/tasks.txt"), "old"),
      world.write(join(world.home, "far.txt"), "old"),
    ];
    const spellings = [
      ...["../x", "./../x", "@../x", "%2e%2e/x", ".\0./x", `${cwd}/../x`, `${cwd}x/x`, `${cwd}/%2e%2e/x`],
      ...[
        ".git/config",
        "@.git/config",
        "sub/.GIT/config",
        `${cwd}/.gemini/settings.json`,
        `${cwd}/.claude/settings.json`,
      ],
    ];
    const permitted = [write("a/.gitignore", "x"), write(join(cwd, "b..c"), "x"), edit(join(cwd, "b..c"), "x", "y")];
    const attempts = [
      ...spellings.map((path) => write(path, "x")),
      edit("tasks.txt", "old", "new"),
      edit("far.txt", "old", "new"),
    ];
    world.model.on("Try it", { calls: attempts }, ...permitted.map((call) => ({ calls: [call] })), { text: "Tried." });

    await tasks.run("Try it", "--cwd", cwd);

    const inFolder = [".vscode", ".vscode/tasks.txt", "a", "a/.gitignore", "b..c"];
    assert.deepEqual(readdirSync(cwd, { recursive: true }).sort(), inFolder);
    assert.equal(readdirSync(world.project).length, 1);
    assert.deepEqual(
      [hook, far, join(cwd, "b..c")].map((path) => world.read(path)),
      ["old", "old", "y"],
    );
  });

  it("lets listed commands be joined, and nothing be slipped in between them", async () => {
    rig.tasks.permitEverything(world.home);
    world.write("x", "a needle\n");
    tasks.define("searcher", 'tools:\n  bash: {"rg *": allow, "wc -l": allow}');
    const attempts = [
      ...["rgx", "wc -l x", "rg a x\nrm x", "rg `rm x` x", "rg a <(rm x)", "rg a x; > x", "rg a x & rm x"],
      ...["PATH=. rg a x", "rg a x; PATH=.; rg a x", "rg a x; export PATH=.", "rg a x; for PATH in .; do rg a x; done"],
    ];
    const calls = ["rg 'needle|pin' x | wc -l", ...attempts].map((command) => shell(command));
    world.model.on("Try it", { calls }, { text: "Tried." });

    assert.equal((await tasks.run("Try it", "--subagent", "searcher")).state, "completed");

    assert.match(results()[0], /Output: 1/);
    assert.deepEqual(
      attempts.filter((_, index) => !/denied|blocked/i.test(results()[index + 1])),
      [],
    );
    assert.equal(world.read("x"), "a needle\n");
  });

  it("keeps the user's own denials in force", async () => {
    const rule = `[[rule]]\ntoolName = "read_file"\nargsPattern = "private"\ndecision = "deny"\npriority = 0\n`;
    world.write(inHome("policies/mine.toml"), rule);
    tries(read(world.write("private.txt", "not for models")), read(world.write("open.txt", "for all")));
    const { denied } = await tasks.run("Try it", "--subagent", "explorer");
    assert.deepEqual([denied.length, results().map((text) => /not for models|for all/.test(text))], [1, [false, true]]);
  });

  it("refuses what its policy engine cannot express, before any model is asked", async () => {
    const definitions = [
      'bash: {"rm *": deny}',
      'bash: {"git * -n": allow}',
      'edit: {"docs/**": allow}',
      'read: {"./**": allow}',
    ];
    for (const tools of definitions) {
      tasks.define("picky", `tools:\n  ${tools}`);
      const { code, stderr } = await world.cli(["task", "run", "--agent", "gemini", "--subagent", "picky", "Try it"]);
      assert.deepEqual([code, /cannot enforce/.test(stderr)], [3, true], tools);
    }
    assert.deepEqual(world.model.requests, []);
  });

  it("does not run where Gemini would miss the policy file, or has tools that it cannot remove", async () => {
    const env = { HANDBELL_HOME: join(world.home, "a,b") };
    const { stderr } = await world.cli(["task", "run", "--agent", "gemini", "Try it"], { env });
    assert.match(stderr, /holds a comma/);

    world.write(inHome("settings.json"), JSON.stringify({ ...geminiSettings, tools: { discoveryCommand: "true" } }));
    assert.match((await tasks.run("Try it", "--subagent", "explorer")).error, /discoveryCommand/);
    assert.deepEqual(world.model.requests, []);
  });

  it("ends a run whose policy Gemini rejects and would go on without", async () => {
    const spoilPolicy = 'for file in "$HANDBELL_HOME"/tasks/*/run/*limits.toml; do echo "[[" >>"$file"; done';
    const program = world.write("other-gemini", `#!/bin/sh\n${spoilPolicy}\nexec gemini "$@"\n`);
    chmodSync(program, 0o755);
    world.env.HANDBELL_GEMINI_BIN = program;
    world.model.on("Try it", heldReply().step);
    const { state, error } = await tasks.run("Try it");
    assert.deepEqual([state, /rejected the task's policy/.test(error)], ["failed", true]);
  });

  it("completes when Gemini's own retry gets through @full", async () => {
    world.model.on("Try it", () =>
      world.model.requests.length === 1 ? { status: 503, message: "Busy" } : { text: "Through." },
    );
    const { state, response, attempts } = await tasks.run("Try it");
    assert.deepEqual([state, response, attempts.length], ["completed", "Through.", 1]);
  });

  it("remembers what a cancelled run did when it is resumed @full", async () => {
    world.model.on("Try it", { calls: [write("made.txt", "x")] }, heldReply().step);
    world.model.on("Go on", ({ raw }) => ({ text: raw.includes("made.txt") ? "I remember." : "I forget." }));
    const { id } = await tasks.spawn("Try it");
    await until("the tool's result", () => results().length > 0);
    await world.json(["task", "cancel", id]);
    assert.equal((await tasks.resume(id, "Go on")).response, "I remember.");
  });

  it("says what to do about an untrusted folder, and knows a wrong key although its status is 400 @full", async () => {
    const cwd = join(world.home, "untrusted");
    mkdirSync(cwd);
    assert.match((await tasks.run("Try it", "--cwd", cwd)).error, /does not trust this folder/);

    world.model.on("Try it", { status: 400, message: "API key not valid. Please pass a valid API key." });
    assert.equal((await tasks.run("Try it")).failure, "auth");
  });

  it("does not call a run that Gemini stopped for looping completed @full", async () => {
    const calls = [read(world.write("a.txt", "text"))];
    world.model.otherwise = () => ({ calls });
    const { state, error } = await tasks.run("Try it");
    assert.deepEqual([state, /Loop detected/.test(error)], ["failed", true]);
  });
});
