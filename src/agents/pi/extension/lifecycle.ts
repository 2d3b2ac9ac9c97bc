import { type Fields, listOf } from "../../../platform/json";
import type { EventName } from "../hooks";
import type { ExtensionApi, ExtensionContext } from "./api";
import type { HubLine } from "./line";

/** A pi without `agent_settled` does not say whether it will go on after `agent_end`. It waits up to 8 s to retry. */
const QUIET_AFTER_END_MS = 300;
const QUIET_AFTER_ERROR_MS = 10_000;

/** Shared by all copies of this module, since Handbell may be upgraded while pi runs. */
const MAIN_SESSION = Symbol.for("handbell.pi.mainSession");
const shared = globalThis as { [MAIN_SESSION]?: object };

/** Tells the hub what one session does. An extension may run further sessions in the same process, each with its own `pi`. */
export function reportLifecycle(pi: ExtensionApi, line: HubLine): void {
  let isRunning = false;
  let ending: Fields = {};
  let fallback: NodeJS.Timeout | undefined;
  const isMain = () => shared[MAIN_SESSION] === pi;

  const report = (context: ExtensionContext, event: EventName, details?: Fields) => {
    const message = line.messageAbout(context, event, details);
    if (isMain()) line.remember(message);
    void line.send(message);
  };

  const settle = (context: ExtensionContext, aborted: unknown) => {
    clearTimeout(fallback);
    if (!isRunning) return;
    isRunning = false;
    // An inner session is disposed of without a word, so it counts as open only while it runs.
    if (isMain()) report(context, "agent_settled", aborted ? { aborted } : ending);
    else report(context, "session_shutdown");
  };

  const settleOnceIdle = (context: ExtensionContext, afterMs: number) => {
    fallback = setTimeout(() => {
      try {
        if (context.isIdle?.() ?? true) settle(context, false);
        else settleOnceIdle(context, QUIET_AFTER_END_MS);
      } catch {
        // The session has been replaced meanwhile.
      }
    }, afterMs).unref();
  };

  pi.on("session_start", (_, context) => {
    if (context.hasUI !== false || !shared[MAIN_SESSION]) shared[MAIN_SESSION] = pi;
    if (isMain()) report(context, "session_start");
  });
  pi.on("agent_start", (_, context) => {
    clearTimeout(fallback);
    isRunning = true;
    report(context, "agent_start");
  });
  pi.on("agent_end", ({ messages }, context) => {
    const { stopReason, errorMessage } = listOf(messages).findLast(({ role }) => role === "assistant") ?? {};
    // Older versions do not say so in `agent_settled`, and record Esc during a tool as an error.
    const aborted = stopReason === "aborted" || context.signal?.aborted === true;
    ending = { aborted, error: stopReason === "error" ? errorMessage : undefined };
    settleOnceIdle(context, stopReason === "error" ? QUIET_AFTER_ERROR_MS : QUIET_AFTER_END_MS);
  });
  pi.on("agent_settled", ({ aborted }, context) => settle(context, aborted));

  pi.on("ui_prompt_start", ({ kind, title }, context) => {
    // Between turns, an extension's own view is one that the user has just opened.
    if (isRunning || kind !== "custom") report(context, "ui_prompt_start", { title });
  });
  pi.on("ui_prompt_end", (_, context) => report(context, "ui_prompt_end", { isRunning }));

  pi.on("session_shutdown", ({ reason }, context) => {
    clearTimeout(fallback);
    if (reason !== "reload") report(context, "session_shutdown");
    if (isMain()) shared[MAIN_SESSION] = undefined;
  });
}
