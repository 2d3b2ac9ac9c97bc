import assert from "node:assert/strict";
import { awakeSince, setAwakeTimeout, watchForSleep, within } from "../../src/platform/awake-time";
import { Emitter } from "../../src/platform/events";
import { poll } from "../../src/platform/scheduling";

describe("time awake", () => {
  it("leaves out a sleep, for every kind of timer", async () => {
    const SLEEP_MS = 2500;
    watchForSleep();
    const began = Date.now();
    const never = new Promise<never>(() => {});
    const over = [];
    const timers = {
      timeout: new Promise((resolve) => setAwakeTimeout(() => resolve(0), 1100)),
      within: within(1100, never),
      until: new Emitter().until(() => false, 1100),
      poll: poll(() => false, 1100),
    };
    for (const [name, timer] of Object.entries(timers)) void timer.then(() => over.push(name));
    const plainTimer = new Promise((resolve) => setTimeout(resolve, 1200));

    // To a process, a sleep is this: the clocks go on, and nothing runs.
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, SLEEP_MS);

    await plainTimer;
    assert.deepEqual(over, []);
    assert.ok(awakeSince(began) <= Date.now() - began - SLEEP_MS + 1);
    await Promise.all(Object.values(timers));
  });
});
