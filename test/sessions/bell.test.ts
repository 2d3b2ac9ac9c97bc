import assert from "node:assert/strict";
import * as fc from "fast-check";
import { Bell, SETTLE_MS } from "../../src/sessions/bell";

interface Step {
  state: string;
  ms?: number;
  /** A new prompt, after which neither hooks nor the transcript tell of the last turn's end. */
  begins?: boolean;
  finishes?: boolean;
  quiet?: boolean;
}

/** The events rung for one session that passes through these states, each of which lasts `ms`. */
function ringsFor(steps: Step[], startedAt = 1000) {
  const bell = new Bell(1000);
  const rung = [];
  let [now, finishedAt] = [1000, undefined];
  for (const { state, ms = SETTLE_MS * 3, begins, finishes, quiet } of steps) {
    if (begins) finishedAt = undefined;
    if (finishes) finishedAt = now;
    for (const end = now + ms; now < end; now += 50) {
      rung.push(
        ...bell.observe(new Map([["a", { state, finishedAt, quiet, startedAt }]]), now).map(({ event }) => event),
      );
    }
  }
  return rung;
}

describe("the bell", () => {
  const [working, asking, done] = [{ state: "working" }, { state: "needs-input" }, { state: "ready", finishes: true }];

  it("rings once for each question and once for each finished turn", () => {
    assert.deepEqual(ringsFor([working, asking, working, asking, working, done, { state: "ready" }]), [
      "needs-input",
      "needs-input",
      "finished",
    ]);
  });

  it("is silent for a turn that was cut short, and for a dialog that the user opened", () => {
    assert.deepEqual(ringsFor([working, { state: "ready" }, { ...asking, quiet: true }]), []);
  });

  it("rings once when subagents wake their parent again and again", () => {
    const wake = [{ ...done, ms: 200 }, working];
    assert.deepEqual(ringsFor([working, ...wake, ...wake, done]), ["finished"]);
  });

  it("does not repeat a question that was there before it listened", () => {
    assert.deepEqual(ringsFor([asking, working, asking], 0), ["needs-input"]);
  });

  it("rings for just the questions and finished turns that last, in any history", async () => {
    const [BRIEF, LASTING] = [200, SETTLE_MS * 3];
    const ms = fc.constantFrom(BRIEF, LASTING);
    const pause = fc.record({ ms, quiet: fc.boolean(), kind: fc.constantFrom(asking, done, { state: "ready" }) });
    const property = fc.property(fc.array(fc.tuple(ms, pause)), (history) => {
      const steps = history.flatMap(([work, { kind, ...rest }]) => [
        { ...working, ms: work, begins: true },
        { ...kind, ...rest },
      ]);
      const news = steps.filter((step) => step.ms === LASTING && !step.quiet);
      assert.deepEqual(
        ringsFor(steps),
        news.flatMap(({ state, finishes }) => (finishes ? "finished" : state === "needs-input" ? state : [])),
      );
    });
    await fc.assert(property, { seed: 7, numRuns: 300 });
  });
});
