import assert from "node:assert/strict";
import { rmSync } from "node:fs";
import { join } from "node:path";
import { PROJECT } from "../test/support/tools";
import type { World } from "../test/support/world";
import { median, reportSpeedup, runSync, USUAL_SESSIONS, withHistory } from "./measure";

const PEERS = {
  claude: `const { listSessions: list } = await import(${JSON.stringify(join(PROJECT, "bench/node_modules/@anthropic-ai/claude-agent-sdk/sdk.mjs"))});`,
  pi: `const { SessionManager } = await import(${JSON.stringify(join(PROJECT, "test/agent-clis/node_modules/@earendil-works/pi-coding-agent/dist/index.js"))});
    const list = () => SessionManager.listAll();`,
};

const runPeer = (world: World, agent: string, script: string) =>
  runSync(world, world.tools.node, ["--input-type=module", "-e", PEERS[agent] + script]);

/** Both sides list the same history, of the peer's own agent. */
async function compareRequests(world: World, agent: string, peer: string, times: number): Promise<void> {
  const timed =
    "const times = []; let found; for (const _ of [1, 2, 3]) { const start = performance.now(); found = await list(); times.push(performance.now() - start); }";
  const theirs = JSON.parse(
    runPeer(
      world,
      agent,
      `${timed} console.log(JSON.stringify({ count: found.length, time: times.sort((a, b) => a - b)[1] }))`,
    ),
  );
  await world.ask("completeIndex", {});
  assert.deepEqual([theirs.count, (await world.sessions()).length], [USUAL_SESSIONS, USUAL_SESSIONS]);
  reportSpeedup(
    `List ${agent}'s sessions, request to a running hub`,
    times,
    await median(41, () => world.ask("sessions", {})),
    peer,
    theirs.time,
  );
}

export async function listing(): Promise<void> {
  await withHistory(["claude"], USUAL_SESSIONS, async (world) => {
    await compareRequests(world, "claude", "`listSessions()`", 50);
    const theirs = await median(5, () => runPeer(world, "claude", "console.log(JSON.stringify(await list()))"));
    const list = () =>
      assert.equal(
        JSON.parse(runSync(world, world.tools.node, [join(world.tools.dist, "cli.js"), "sessions", "--json"])).length,
        USUAL_SESSIONS,
      );
    const stop = () => world.json(["hub", "stop"]);
    const forget = () => stop().then(() => rmSync(world.stateFolder, { recursive: true, maxRetries: 5 }));
    for (const [when, times, prepare] of [
      ["hub running", 5],
      ["hub stopped, index on disk", 3, stop],
      ["first run ever", 2, forget],
    ] as const) {
      reportSpeedup(`\`sessions --json\`, ${when}`, times, await median(7, list, prepare), "the SDK's process", theirs);
    }
  });
  await withHistory(["pi"], USUAL_SESSIONS, (world) => compareRequests(world, "pi", "`listAll()`", 20));
}
