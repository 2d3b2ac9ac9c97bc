// This runs inside the user's pi, where a handler that throws blocks a tool and an error in a timer ends the program.

import { isInside } from "../../platform/files";
import { StateFolder } from "../../platform/state-folder";
import type { DelegatingApi, Events, ExtensionApi } from "./extension/api";
import { checkWork } from "./extension/checks";
import { holdWrites } from "./extension/holds";
import { receiveMessages } from "./extension/inbox";
import { reportLifecycle } from "./extension/lifecycle";
import { HubLine } from "./extension/line";
import { showTasks } from "./extension/tasks";
import { loadDelegation } from "./own-tools";

const ROLL_CALL = "handbell:roll-call";

export function activate(pi: ExtensionApi & DelegatingApi, stateFolder: string): void {
  if (!isFirstCopy(pi)) return;
  const state = new StateFolder(stateFolder);
  const line = new HubLine(state);
  const harmless: ExtensionApi = {
    on: (name, handler) =>
      pi.on(name, async (event, context) => {
        try {
          return await handler(event, context);
        } catch {
          return undefined;
        }
      }),
  };
  checkWork(pi, harmless, line);
  reportLifecycle(harmless, line);
  holdWrites(harmless, line);
  offerDelegation(pi, harmless, state);
}

/** A connected pi that Handbell starts finds two loaders. The extensions of one session share an event bus. */
function isFirstCopy(pi: ExtensionApi): boolean {
  const call = { isAnswered: false };
  pi.events?.emit(ROLL_CALL, call);
  if (call.isAnswered) return false;
  const stopAnswering = pi.events?.on(ROLL_CALL, (later) => Object.assign(later as object, { isAnswered: true }));
  pi.on("session_shutdown", () => stopAnswering?.());
  return true;
}

/** Gives a session Handbell's tools, its messages, and a view of its tasks. */
function offerDelegation(pi: DelegatingApi, events: Events, state: StateFolder): void {
  let hasTools = false;
  events.on("before_agent_start", (_, { hasUI, sessionManager }) => {
    // A task's own extension knows whether it may delegate.
    const isTask = !hasUI && isInside(state.path, sessionManager.getSessionFile() ?? "/");
    if (hasTools || isTask) return;
    loadDelegation(state).registerTools(pi, state, false);
    hasTools = true;
  });
  receiveMessages(pi, events, state);
  showTasks(pi, events, state);
}
