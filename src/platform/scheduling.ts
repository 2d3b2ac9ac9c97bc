import { setTimeout as delay, setImmediate as nextTurn } from "node:timers/promises";
import { awakeTimeoutSignal } from "./awake-time";

/** Runs `job` one at a time. Callers who arrive during a run share the next, so each sees a run that began after its call. */
export function coalesced(job: () => Promise<void>): () => Promise<void> {
  let running: Promise<unknown> = Promise.resolve();
  let next: Promise<void> | undefined;
  return () => {
    next ??= running.then(() => {
      const run = next;
      next = undefined;
      running = run?.catch(() => {}) ?? running;
      return job();
    });
    return next;
  };
}

/** Calls `action` once, `ms` after the first of a burst of calls. */
export function batched(ms: number, action: () => void): () => void {
  let isScheduled = false;
  return () => {
    if (isScheduled) return;
    isScheduled = true;
    setTimeout(() => {
      isScheduled = false;
      action();
    }, ms);
  };
}

/** Runs jobs that share a key one after another. */
export class KeyedQueue {
  private readonly last = new Map<string, Promise<unknown>>();

  run<Result>(key: string, job: () => Promise<Result>): Promise<Result> {
    const result = (this.last.get(key) ?? Promise.resolve()).then(job);
    const settled: Promise<unknown> = result
      .catch(() => {})
      .then(() => this.last.get(key) === settled && this.last.delete(key));
    this.last.set(key, settled);
    return result;
  }
}

/** For long loops of synchronous work: await the result now and then, and other requests are served meanwhile. */
export function timeSlicer(sliceMs = 10): () => Promise<void> {
  let since = performance.now();
  return async () => {
    if (performance.now() - since < sliceMs) return;
    await nextTurn();
    since = performance.now();
  };
}

/** For what gives no event: asks until `check` finds something or the time is up. */
export async function poll<Found>(
  check: () => Promise<Found | undefined | false> | Found | undefined | false,
  timeoutMs: number,
  intervalMs = 20,
): Promise<Found | undefined> {
  const deadline = awakeTimeoutSignal(timeoutMs);
  for (; ; await delay(intervalMs)) {
    const found = await check();
    if (found !== undefined && found !== false) return found;
    if (timeoutMs <= 0 || deadline.aborted) return undefined;
  }
}
