import assert from "node:assert/strict";
import { mkdirSync, mkdtempSync, readFileSync } from "node:fs";
import { join } from "node:path";
import * as fc from "fast-check";
import { HandbellError } from "../../src/platform/errors";
import { StateFolder } from "../../src/platform/state-folder";
import { DECISIONS, type ToolCall } from "../../src/protocol/policy";
import { QuestionQueue } from "../../src/sessions/questions/queue";
import { Authority } from "../../src/tasks/delegation/authority";
import { Grants } from "../../src/tasks/delegation/grants";
import { Launcher } from "../../src/tasks/launcher";
import { decide } from "../../src/tasks/policy/policy";
import { type TaskRecord, TaskRecords } from "../../src/tasks/records";
import { Subagents } from "../../src/tasks/subagents/subagents";
import { Tasks } from "../../src/tasks/tasks";
import { scratchFolderPerTest } from "../support/scratch";
import { PROJECT } from "../support/tools";

const AGENTS = ["claude", "pi"];
const NAMES = ["mine", "theirs"];
const FOLDERS = ["", "src", "secrets"];
const TOOLS = [
  undefined,
  "[read, grep]",
  "{bash: deny}",
  "{read: allow, edit: allow, write: allow, bash: allow, web: allow}",
  '{read: {"*": allow, "secrets/**": deny}, bash: {"rg *": allow}}',
  '{read: {"*": allow, "./**": ask}, edit: {"src/**": allow}}',
];

