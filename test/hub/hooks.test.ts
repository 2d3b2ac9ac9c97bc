import assert from "node:assert/strict";
import { HookDispatcher } from "../../src/hub/hooks/hook-dispatcher";
import { mockRig } from "../support/rigs/mock";
import { until } from "../support/until";
import { type World, worldPerTest } from "../support/world";

describe("answering a hook", () => {
  const call = (agent: string, hook_event_name: string) => ({
    agent,
    payload: JSON.stringify({ session_id: "s", hook_event_name }),
    pid: 1,
    at: 1,
  });
  const answering = (...answers) => answers.map((answer) => ({ answer: async () => answer }));
  const printed = async (handlers, hook) =>
    JSON.parse((await new HookDispatcher(handlers, assert.fail).answer(hook)).output);

  it("merges what the handlers say, and words it for the agent", async () => {
    assert.equal(
      (await printed(answering({ context: "A" }, undefined, { context: "B" }), call("claude", "PostToolUse")))
        .hookSpecificOutput.additionalContext,
      "A\n\nB",
    );
    assert.deepEqual(await printed(answering({ context: "A" }, { deny: "No." }), call("gemini", "BeforeTool")), {
      decision: "deny",
      reason: "No.\n\nA",
    });
    assert.deepEqual(await printed(answering({ continueTurn: "Go on." }), call("codex", "Stop")), {
      decision: "block",
      reason: "Go on.",
    });
  });

  it("goes on without a handler that fails or is late, and tells the late one", async () => {
    const { promise, resolve } = Promise.withResolvers();
    const [logged, settled] = [[], []];
    const handlers = [
      { answer: () => promise },
      { answer: () => Promise.reject(new Error("Broken")), otherwise: () => ({ deny: "Unchecked." }) },
      ...answering({ deny: "No." }),
    ];
    const dispatcher = new HookDispatcher(
      handlers,
      (_, error) => logged.push(error.message),
      () => 200,
    );

    const { output } = await dispatcher.answer(call("gemini", "BeforeTool"));
    resolve({ deny: "Late.", settle: (isInTime) => settled.push(isInTime) });

    await until("the late handler to be told", () => settled.length > 0);
    assert.deepEqual([JSON.parse(output).reason, logged, settled], ["Unchecked.\n\nNo.", ["Broken"], [false]]);
  });
});

describe("the first release's hooks", () => {
  let world: World;
  worldPerTest([mockRig], (created) => {
    world = created;
  });

  it("are still answered, through a review too", async () => {
    world.write("AGENTS.yaml", 'context:\n  - content: Mind the rule.\n    match: ["*.ts"]\n');
    const payload = JSON.stringify({
      event: "tool_call",
      sessionId: "s",
      cwd: world.project,
      path: `${world.project}/a.ts`,
      input: { content: "x" },
    });
    const call = { agent: "pi", payload, pid: process.pid, at: Date.now() };
    assert.match((await world.ask("hook", call)).output, /"block":true.*Mind the rule/);
    await world.ask("changeConfig", { changes: { "context.mode": "review" } });
    await world.ask("window", { folders: [world.project], focused: true });
    assert.ok((await world.ask("hook", call)).waitMs > 0);

    const reviewed = world.ask("reviewedHook", call);
    const id = await until(
      "a review",
      async () => (await world.ask("writeActivity", { folders: [world.project] })).reviews[0],
    );
    await world.ask("answerReview", { id, approved: true });

    assert.deepEqual(await reviewed, { output: "" });
  });
});
