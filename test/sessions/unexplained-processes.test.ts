import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { agentNamed } from "../../src/agents";
import { processes } from "../../src/platform/processes";
import { unexplainedAmong } from "../../src/sessions/unexplained-processes";

describe("an agent's process that has named no session", () => {
  it("casts no doubt if it has ended since it was listed", async () => {
    const child = spawn(process.execPath, ["-e", "process.stdin.resume()"], { env: {} });
    await once(child, "spawn");
    const listed = [{ ...(await processes.find(child.pid, true)), command: "pi" }];
    const unexplained = () => unexplainedAmong(listed, agentNamed("pi"), { owners: [], terminals: [], tasks: [] });
    const whileRunning = await unexplained();

    child.stdin.end();
    await once(child, "exit");

    assert.deepEqual([whileRunning.length, await unexplained()], [1, []]);
  });
});
