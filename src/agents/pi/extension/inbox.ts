import { type FSWatcher, rmSync, watch, writeFileSync } from "node:fs";
import { askHub } from "../../../platform/hook-call";
import type { StateFolder } from "../../../platform/state-folder";
import { doorbellPath } from "../../inbox";
import { FETCH_EVENT } from "../inbox";
import type { DelegatingApi, Events, ExtensionContext } from "./api";

const DEADLINE_MS = 5000;

/** Wakes the session with its messages. One that is fetched and cannot be shown at once is dropped: the hub sends it again. */
export function receiveMessages(pi: DelegatingApi, events: Events, state: StateFolder): void {
  const doorbell = doorbellPath(state, "pi", process.pid);
  let watcher: FSWatcher | undefined;

  const answer = async (context: ExtensionContext) => {
    // Esc would discard a follow-up that waits behind a turn.
    if (context.isIdle?.() === false) return;
    const payload = JSON.stringify({ event: FETCH_EVENT, sessionId: context.sessionManager.getSessionId() });
    const content = await askHub(state, { agent: "pi", payload, pid: process.pid, at: Date.now() }, DEADLINE_MS);
    if (!content || !watcher || context.isIdle?.() === false) return;
    pi.sendMessage({ customType: "handbell", content, display: true }, { deliverAs: "followUp", triggerTurn: true });
  };

  const stop = () => {
    if (!watcher) return;
    watcher.close();
    watcher = undefined;
    rmSync(doorbell, { force: true });
  };

  events.on("session_start", (_, context) => {
    if (!context.hasUI) return;
    stop();
    writeFileSync(doorbell, "", { mode: 0o600 });
    try {
      // Everything of a session that has been replaced throws.
      watcher = watch(doorbell, { persistent: false }, (change) => {
        if (change === "change") answer(context).catch(() => {});
      }).on("error", () => {});
    } catch {
      // With no doorbell, the session is known to be one that cannot be woken.
      rmSync(doorbell);
    }
  });
  events.on("session_shutdown", stop);
}
