import assert from "node:assert/strict";
import { rmSync } from "node:fs";
import { join } from "node:path";
import { NOT_REPLYABLE } from "../../src/tasks/delegation/delegation-mode";
import { mcpClient } from "../support/mcp-client";
import { commitAll } from "../support/repository";
import { mockRig } from "../support/rigs/mock";
import { heldReply } from "../support/scripted-model";
import { killHub, tasksIn } from "../support/tasks";
import { type World, worldPerTest } from "../support/world";

describe("delegating", () => {
  let world: World;
  let tasks: ReturnType<typeof tasksIn>;
  worldPerTest([mockRig], (created) => {
    world = created;
    tasks = tasksIn(world);
    world.model.otherwise = () => ({ text: "Noted." });
  });
  const configure = (delegation: object) =>
    world.write(join(world.stateFolder, "config.json"), JSON.stringify({ delegation }));

  it("gives a plain MCP client the sync path, with progress, and rejects what needs a way back", async () => {
    world.model.on("Look", { text: "x".repeat(50_000) });
    const { client, call } = await mcpClient(world);
    assert.deepEqual(
      (await client.listTools()).tools.map(({ name }) => name),
      ["task", "task_status", "task_cancel", "task_resume", "session_list", "session_send"],
    );
    const progress = [];

    const task = await call("task", { prompt: "Look" }, { onprogress: (notice) => progress.push(notice) });

    assert.deepEqual(
      [task.isError, task.state, task.subagent, task.mode, progress.length > 0],
      [false, "completed", "explorer", "sync", true],
    );
    assert.equal(world.read(/The whole answer is in (.*)\]/.exec(task.text)[1]).length, 50_000);
    const { task_id, session_id } = task;
    for (const [tool, input] of [
      ["task", { prompt: "x", mode: "async" }],
      ["task_resume", { task_id, prompt: "x", mode: "async", cwd: "." }],
      ["session_send", { session_id, message: "x", wants_reply: true }],
    ] as const) {
      const { isError, text } = await call(tool, input);
      assert.deepEqual([isError, text], [true, NOT_REPLYABLE]);
    }
    assert.match((await call("task_resume", { task_id, prompt: "x", model: "other" })).text, /model/);
    assert.equal((await call("task_resume", { task_id, prompt: "More" })).resumed_from, task_id);
    rmSync(join(world.home, ".claude/projects"), { recursive: true });
    assert.match(
      (await call("task_resume", { task_id, prompt: "More" })).text,
      /^The session file of task \w+ is missing/,
    );
  });

  it("lets an agent delegate into a worktree under its grants, and resume that task", async () => {
    world.write("AGENTS.yaml", "worktree: {setup: touch installed}\n");
    await commitAll(world);
    await world.json(["checks", "approve"]);
    const { call } = await mcpClient(world);
    for (const subagent of ["worker", "explorer"])
      assert.match((await call("task", { prompt: "Work", subagent, worktree: true })).text, /needs a person's grant/);
    assert.deepEqual(await world.ask("worktrees", {}), []);
    configure({ grants: { [world.project]: ["write"] } });
    world.write("draft.txt", "Draft");

    const { task_id, state, worktree } = await call("task", { prompt: "Work", subagent: "worker", with_changes: true });
    const resumed = await call("task_resume", { task_id, prompt: "More" });

    assert.deepEqual([state, resumed.state, resumed.worktree], ["completed", "completed", worktree], resumed.text);
    const { cwd } = await tasks.status(resumed.task_id);
    assert.deepEqual([world.read(join(cwd, "draft.txt")), world.read(join(cwd, "installed"))], ["Draft", ""]);
    const intoSetup = await call("task", { prompt: "Work", subagent: "worker", cwd: join(cwd, "..") });
    assert.match(intoSetup.text, /can make programs run/);
  });

  it("returns the id before the host's timeout, and goes on waiting through a killed hub", async () => {
    configure({ waitSeconds: 0.2 });
    const held = heldReply();
    world.model.on("Take long", held.step);
    const { call } = await mcpClient(world);

    const { task_id, text, isError } = await call("task", { prompt: "Take long" });
    assert.deepEqual(
      [isError, text.includes(`call task_status with {"task_id": "${task_id}", "wait": true}`)],
      [false, true],
    );

    configure({});
    const { promise: isWaiting, resolve: onprogress } = Promise.withResolvers();
    const waited = call("task_status", { task_id, wait: true }, { onprogress });
    await isWaiting;
    await killHub(world);
    held.release();
    assert.equal((await waited).response, "Released.");
  });

  it("lets a caller see any task by id, and list, resume and cancel only its own", async () => {
    const { id } = await tasks.run("A person's");
    const { call } = await mcpClient(world);
    const own = await call("task", { prompt: "Mine" });

    assert.deepEqual(
      (await call("task_status", {})).tasks.map(({ task_id }) => task_id),
      [own.task_id],
    );
    assert.equal((await call("task_status", { task_id: id })).state, "completed");
    assert.match((await call("task_cancel", { task_id: id })).text, /only the tasks that it delegated/);
    assert.match((await call("task_resume", { task_id: id, prompt: "x" })).text, /only the tasks that it delegated/);
  });

  it("lets a person allow more to an agent's task, and lends the agent none of it", async () => {
    configure({ grants: { "~/project": ["write"] } });
    const { call } = await mcpClient(world);
    const { task_id } = await call("task", { prompt: "Tidy up" });

    const allowed = await tasks.resume(task_id, "Go on", "--allow", "bash");
    const retried = await tasks.ended((await world.json(["task", "retry", allowed.id])).id);

    const { origin } = await tasks.status(task_id);
    for (const task of [allowed, retried]) {
      assert.deepEqual([task.description, task.origin, task.allowable.includes("bash")], ["Tidy up", origin, false]);
      assert.match((await call("task_resume", { task_id: task.id, prompt: "x" })).text, /only a person may resume/);
    }
    const own = await call("task_resume", { task_id, prompt: "More" });
    assert.ok((await tasks.status(own.task_id)).allowable.includes("bash"));
  });

  it("needs a person's grant to write or to leave the workspace: asked once, or given in a setting", async () => {
    const { call } = await mcpClient(world);
    const [writing, elsewhere] = [
      { prompt: "x", subagent: "worker" },
      { prompt: "x", cwd: ".." },
    ];
    assert.match(
      (await call("task", writing)).text,
      /needs a person's grant .*\["write"\].* handbell\.delegation\.grants/,
    );
    assert.match((await call("task", elsewhere)).text, /needs a person's grant .*\["folder"\]/);
    assert.match((await call("task", { prompt: "x", host: "far" })).text, /handbell\.delegation\.hosts/);
    assert.deepEqual(await world.json(["task", "list", "--all"]), []);

    configure({ grants: { "~/project": ["folder"] } });
    assert.equal((await call("task", elsewhere)).state, "completed");
    const window = await world.hub();
    const answers = ["Deny", "Always Allow Here"];
    window.onNotice("ask", ({ id }) => window.request("answerQuestion", { id, option: answers.shift() }));
    await window.request("window", { folders: [world.project], focused: true });

    for (const _ of [1, 2]) assert.match((await call("task", writing)).text, /did not allow/);
    assert.equal((await (await mcpClient(world)).call("task", writing)).state, "completed");
    window.close();
    assert.equal((await (await mcpClient(world)).call("task", writing)).state, "completed");
  });
});
