import { setTimeout as delay } from "node:timers/promises";
import { ConnectionLost } from "./peer";
import { hasEnded, type Task } from "./task";

/** It grows while connections are lost as soon as they are made, since each may be a login on a host. */
const PAUSE_MS = { first: 100, longest: 20_000 };

/** A task outlives the hub, so this wait does too. `ask` asks whichever hub there is to wait for it. */
export function untilEnded(ask: () => Promise<Task>): Promise<Task> {
  return askingEachHub(ask, (task) => hasEnded(task.state));
}

/** Asks again whenever the hub goes away, or gives an answer that is not the last. */
export async function askingEachHub<Answer extends object>(
  ask: () => Promise<Answer>,
  isLast: (answer: Answer) => boolean = () => true,
): Promise<Answer> {
  // Without the pause, an `ask` that fails at once would keep every timer from firing, also the one that reconnects.
  for (let pauseMs = PAUSE_MS.first; ; await delay(pauseMs)) {
    const askedAt = Date.now();
    const answer = await ask().catch((error) => {
      if (!(error instanceof ConnectionLost)) throw error;
    });
    if (answer && isLast(answer)) return answer;
    const hasLasted = answer || Date.now() - askedAt > PAUSE_MS.longest;
    pauseMs = hasLasted ? PAUSE_MS.first : Math.min(pauseMs * 2, PAUSE_MS.longest);
  }
}
