import assert from "node:assert/strict";
import { withAccessChecks } from "../../src/hub/dispatcher";
import { StateFolder } from "../../src/platform/state-folder";
import { hubRequests } from "../../src/protocol/messages";
import { QuestionQueue } from "../../src/sessions/questions/queue";
import { Authority } from "../../src/tasks/delegation/authority";
import { Grants } from "../../src/tasks/delegation/grants";
import { mockRig } from "../support/rigs/mock";
import { scratchFolderPerTest } from "../support/scratch";
import { heldReply } from "../support/scripted-model";
import { tasksIn } from "../support/tasks";
import { until } from "../support/until";
import { type World, worldForSteps } from "../support/world";

/** Valid for every request that is not open to anyone, and about nothing that exists. */
const PARAMETERS = {
  id: "none",
  agent: "none",
  cwd: "/none",
  path: "/none",
  to: "/none",
  name: "none",
  text: "none",
  messageId: "00000000-0000-4000-8000-000000000000",
  option: "1",
  changes: {},
  folders: [],
  paths: [],
  definitions: [],
  focused: false,
  muted: true,
  allow: true,
  approved: true,
  paused: true,
  by: "day",
  timeZone: "UTC",
  isDone: true,
  findings: [],
  unseen: [],
  entrants: [],
  ids: [],
  line: 1,
  host: "none",
  isListed: false,
  keys: [],
  label: "",
  baseCommit: "0".repeat(40),
  patch: "",
  source: "",
};

/** Written apart from the requests' own declarations. Whatever is not here is for a person alone. */
const OPEN_TO = {
  task: `hello agents indexProgress usageProgress context subagents tool runTask resumeTask retryTask task cancelTask tasks askForCall
    awaitTask hook reviewedHook offerPermission awaitPermission checks`,
  agent: `window doctor sessions session subagentSessions permission conversation changes brief search sessionsThatChanged
    completeIndex worktrees removedWorktrees worktreeChanges worktreeDiff writeActivity review givenRules sessionOfTask
    checkWorktree questions question grants replacements awaitSession exportForReading lastAnswer usage turns
    turnDiff checkReports listWorktrees worktreeSides race runRace tasksOfRace cancelRace comments commentBatches
    requestReview hosts permitReaching worktreePatch`,
  write: "start adopt",
  message: "send dialog interrupt stop output",
};

describe("every request, from every kind of caller", () => {
  const scratch = scratchFolderPerTest();
  const agent = { kind: "agent", key: "one", name: "One", workspace: "/project" };
  const task = { kind: "task", parent: {} };
  const CALLERS = {
    "a person": { identity: { kind: "person" }, may: "all" },
    "a window that was opened from an agent's shell": { identity: agent, isWindow: true, may: "all" },
    "an agent": { identity: agent, may: ["task", "agent"] },
    "an agent that may write": { identity: agent, grants: ["write"], may: ["task", "agent", "write"] },
    "an agent that may send": { identity: agent, grants: ["message"], may: ["task", "agent", "message"] },
    "an agent with the other grants": { identity: agent, grants: ["folder", "host"], may: ["task", "agent"] },
    "a task, whatever is granted": { identity: task, grants: ["write", "message"], may: ["task"] },
    "a client that has not said hello": { identity: { kind: "person" }, pid: 0, may: ["task"] },
  };

  for (const [who, { identity, isWindow, grants = [], pid = 1, may }] of Object.entries(CALLERS)) {
    it(`reaches its handler from ${who} only if it is meant to`, async () => {
      scratch.write("config.json", JSON.stringify({ delegation: { grants: { "*": grants } } }));
      const granted = new Grants(new StateFolder(scratch.path), new QuestionQueue(), () => false);
      const authority = Object.assign(new Authority(undefined, undefined, undefined, granted), {
        identify: async () => identity,
      });
      const methods = Object.keys(hubRequests);
      const reached = [];
      const handlers = withAccessChecks(
        Object.fromEntries(methods.map((method) => [method, () => reached.push(method)])),
        { pid, env: {}, peer: {} },
        { authority, windows: { has: () => isWindow }, tasks: { runs: new Map([["running", {}]]) } },
      );

      for (const method of methods) await handlers[method]({}).catch(({ kind }) => assert.equal(kind, "refused"));

      const expected = may === "all" ? methods : may.flatMap((level) => OPEN_TO[level].split(/\s+/));
      assert.deepEqual(reached.sort(), expected.sort());
    });
  }
});

describe("who may ask the hub", () => {
  let world: World;
  const pids = { task: 0, session: 0 };
  let asTask: object;
  worldForSteps([mockRig], async (created) => {
    world = created;
    world.model.on("Hold on", heldReply().step);
    const { id } = await tasksIn(world).spawn("Hold on");
    await until("the model to be asked", () => world.model.requests.length > 0);
    pids.task = (await world.ask("task", { id })).pid;
    asTask = { env: { HANDBELL_LAUNCH: JSON.parse(world.read(`../.handbell/tasks/${id}/task.json`)).keeper } };
    pids.session = (await world.json(["start", "claude", "--detach"])).owner.pid;
  });

  for (const [caller, closedLevels] of Object.entries({
    task: ["all-but-tasks", "agent-with-grant", "person"],
    session: ["agent-with-grant", "person"],
  })) {
    it(`refuses a ${caller} each request that is not open to it, and no other of those that it checks`, async () => {
      const hub = await world.hub();
      await hub.request("hello", { env: world.env, pid: pids[caller] });

      for (const [method, { access }] of Object.entries(hubRequests).filter(([, one]) => one.access.to !== "anyone")) {
        // The first would make a person of the caller, and the second is there to ask for a grant.
        if (["window", "permitReaching"].includes(method) && caller === "session") continue;
        const outcome = await hub
          .request(method, { ...PARAMETERS, ...(method === "runRace" && { allow: [], prompt: "Think" }) })
          .then(
            () => "done",
            ({ kind }) => kind,
          );
        assert.equal(outcome === "refused", closedLevels.includes(access.to), `${method} was ${outcome}`);
      }
    });
  }

  it("exits with 3 when a task's shell searches, connects, disconnects or stops the hub", async () => {
    for (const args of [["search", "hold"], ["connect"], ["disconnect"], ["hub", "stop"]])
      assert.equal((await world.cli(args, asTask)).code, 3, args.join(" "));
  });

  it("lists to a task none of the tasks that it did not delegate", async () => {
    const list = (options?: object) => world.json(["task", "list", "--all"], options);
    assert.deepEqual([(await list()).length, await list(asTask)], [1, []]);
  });

  it("shows a task itself, and no other by its id, through the command or the tool", async () => {
    const [own] = await world.json(["task", "list", "--all"]);
    const other = await tasksIn(world).run("A secret");
    const hub = await world.hub();
    await hub.request("hello", { env: world.env, pid: pids.task });

    for (const command of [["task", "status"], ["task", "log"], ["wait"], ["read"]])
      assert.equal((await world.cli([...command, other.id], asTask)).code, 3, command.join(" "));
    await assert.rejects(hub.request("awaitTask", { id: own.id }), /this task itself/);
    const byTool = { tool: "task_status", input: { task_id: other.id }, cwd: world.project };
    await assert.rejects(hub.request("tool", byTool), /only itself/);
    await assert.rejects(hub.request("task", { id: other.id }), /only itself/);
    assert.equal((await hub.request("task", { id: own.id })).id, own.id);
  });
});
