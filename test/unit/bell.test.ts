import assert from "node:assert/strict";
import { Bell, SETTLE_MS } from "../../src/sessions/bell";

/** The events rung for one session that passes through these states, each of which lasts `ms`. */
function ringsFor(steps: { state: string; ms?: number; finishes?: boolean; quiet?: boolean }[], startedAt = 1000) {
  const bell = new Bell(1000);
  const rung = [];
  let [now, finishedAt] = [1000, undefined];
  for (const { state, ms = SETTLE_MS * 3, finishes, quiet } of steps) {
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
});
