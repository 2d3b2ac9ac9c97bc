import { setTimeout as delay } from "node:timers/promises";

const TIMEOUT_MS = 60_000;

/** Waits until `check` gives something truthy without throwing. `explain` adds to the failure what was there instead. */
export async function until<Found>(
  what: string,
  check: () => Found | Promise<Found>,
  explain: () => unknown = () => "",
): Promise<NonNullable<Found>> {
  const deadline = Date.now() + TIMEOUT_MS;
  for (let lastError; ; await delay(50)) {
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
