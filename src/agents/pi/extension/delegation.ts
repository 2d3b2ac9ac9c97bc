import { isInside } from "../../../platform/files";
import type { StateFolder } from "../../../platform/state-folder";
import { loadDelegation } from "../own-tools";
import type { DelegatingApi, Events } from "./delegation-api";
import { receiveMessages } from "./inbox";
import { showTasks } from "./tasks";

/** Gives a session Handbell's tools, its messages, and a view of its tasks. */
export function offerDelegation(api: object, events: Events, state: StateFolder): void {
  const pi = api as DelegatingApi;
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
