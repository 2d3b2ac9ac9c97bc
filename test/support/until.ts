import { setTimeout as delay } from "node:timers/promises";

const TIMEOUT_MS = 60_000;

/** Waits until `check`, which must only look, gives something truthy. `explain` adds to the failure what was there instead. */
export async function until<Found>(
  what: string,
  check: () => Found | Promise<Found>,
  explain: () => unknown = () => "",
): Promise<NonNullable<Found>> {
  const deadline = Date.now() + TIMEOUT_MS;
  // A costly check is made less often, so that it leaves the cores to what it waits for.
  for (let began = Date.now(); ; began = Date.now()) {
    const found = await check();
    if (found) return found;
    if (Date.now() > deadline) throw new Error(`Timed out waiting for ${what}.\n${await explain()}`);
    await delay(Math.min(1000, 50 + 7 * (Date.now() - began)));
  }
}

/** For what must not happen: `check` has to hold at every look for this long. */
export async function throughout(milliseconds: number, check: () => unknown) {
  for (const end = Date.now() + milliseconds; Date.now() < end; await delay(200)) await check();
  await check();
}
