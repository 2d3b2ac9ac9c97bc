import { setTimeout as delay } from "node:timers/promises";
import { ConnectionLost } from "./peer";
import { hasEnded, type Task } from "./task";

const PAUSE_MS = 100;

/** A task outlives the hub, so this wait does too. `ask` asks whichever hub there is to wait for it. */
export async function untilEnded(ask: () => Promise<Task>): Promise<Task> {
  // Without the pause, an `ask` that fails at once would keep every timer from firing, also the one that reconnects.
  for (; ; await delay(PAUSE_MS)) {
    const task = await ask().catch((error) => {
      if (!(error instanceof ConnectionLost)) throw error;
    });
    if (task && hasEnded(task.state)) return task;
  }
}
