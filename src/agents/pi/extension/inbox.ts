import type { StateFolder } from "../../../platform/state-folder";
import { fetchMessages, listenToDoorbell } from "../../connecting/inside-agent";
import type { DelegatingApi, Events, ExtensionContext } from "./api";

/** Wakes the session with its messages. One that is fetched and cannot be shown at once is dropped: the hub sends it again. */
export function receiveMessages(pi: DelegatingApi, events: Events, state: StateFolder): void {
  let stopListening: (() => void) | undefined;

  const answer = async (context: ExtensionContext) => {
    // Esc would discard a follow-up that waits behind a turn.
    if (context.isIdle?.() === false) return;
    const content = await fetchMessages(state, "pi", context.sessionManager.getSessionId());
    if (!content || !stopListening || context.isIdle?.() === false) return;
    pi.sendMessage({ customType: "handbell", content, display: true }, { deliverAs: "followUp", triggerTurn: true });
  };

  const stop = () => {
    stopListening?.();
    stopListening = undefined;
  };

  events.on("session_start", (_, context) => {
    if (!context.hasUI) return;
    stop();
    stopListening = listenToDoorbell(state, "pi", () => answer(context));
  });
  events.on("session_shutdown", stop);
}
