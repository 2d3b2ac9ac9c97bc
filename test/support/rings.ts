import assert from "node:assert/strict";
import { SETTLE_MS } from "../../src/sessions/bell";
import { throughout, until } from "./until";

/** Longer than the bell takes to settle and merge. Only time can show that it stays silent. */
export const RING_WINDOW_MS = 2 * SETTLE_MS;

/** Waits for these rings, which are all so far. One too many shows here at the next call, or in `ringsStay`. */
export async function ringsReach(rings: { event: string }[], events: string[]) {
  await until(
    `the rings ${events}`,
    () => rings.length >= events.length,
    () => JSON.stringify(rings),
  );
  assert.deepEqual(
    rings.map(({ event }) => event),
    events,
  );
}

export async function ringsStay(rings: { event: string }[], events: string[]) {
  await ringsReach(rings, events);
  await throughout(RING_WINDOW_MS, () => ringsReach(rings, events));
}
