import { listOf, stringOf } from "../../../platform/json";
import type { DelegatingApi, Events } from "./api";
import type { HubLine } from "./line";

/** Lets the hub check a turn's work. pi waits for this, and answers a message that is queued meanwhile in the same run. */
export function checkWork(pi: DelegatingApi, events: Events, line: HubLine): void {
  events.on("agent_end", async ({ messages }, context) => {
    const { signal } = context;
    const { stopReason } = listOf(messages).findLast(({ role }) => role === "assistant") ?? {};
    if (stopReason !== "stop" || signal?.aborted) return;
    const content = stringOf((await line.send(line.messageAbout(context, "agent_end"), signal))?.text);
    if (content && !signal?.aborted)
      pi.sendMessage({ customType: "handbell", content, display: true }, { deliverAs: "followUp", triggerTurn: true });
  });
}
