import assert from "node:assert/strict";
import { RepeatedStarts } from "../../../src/editor/repeated-starts";

describe("a command that is given twice", () => {
  let now: number;
  let started: string[];
  let starts: RepeatedStarts;
  const run = (name: string, target?: unknown, { isFromRow = false, succeeds = true } = {}) =>
    starts.run(name, [target], isFromRow, async () => started.push(name) && (succeeds ? started.length : undefined));
  beforeEach(() => {
    [now, started, starts] = [0, [], new RepeatedStarts(() => now)];
  });

  it("starts once for two clicks, even if the first is done by then, and again later", async () => {
    assert.deepEqual(await Promise.all([run("fork", { id: "a" }), run("fork", { id: "a" })]), [1, 1]);
    now = 400;
    assert.equal(await run("fork", { id: "a" }), 1);
    now = 600;
    assert.equal(await run("fork", { id: "a" }), 2);
  });

  it("does nothing for a second click that lands on the row which took the first one's place", async () => {
    await run("retryTask", { id: "a" }, { isFromRow: true });
    await run("cancelTask", { id: "b" }, { isFromRow: true });
    now = 600;
    await run("retryTask", { id: "c" }, { isFromRow: true });

    assert.deepEqual(started, ["retryTask", "retryTask"]);
  });

  it("does not retry the task that the first click cancelled", async () => {
    await run("cancelTask", { id: "a" }, { isFromRow: true });
    await run("retryTask", { id: "a" }, { isFromRow: true });

    assert.deepEqual(started, ["cancelTask"]);
  });

  it("does not approve the question that took the first one's place, unless its id is given", async () => {
    await run("allow", { request: "a" });
    await run("allow", { request: "b" });
    await run("approveWrite", { query: "c" });
    await run("approveWrite", "d");
    now = 600;
    await run("allow", { request: "b" });

    assert.deepEqual(started, ["allow", "approveWrite", "allow"]);
  });

  it("can be tried again at once after a failure, and gives a script all that it asks for", async () => {
    await run("adopt", { id: "a" }, { isFromRow: true, succeeds: false });
    await run("adopt", { id: "a" }, { isFromRow: true });
    await run("retryTask", "a");
    await run("retryTask", "a");
    await Promise.all([run("newSession", { agent: "pi" }), run("newSession", { agent: "pi" })]);

    assert.equal(started.length, 6);
  });
});
