// While the machine sleeps, nobody can answer, so that time counts against nobody. No system tells of a sleep in the same
// way as the next, and some let their timers run on through it. All show it as a gap between two steps of a timer.

const STEP_MS = 500;
/** A step that takes this long was interrupted. */
const SLEEP_MS = 2000;
const MAX_REMEMBERED_SLEEPS = 100;

/** `setTimeout`, to which a sleep of any length counts as one step. Returns the function that cancels it. */
export function setAwakeTimeout(action: () => unknown, milliseconds: number, { ref = true } = {}): () => void {
  let timer: NodeJS.Timeout;
  const wait = (left: number) => {
    timer = left > STEP_MS ? setTimeout(wait, STEP_MS, left - STEP_MS) : setTimeout(action, left);
    if (!ref) timer.unref();
  };
  wait(milliseconds);
  return () => clearTimeout(timer);
}

/** What `promise` gives, or nothing once the time is up. */
export function within<Result>(milliseconds: number, promise: Promise<Result>): Promise<Result | undefined> {
  return new Promise((resolve, reject) => {
    promise.then(resolve, reject).finally(setAwakeTimeout(() => resolve(undefined), milliseconds));
  });
}

/** In place of `AbortSignal.timeout`. */
export function awakeTimeoutSignal(milliseconds: number): AbortSignal {
  const controller = new AbortController();
  setAwakeTimeout(() => controller.abort(), milliseconds, { ref: false });
  return controller.signal;
}

const sleeps: { from: number; to: number }[] = [];
let lastAwakeAt: number | undefined;

/** From now on, `awakeSince` knows of each sleep. */
export function watchForSleep(): void {
  lastAwakeAt = Date.now();
  setInterval(noteAwake, STEP_MS * 2).unref();
}

/** The milliseconds since a time by the clock, less those spent asleep. */
export function awakeSince(time: number): number {
  const now = noteAwake();
  return sleeps.reduce((awake, { from, to }) => awake - Math.max(0, to - Math.max(from, time)), now - time);
}

function noteAwake(): number {
  const now = Date.now();
  if (lastAwakeAt === undefined) return now;
  if (now - lastAwakeAt > SLEEP_MS && sleeps.push({ from: lastAwakeAt, to: now }) > MAX_REMEMBERED_SLEEPS)
    sleeps.shift();
  lastAwakeAt = now;
  return now;
}
