import assert from "node:assert/strict";
import { ConnectionLost } from "../../src/protocol/peer";
import { untilEnded } from "../../src/protocol/task-waiting";

describe("waiting for a task", () => {
  it("lets the timer that reconnects fire while every request fails at once", async () => {
    let [isConnected, asked] = [false, 0];
    setTimeout(() => {
      isConnected = true;
    }, 0);

    const task = await untilEnded(async () => {
      assert.ok(++asked < 1000, "it spins");
      if (!isConnected) throw new ConnectionLost();
      return { state: "completed" };
    });

    assert.deepEqual(task, { state: "completed" });
  });

  it("ends with any other error", async () => {
    await assert.rejects(
      untilEnded(() => Promise.reject(new Error("No such task"))),
      /No such task/,
    );
  });
});
