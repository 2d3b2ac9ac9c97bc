import assert from "node:assert/strict";
import * as fc from "fast-check";
import { agentNamed } from "../../src/agents";
import { StateFolder } from "../../src/platform/state-folder";
import { Bell, SETTLE_MS } from "../../src/sessions/bell";
import { HookReports } from "../../src/sessions/hook-reports";
import { judge } from "../../src/sessions/state";
import { scratchFolderPerTest } from "../support/scratch";

describe("what hooks report", () => {
  const scratch = scratchFolderPerTest();
  const [claude, codex, gemini] = ["claude", "codex", "gemini"].map(agentNamed);
  const newReports = () => new HookReports(new StateFolder(scratch.path));

  /** This process stands for the agent. */
  async function after(agent, events) {
    const reports = newReports();
    for (const { at, ...event } of events) await reports.note(agent, event, process.pid, at);
    return reports;
  }

  const LIFECYCLES = ["start", "progress", "needs-input", "stop", "end"];
  const event = fc.record({
    sessionId: fc.constantFrom("a", "b", "c"),
    lifecycle: fc.constantFrom(...LIFECYCLES),
    interrupted: fc.boolean(),
  });
  const history = fc
    .array(event, { minLength: 1 })
    .map((events) => events.map((one, index) => ({ ...one, at: index + 1 })));
  const arrivals = history.chain((events) => fc.shuffledSubarray(events, { minLength: events.length }));
  const inOrder = (events) => events.toSorted((a, b) => a.at - b.at);

  it("leaves each session as its latest hook says, in whatever order they arrive", async () => {
    const STATES = { progress: "working", "needs-input": "needs-input" };
    const property = fc.asyncProperty(arrivals, async (events) => {
      const reports = await after(claude, events);
      for (const [id, own] of Map.groupBy(inOrder(events), ({ sessionId }) => sessionId)) {
        const { lifecycle, interrupted, at } = own.at(-1);
        assert.partialDeepStrictEqual(reports.get(claude, id), {
          turn: { at, state: STATES[lifecycle] ?? "ready", finished: lifecycle === "stop" && !interrupted },
          hasEnded: lifecycle === "end",
        });
      }
    });
    await fc.assert(property, { seed: 7, numRuns: 100 });
  });

  it("gives a process that keeps no records one session at most: the one that spoke last", async () => {
    const property = fc.asyncProperty(arrivals, async (events) => {
      const owned = (await after(gemini, events)).current(gemini).map(({ sessionId }) => sessionId);
      const last = inOrder(events).at(-1);
      assert.ok(owned.length <= 1);
      if (last.lifecycle === "end") assert.ok(!owned.includes(last.sessionId));
      else assert.deepEqual(owned, [last.sessionId]);
    });
    await fc.assert(property, { seed: 7, numRuns: 100 });
  });

  it("lets a subagent ask for its parent, but never end the parent's turn or session", async () => {
    const property = fc.asyncProperty(fc.array(fc.constantFrom(...LIFECYCLES)), async (lifecycles) => {
      const own = lifecycles.map((lifecycle, index) => ({ sessionId: "a", subagentId: "s", lifecycle, at: index + 2 }));
      const reports = await after(claude, [{ sessionId: "a", lifecycle: "progress", at: 1 }, ...own]);
      const isAsking = lifecycles.lastIndexOf("needs-input") > lifecycles.lastIndexOf("progress");
      assert.partialDeepStrictEqual(reports.get(claude, "a"), {
        turn: { state: isAsking ? "needs-input" : "working", finished: false },
        hasEnded: false,
      });
    });
    await fc.assert(property, { seed: 7, numRuns: 100 });
  });

  /** The state after each hook, and its ring if it has one, when hooks are all that is known. */
  async function outcomesOf(agent, ...payloads: [string, object?][]) {
    const [reports, bell, outcomes] = [newReports(), new Bell(0), []];
    for (const [index, [hook_event_name, more]] of payloads.entries()) {
      const at = (index + 1) * SETTLE_MS * 10;
      const told = agent.hooks.read({ session_id: "a", hook_event_name, ...more });
      if (told) await reports.note(agent, told, process.pid, at);
      const verdict = { ...judge({ reported: reports.get(agent, "a").turn }), startedAt: 1 };
      const rings = [at, at + SETTLE_MS].flatMap((now) => bell.observe(new Map([["a", verdict]]), now));
      outcomes.push([verdict.state, ...rings.map((ring) => ring.event)].join(", "));
    }
    return outcomes;
  }

  it("rings once for Claude's stops around background tasks, and not again for its idle reminder", async () => {
    const early: [string, object] = ["Stop", { background_tasks: [{ id: "1" }] }];
    const reminder: [string, object] = ["Notification", { notification_type: "idle_prompt" }];
    assert.deepEqual(await outcomesOf(claude, early, early, early, ["Stop", { background_tasks: [] }], reminder), [
      ...["working", "working", "working"],
      ...["ready, finished", "ready"],
    ]);
  });

  it("ends a turn by Claude's StopFailure with a ring, and by Codex's Interrupt with none", async () => {
    assert.deepEqual(await outcomesOf(claude, ["UserPromptSubmit"], ["StopFailure"]), ["working", "ready, finished"]);
    assert.deepEqual(await outcomesOf(codex, ["UserPromptSubmit"], ["Interrupt"]), ["working", "ready"]);
  });
});
