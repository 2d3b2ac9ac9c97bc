import { join } from "node:path";
import { TOKEN_KINDS } from "../src/protocol/usage";
import { PROJECT } from "../test/support/tools";
import type { World } from "../test/support/world";
import { AGENTS } from "./history";
import {
  forgetState,
  median,
  ms,
  report,
  reportSpeedup,
  runSync,
  USUAL_SESSIONS,
  usageOf,
  withHistory,
} from "./measure";

const MAX_HUB_MEGABYTES = 200;

/** As a user runs it: its own script starts the native program. */
const runCcusage = (world: World, ...args: string[]) =>
  JSON.parse(runSync(world, join(PROJECT, "bench/node_modules/.bin/ccusage"), [...args, "--json", "--offline"]));
const runUsage = (world: World, ...args: string[]) =>
  JSON.parse(runSync(world, world.tools.node, [join(world.tools.dist, "cli.js"), "usage", "--json", ...args]));

function compareFigures(world: World): void {
  for (const ours of runUsage(world, "--by", "agent").rows) {
    const { totals } = runCcusage(world, ours.key, "daily");
    const theirs = {
      input: totals.inputTokens,
      output: totals.outputTokens,
      cacheRead: totals.cacheReadTokens,
      cacheWrite: totals.cacheCreationTokens,
    };
    const differences = TOKEN_KINDS.filter((kind) => ours[kind] !== theirs[kind]).map(
      (kind) => `${kind} ${ours[kind]} against ${theirs[kind]}`,
    );
    const cost = totals.totalCost ?? totals.costUSD;
    report(
      `Usage of ${ours.key}, beside ccusage`,
      "the same tokens, cost within 1%",
      `${differences.join(", ") || "the same tokens"}; $${ours.costUsd.toFixed(2)} against $${cost.toFixed(2)}`,
      differences.length === 0 && Math.abs(ours.costUsd / cost - 1) <= 0.01,
    );
  }
}

export async function compareUsageTimes(world: World, sessions: number, runs: number): Promise<void> {
  const of = `${sessions.toLocaleString("en")} sessions`;
  const theirs = await median(runs, () => runCcusage(world, "daily"));
  const first = await median(
    runs,
    () => runUsage(world),
    () => forgetState(world),
  );
  const measured = `${ms(first)} against ${ms(theirs)}: ${(first / theirs).toFixed(1)} times`;
  report(`\`usage\`, first run ever, ${of}`, "at most 5 times ccusage's time", measured, first <= 5 * theirs);
  reportSpeedup(`\`usage\`, hub running, ${of}`, 4, await median(7, () => runUsage(world)), "ccusage", theirs);
  for (const _ of [1, 2, 3]) runSync(world, world.tools.node, [join(world.tools.dist, "cli.js"), "sessions", "--json"]);
  const { peakMegabytes: megabytes } = usageOf((await world.json(["hub", "status"])).pid);
  report(
    `The hub's most memory through all that and three listings`,
    `under ${MAX_HUB_MEGABYTES} MB`,
    `${megabytes.toFixed(0)} MB`,
    megabytes < MAX_HUB_MEGABYTES,
  );
}

export function usage(): Promise<void> {
  return withHistory(AGENTS, USUAL_SESSIONS, async (world) => {
    await compareUsageTimes(world, USUAL_SESSIONS, 3);
    compareFigures(world);
  });
}
