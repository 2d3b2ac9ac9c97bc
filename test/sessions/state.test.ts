import assert from "node:assert/strict";
import * as fc from "fast-check";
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

  describe("whatever the evidence", () => {
    const maybe = (arbitrary) => fc.option(arbitrary, { nil: undefined, freq: 2 });
    const [state, time] = [fc.constantFrom("working", "needs-input", "ready"), fc.integer({ min: 1, max: 9 })];
    const [flag, detail] = [maybe(fc.boolean()), maybe(fc.constantFrom("One", "Other"))];
    const anyTurn = fc.record({ state, at: time, finished: flag, isAutoReviewed: flag, detail });
    const evidence = fc.record({
      record: maybe(fc.record({ state: maybe(state), quiet: flag, detail })),
      screen: maybe(fc.record({ state: maybe(state) })),
      reported: maybe(anyTurn),
      transcribed: maybe(anyTurn),
      ownedSince: maybe(time),
      isStarting: flag,
      ranCommandSinceAsking: flag,
    });
    const always = (check: (given: Evidence) => void) =>
      fc.assert(fc.property(evidence, check), { seed: 7, numRuns: 1000 });

    it("believes a dialog on screen, then the agent's record, then the screen, over any hook or transcript", async () => {
      await always((given) => {
        const [screen, record] = [given.screen?.state, given.record?.state];
        fc.pre(Boolean(screen || (record && !given.isStarting)));
        assert.equal(judge(given).state, screen === "needs-input" ? screen : (record ?? screen));
      });
    });

    it("claims no question and no finished turn that nothing told of", async () => {
      await always((given) => {
        const { record, screen, reported, transcribed } = given;
        const { state: judged, finishedAt } = judge(given);
        if (judged === "needs-input")
          assert.ok([record, screen, reported, transcribed].some((source) => source?.state === judged));
        if (finishedAt) assert.ok([reported, transcribed].some((one) => one?.finished && one.at === finishedAt));
      });
    });

    it("takes nothing from a turn that an earlier process left", async () => {
      await always((given) => {
        const ownedSince = (given.transcribed?.at ?? 0) + 1;
        assert.deepEqual(judge({ ...given, ownedSince }), judge({ ...given, ownedSince, transcribed: undefined }));
      });
    });

    it("goes by the later of the hook and the transcript when nothing shows the present", async () => {
      await always(({ reported, transcribed }) => {
        fc.pre(!transcribed?.isAutoReviewed && reported?.at !== transcribed?.at);
        const later = (reported?.at ?? 0) > (transcribed?.at ?? 0) ? reported : transcribed;
        assert.equal(judge({ reported, transcribed }).state, later.state);
      });
    });
  });
});
