import assert from "node:assert/strict";
import { cpSync, existsSync, readdirSync, readFileSync, renameSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { agentNamed } from "../../src/agents";
import { DropIn } from "../../src/agents/connecting/drop-in";
import { TurnLog } from "../../src/checkout/turns/turn-log";
import { WorktreeRecords } from "../../src/checkout/worktrees/records";
import { CheckApprovals } from "../../src/context/checks/check-approvals";
import { Ledger } from "../../src/context/ledger";
import { readKeeperRecord } from "../../src/keeper/client";
import { keeperRequests } from "../../src/keeper/messages";
import { currentRuntime } from "../../src/platform/installation/runtime";
import { StateFolder } from "../../src/platform/state-folder";
import { readConfig } from "../../src/protocol/config";
import { Peer } from "../../src/protocol/peer";
import { HookReports } from "../../src/sessions/hook-reports";
import { Marks } from "../../src/sessions/marks";
import { Connections } from "../../src/sessions/setup/connections";
import { KeptTerminals } from "../../src/sessions/terminals/kept-terminals";
import { FollowUps } from "../../src/tasks/delegation/follow-ups";
import { Grants } from "../../src/tasks/delegation/grants";
import { OutboxStore } from "../../src/tasks/delegation/outbox-store";
import { WakeRoutes } from "../../src/tasks/delegation/wake-routes";
import { judgeCall } from "../../src/tasks/policy/gate";
import { TaskKeeper } from "../../src/tasks/run/task-keeper";
import { awaitsApproval, Subagents } from "../../src/tasks/subagents/subagents";
import { scratchFolderPerTest } from "../support/scratch";
import { PROJECT } from "../support/tools";

describe("a state folder of the first format", () => {
  const scratch = scratchFolderPerTest();
  let state: StateFolder;
  const sample = (name: string) => JSON.parse(readFileSync(state.file(name), "utf8"));
  /** For a sample that names files which must exist. */
  const moveHome = (name: string) =>
    writeFileSync(state.file(name), readFileSync(state.file(name), "utf8").replaceAll("/home/me", scratch.path));
  beforeEach(() => {
    state = new StateFolder(join(scratch.path, ".handbell"));
    cpSync(join(PROJECT, "test/stored/state-1"), state.path, { recursive: true });
  });

  it("gives the user's settings, marks, grants, connections, rules, letters and worktrees", () => {
    const [config, marks, ledger] = [readConfig(state), new Marks(state, assert.fail), new Ledger(state, assert.fail)];

    assert.partialDeepStrictEqual(config, sample("config.json"));
    assert.ok(marks.has("muted", "claude:one") && marks.has("pinned", "claude:one"));
    assert.deepEqual([marks.titleOf("claude:one"), marks.has("archived", "pi:two")], ["My name", true]);
    assert.deepEqual([[...ledger.paused], ledger.givenTo("claude:one")[0].excerpt], [["claude:one"], "Use cents."]);
    assert.ok(new Grants(state, assert.fail).holds({ key: "", name: "", workspace: "/home/me/shop" }, "write"));
    assert.deepEqual(new OutboxStore(state, assert.fail).bySession.get("claude:one"), [
      sample("outbox/message-0123456789ab.json"),
    ]);
    assert.deepEqual(
      new Connections(state, config, {}).recorded.map(({ home }) => home),
      ["/home/me/.claude"],
    );
    const worktree = sample("worktrees/1a2b3c4d/worktree.json");
    assert.deepEqual(new WorktreeRecords(state).get(worktree.id), worktree);
  });

  it("gives a turn with its undo, and a project's approved checks", () => {
    const placed = (name: string, at: string) => {
      cpSync(join(PROJECT, "test/stored", name), state.file(at));
      return sample(at);
    };
    const turn = placed("turn-1.json", "turns/61e4272d3f95fa7ebe901b92/t0123456789.json");
    const { checks } = placed("approved-checks-1.json", "approved-checks/4a68c726aa051718fe4af11f691cc40e.json");
    assert.deepEqual(new TurnLog(state, assert.fail).of("claude:one"), [turn]);
    assert.deepEqual(new CheckApprovals(state).of("/home/me/shop"), checks);
  });

  it("gives the user's subagent, and keeps a project's approved", () => {
    const named = () =>
      new Subagents(state).named("librarian", { cwd: join(scratch.path, "shop"), env: { HOME: scratch.path } });
    assert.partialDeepStrictEqual(named(), { scope: "user", agent: "pi", models: ["a/fast", "b/large"] });

    scratch.write("shop/.handbell/agents/librarian.md", readFileSync(state.file("agents/librarian.md")));
    assert.equal(awaitsApproval(named()), true);
    moveHome("approvals.json");
    assert.deepEqual([named().scope, awaitsApproval(named())], ["project", false]);
  });

  it("hands a claimed terminal to the next hub, which tidies up when its keeper has gone", async () => {
    const claim = sample("claims/aabbccddeeff.json");
    const supervise = () => ({ brief: { waiting: [] }, record: readKeeperRecord(state, claim.keeper) });
    const keeper = await Peer.listen(state.socket(claim.keeper), (peer) =>
      peer.serve(keeperRequests, { supervise }, assert.fail),
    );
    const terminals = new KeptTerminals(state, assert.fail);

    await terminals.recover();

    const [terminal] = terminals.all;
    assert.deepEqual(
      [terminal.agent.id, terminal.sessionId, terminal.claim, terminal.record],
      ["claude", "one", claim, sample("keepers/aabbccddeeff.json")],
    );
    keeper.close();
    terminal.keeper.close();
    await terminals.gone(terminal);
    assert.deepEqual([readdirSync(state.file("claims")), readKeeperRecord(state, claim.keeper)], [[], undefined]);
  });

  it("tells how a task's agent ended while there was no hub", async () => {
    const keeper = new TaskKeeper(state, "0123456789ab");
    await keeper.greeted;
    assert.deepEqual([keeper.record.run, await keeper.end()], ["attempt-2", sample("keepers/0123456789ab.json").exit]);
  });

  it("holds a running task to its policy, and to what a person has approved", async () => {
    const verdicts = [];
    for (const command of ["git status", "git push"]) {
      const call = { hook_event_name: "PreToolUse", tool_name: "Bash", tool_input: { command } };
      verdicts.push(
        await judgeCall(state.file("tasks/0a1b2c3d/run/gate.json"), JSON.stringify(call), async () => false),
      );
    }
    assert.deepEqual(
      verdicts.map((verdict) => verdict.includes('"deny"')),
      [false, true],
    );
  });

  it("tells which session each running agent has, and which can be woken", async () => {
    // This process stands for the agents.
    for (const name of readdirSync(state.file("presence")))
      renameSync(state.file("presence", name), state.file("presence", name.replace(/\d+/, String(process.pid))));
    const reports = new HookReports(state);

    await reports.catchUp();

    assert.partialDeepStrictEqual(
      ["pi", "gemini"].flatMap((id) => reports.current(agentNamed(id))),
      [
        { sessionId: "two", cwd: "/home/me/shop", turn: { state: "needs-input", detail: "Deploy it?" } },
        { sessionId: "three", cwd: "/home/me/shop", turn: { state: "working" } },
      ],
    );
    const canWake = (pid) =>
      new WakeRoutes(state).canWake({ agent: agentNamed("claude"), owner: { pid }, startedAt: 0 });
    assert.deepEqual([5000002, 5000003].map(canWake), [true, false]);
  });

  it("keeps the whole text of a message until it is old", () => {
    const path = state.file("messages/message-0123456789ab.txt");
    const outbox = { store: new OutboxStore(state, assert.fail), changes: { fire: () => {} } };
    const isKept = () => {
      new FollowUps(state, undefined, outbox, undefined, undefined).prune(7);
      return existsSync(path);
    };
    assert.equal(isKept(), true);
    utimesSync(path, 1, 1);
    assert.equal(isKept(), false);
  });

  it("knows which build it runs, and which installed files are its own", () => {
    moveHome("runtime/current.json");
    assert.partialDeepStrictEqual(currentRuntime(state), { version: "0.1.0", executable: "/usr/share/code/code" });
    const plugin = new DropIn(state.file("integrations/claude-session"));
    assert.deepEqual([plugin.remove().length, existsSync(plugin.folder)], [2, false]);
  });
});
