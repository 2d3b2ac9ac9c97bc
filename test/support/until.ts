import { setTimeout as delay } from "node:timers/promises";

const TIMEOUT_MS = 60_000;

/** Waits until `check` gives something truthy without throwing. `explain` adds to the failure what was there instead. */
export async function until<Found>(
  what: string,
  check: () => Found | Promise<Found>,
  explain: () => unknown = () => "",
): Promise<NonNullable<Found>> {
  const deadline = Date.now() + TIMEOUT_MS;
  // A costly check is made less often, so that it leaves the cores to what it waits for.
  for (let lastError, began; ; await delay(Math.min(1000, 50 + Date.now() - began))) {
    began = Date.now();
    try {
      const found = await check();
      if (found) return found;
    } catch (error) {
      lastError = error;
    }
    if (Date.now() > deadline)
      throw new Error(`Timed out waiting for ${what}.\n${await explain()}`, { cause: lastError });
  }
}

/** For what must not happen: `check` has to hold at every look for this long. */
export async function throughout(milliseconds: number, check: () => unknown) {
  for (const end = Date.now() + milliseconds; Date.now() < end; await delay(100)) await check();
}
