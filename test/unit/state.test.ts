import assert from "node:assert/strict";
import type { Turn } from "../../src/agents/agent";
import { type Evidence, judge } from "../../src/sessions/state";

const turn = (state: Turn["state"], at: number, more = {}): Turn => ({ state, at, ...more });
const asking = turn("needs-input", 20, { detail: "Run it?" });

describe("judging a live session", () => {
  const cases: [string, Evidence, string][] = [
    ["nothing known", {}, "ready"],
    ["a tool that has run for ever", { reported: turn("working", 1) }, "working"],
    ["Esc, which only the transcript shows", { reported: asking, transcribed: turn("ready", 21) }, "ready"],
    ["a hook that is later than the transcript", { reported: asking, transcribed: turn("working", 19) }, "needs-input"],
    ["a turn that an earlier process left open", { transcribed: turn("working", 5), ownedSince: 6 }, "ready"],
    ["a command that began after the question", { reported: asking, ranCommandSinceAsking: true }, "working"],
    ["a screen against a stale hook", { reported: asking, screen: { state: "ready" } }, "ready"],
    ["a screen that says nothing", { reported: asking, screen: {} }, "needs-input"],
    ["the agent's record against its screen", { record: { state: "working" }, screen: { state: "ready" } }, "working"],
    ["a dialog against the record", { record: { state: "ready" }, screen: { state: "needs-input" } }, "needs-input"],
    ["a start that the record runs ahead of", { isStarting: true, record: { state: "ready" } }, "working"],
    ["a dialog at the start", { isStarting: true, screen: { state: "needs-input" } }, "needs-input"],
  ];
  for (const [name, evidence, state] of cases) {
    it(`is ${state} given ${name}`, () => assert.equal(judge(evidence).state, state));
  }

  it("prefers the question on screen to the hook's, and drops it once answered", () => {
    const dialog = { question: "Trust it?", options: ["Yes", "No"], selected: 0 };
    assert.equal(judge({ reported: asking }).detail, "Run it?");
    assert.equal(judge({ reported: asking, screen: { state: "needs-input", dialog } }).detail, "Trust it?");
    assert.equal(judge({ reported: asking, screen: { state: "working" } }).detail, undefined);
  });

  it("counts a turn as finished only if it ran to its end under this owner", () => {
    const finished = turn("ready", 10, { finished: true });
    assert.equal(judge({ transcribed: finished }).finishedAt, 10);
    assert.equal(judge({ transcribed: finished, ownedSince: 11 }).finishedAt, undefined);
    assert.equal(judge({ transcribed: turn("ready", 10) }).finishedAt, undefined);
  });

  it("takes an error from the transcript when the hook says only that the turn ended", () => {
    const transcribed = turn("ready", 10, { finished: true, detail: "API error" });
    assert.equal(judge({ transcribed, reported: turn("ready", 11, { finished: true }) }).detail, "API error");
    assert.equal(judge({ transcribed, reported: turn("working", 12) }).detail, undefined);
  });
});