describe("what a task may do", () => {
  const scratch = scratchFolderPerTest();

  /** The real launcher, authority, grants and definitions. A task is recorded, and no process is started for it. */
  function machine() {
    const home = mkdtempSync(join(scratch.path, "home-"));
    const [state, project] = [new StateFolder(join(home, ".handbell")), join(home, "project")];
    const write = (path: string, text: string, mode?: number) =>
      scratch.write(join(home.slice(scratch.path.length), path), text, mode);
    for (const folder of [".git", ...FOLDERS]) mkdirSync(join(project, folder), { recursive: true });
    const env = { HOME: home, PATH: join(scratch.path, "bin") };
    const transcript = write("transcript.jsonl", "");

    const records = new TaskRecords(state);
    const tasks = Object.assign(Object.create(Tasks.prototype), {
      records,
      runs: new Map(),
      requireRoom() {},
      async enqueue(record: TaskRecord) {
        const { task } = record;
        Object.assign(task, { state: "completed", sessionId: task.sessionId ?? task.id, model: task.model ?? "usual" });
        records.all.set(task.id, { ...record, transcript });
        return task;
      },
    });
    const subagents = new Subagents(state);
    const authority = new Authority(tasks, undefined, undefined, new Grants(state, new QuestionQueue(), () => false));
    const launcher = new Launcher(state, {
      tasks,
      subagents,
      authority,
      tracker: { homes: { add() {} } },
      adoption: { whileUnowned: (_, start) => start() },
      worktrees: { records: { openIdAt() {}, holding() {} }, gate: { whileStartingIn: (_, start) => start() } },
    });
    launcher.startKeeper = async () => ({ executionMode: "process" });

    const define = (name: string, fields: object) => {
      const lines = Object.entries(fields).flatMap(([key, value]) => (value === undefined ? [] : `${key}: ${value}\n`));
      write(`${name === "mine" ? "" : "project/"}.handbell/agents/${name}.md`, `---\n${lines.join("")}---\n`);
    };
    const callers = {
      person: () => ({ kind: "person", env }),
      session: () => {
        const session = { agent: "claude", id: "one" };
        return { kind: "agent", env, agent: "claude", session, key: "one", name: "One", workspace: project };
      },
      task: (parent: TaskRecord) => ({ kind: "task", env, agent: parent.task.agent, cwd: parent.task.cwd, parent }),
    };
    const approve = () => subagents.approve("theirs", { cwd: project, env });
    const recordOf = async (task) => tasks.find((await task).id) as TaskRecord;
    return { project, records, launcher, callers, define, approve, recordOf, write };
  }
  beforeEach(() => {
    for (const agent of AGENTS) scratch.write(`bin/${agent}`, "#!/bin/sh\necho 99.0.0\n", 0o755);
  });

  const verdictOf = ({ plan, task }: TaskRecord, call: ToolCall) => decide(plan.policy, call, task.cwd);
  const SHELL: ToolCall = { tool: "bash", subject: "rm a" };

  it("is no more on a retry, whether this release or the last made the record", async () => {
    const { project, launcher, callers, define, recordOf } = machine();
    define("theirs", { agent: "pi" });
    const run = (more = {}) =>
      recordOf(launcher.spawn({ prompt: "Go", cwd: project, subagent: "theirs", ...more }, callers.person()));
    const retried = (record: TaskRecord) => recordOf(launcher.retry(record, callers.person()));
    const [unasked, asked] = [await run(), await run({ agent: "pi" })];
    const stored = JSON.parse(readFileSync(join(PROJECT, "test/stored/task-1.json"), "utf8"));
    Object.assign(stored.task, { cwd: project, subagent: "worker" });

    const again = [await retried(unasked), await retried(asked), await retried(stored)];

    assert.deepEqual(
      again.map((record) => verdictOf(record, SHELL)),
      ["deny", "inherit", "deny"],
    );
    assert.deepEqual((await retried(again[0])).plan.policy, unasked.plan.policy, "retries pile up no layers");
    assert.equal(verdictOf(again[2], { tool: "read", subject: "a" }), "inherit");
  });

  it("is no more on a retry that another machine asks for", async () => {
    const { project, launcher, callers, define, approve, recordOf } = machine();
    define("theirs", { agent: "pi" });
    const request = { prompt: "Go", cwd: project, subagent: "theirs" };
    const first = await recordOf(launcher.spawn(request, callers.person()));
    approve();

    const again = await recordOf(launcher.spawn({ ...request, retryOf: first.task.id }, callers.person()));

    assert.equal(verdictOf(again, SHELL), "deny");
    assert.match(again.task.notes.join(), /A retry keeps the first task's limits/);
  });

  it("is no more through a child that it had when a person allowed it more", async () => {
    const { project, launcher, callers, define, recordOf } = machine();
    define("mine", { tools: "{bash: deny}", allowedSubagents: "worker" });
    const first = await recordOf(launcher.spawn({ prompt: "Go", cwd: project, subagent: "mine" }, callers.person()));
    const allowed = await recordOf(launcher.resume(first, { prompt: "Go", allow: ["bash"] }, callers.person()));
    const child = await recordOf(
      launcher.spawn({ prompt: "Go", cwd: project, subagent: "worker" }, callers.task(allowed)),
    );

    const resumed = await recordOf(launcher.resume(child, { prompt: "Go" }, callers.task(first)));

    assert.deepEqual([verdictOf(child, SHELL), verdictOf(resumed, SHELL)], ["inherit", "deny"]);
  });

  it("is no more from another folder, for a resumed task or for a child", async () => {
    const { project, launcher, callers, define, recordOf } = machine();
    define("mine", { tools: '{read: {"*": allow, "./**": ask, "secrets/**": deny}}', allowedSubagents: "worker" });
    const first = await recordOf(launcher.spawn({ prompt: "Go", cwd: project, subagent: "mine" }, callers.person()));
    const below = { prompt: "Go", cwd: join(project, "src") };

    const resumed = await recordOf(launcher.resume(first, below, callers.person()));
    const child = await recordOf(launcher.spawn({ ...below, subagent: "worker" }, callers.task(first)));

    for (const later of [resumed, child]) {
      const verdicts = ["secrets/a", "a"].map((path) =>
        verdictOf(later, { tool: "read", subject: join(project, path) }),
      );
      assert.deepEqual(verdicts, ["deny", "ask"]);
    }
  });

  it("is never more than the first task had, over any chain, unless a person gave it", () => checkChains(13, 25));
  it("is never more over many more chains @full", () => checkChains(14, 200));

  async function checkChains(seed: number, numRuns: number) {
    const optional = <Value>(...values: Value[]) => fc.constantFrom(undefined, ...values);
    const definition = fc.record({
      tools: fc.constantFrom(...TOOLS),
      agent: optional(...AGENTS),
      allowedSubagents: fc.constantFrom('"*"', '"*"', undefined),
    });
    const job = { subagent: fc.constantFrom(...NAMES, ...NAMES, "worker", "explorer"), agent: optional(...AGENTS) };
    const step = fc.record({
      ...job,
      kind: fc.constantFrom(
        "retry",
        "retry",
        "resume",
        "resume",
        "delegate",
        "delegate",
        "fallback",
        "edit",
        "approve",
      ),
      by: fc.constantFrom("person", "session", "task"),
      target: fc.nat(),
      caller: fc.nat(),
      folder: optional(undefined, ...FOLDERS),
      allow: optional(undefined, undefined, ["bash"], ["edit"]),
      definition,
    });
    const chain = fc.record({
      first: fc.record({ ...job, by: fc.constantFrom("person", "person", "session") }),
      definitions: fc.tuple(definition, definition),
      steps: fc.array(step, { minLength: 4, maxLength: 14, size: "max" }),
    });
    const made = { retry: 0, resume: 0, delegate: 0 };

    const property = fc.asyncProperty(chain, async ({ first, definitions, steps }) => {
      const { project, launcher, callers, define, approve, recordOf, write } = machine();
      write(".handbell/config.json", '{ "delegation": { "grants": { "*": ["write"] } } }');
      for (const [index, name] of NAMES.entries()) define(name, definitions[index]);
      const paths = [...FOLDERS, ".vscode", ".."].map((folder) => join(project, folder, "a"));
      const calls: ToolCall[] = [
        ...(["read", "edit", "write"] as const).flatMap((tool) => paths.map((subject) => ({ tool, subject }))),
        ...["rg a", "rm a"].map((subject): ToolCall => ({ tool: "bash", subject })),
        ...(["web", "mcp", "other"] as const).map((tool) => ({ tool, subject: "a" })),
        { tool: "task", subject: "worker" },
      ];
      const requireNoMore = (later: TaskRecord, earlier: TaskRecord, among = calls) => {
        for (const call of among) {
          const [now, before] = [verdictOf(later, call), verdictOf(earlier, call)];
          // One agent's settings may leave open what another's do not.
          const isOtherSettings = now === "inherit" && before === now && later.task.agent !== earlier.task.agent;
          const isMore =
            DECISIONS.indexOf(now) > DECISIONS.indexOf(before) || (isOtherSettings && call.tool !== "read");
          assert.ok(!isMore, `${call.tool} ${call.subject} went from ${before} to ${now}`);
        }
      };
      const unlessRefused = (task) =>
        recordOf(task).catch((error) => assert.ok(error instanceof HandbellError, error.stack));

      const request = { prompt: "Go", cwd: project, models: ["one", "two"] };
      const root = await unlessRefused(launcher.spawn({ ...request, ...first }, callers[first.by]()));
      if (!root) return;
      /** Each task, with the latest before it that was given something. */
      const firstOf = new Map([[root, root]]);
      for (const { kind, by, folder, allow, subagent, agent, ...drawn } of steps) {
        const all = [...firstOf.keys()];
        const target = all[drawn.target % all.length];
        const parent = kind === "delegate" ? target : by === "task" ? all[drawn.caller % all.length] : undefined;
        const caller = parent ? callers.task(parent) : callers[by]();
        const cwd = folder === undefined ? target.task.cwd : join(project, folder);
        if (kind === "edit") define(NAMES[drawn.target % NAMES.length], drawn.definition);
        if (kind === "approve") approve();
        // All that a fallback leaves in the record: it runs by the plan that the task has.
        if (kind === "fallback") Object.assign(target.task, { model: "two", sessionId: `${target.task.id}-two` });
        const launch = {
          retry: () => launcher.retry(target, caller),
          resume: () => launcher.resume(target, { prompt: "Go on", cwd, allow }, caller),
          delegate: () => launcher.spawn({ ...request, cwd, subagent, agent }, caller),
        }[kind];
        const later = launch && (await unlessRefused(launch()));
        if (!later) continue;
        made[kind]++;

        const isAllowedMore = kind === "resume" && allow !== undefined;
        const hasMoved = kind === "resume" && cwd !== target.task.cwd;
        assert.ok(!isAllowedMore || caller.kind === "person");
        if (parent) requireNoMore(later, parent);
        // Another folder is a person's gift, or their grant's. It opens no file that was closed, and no other tool.
        const unmoved = calls.filter(
          ({ tool, subject }) =>
            !["read", "edit", "write"].includes(tool) ||
            (tool === "read" && subject.startsWith(join(target.task.cwd, "secrets")) && !target.task.origin),
        );
        if (hasMoved && !isAllowedMore) requireNoMore(later, target, unmoved);
        firstOf.set(later, isAllowedMore || hasMoved ? later : firstOf.get(target));
        requireNoMore(later, firstOf.get(later));
        if (!isAllowedMore && !hasMoved) requireNoMore(later, target);
      }
    });
    await fc.assert(property, { seed, numRuns });

    for (const [kind, times] of Object.entries(made))
      assert.ok(times > numRuns / 4, `only ${times} of ${kind} were let through`);
  }
});
