import assert from "node:assert/strict";
import { checkIfTimedOut, isProbe, runProbe } from "../../src/agents/probes";
import { processes } from "../../src/platform/processes";
import { until } from "../support/until";

describe("a run of an agent's program for Handbell's own ends", () => {
  const node = { path: "node", executable: process.execPath, leadingArguments: ["-e"] };
  const run = (script: string, timeoutMs: number) =>
    runProbe(node, [script], { env: {}, timeoutMs }).catch((error) => error);

  it("is a note if it runs out of time, and not if it fails", async () => {
    const [slow, broken] = [await run("setInterval(() => {}, 999)", 50), await run("process.exit(1)", 60_000)];

    assert.deepEqual([checkIfTimedOut(slow).status, checkIfTimedOut(broken)], ["note", undefined]);
  });

  it("is told from a session, and so is what runs below it", async () => {
    const ended = run("setInterval(() => {}, 999) // a probe", 60_000);
    const probe = await until("it to run", async () =>
      (await processes.list(true)).find(
        ({ parentPid, command }) => parentPid === process.pid && command.includes("a probe"),
      ),
    );
    process.kill(probe.pid);
    await ended;
    const running = [probe, { ...probe, pid: -1, parentPid: probe.pid }, { ...probe, pid: -2 }];

    assert.deepEqual(
      running.map((info) => isProbe(info, running)),
      [true, true, false],
    );
  });
});
