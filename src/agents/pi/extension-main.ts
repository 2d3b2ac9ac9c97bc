// This runs inside the user's pi, where a handler that throws blocks a tool and an error in a timer ends the program.

import { StateFolder } from "../../platform/state-folder";
import type { ExtensionApi } from "./extension/api";
import { offerDelegation } from "./extension/delegation";
import { holdWrites } from "./extension/holds";
import { reportLifecycle } from "./extension/lifecycle";
import { HubLine } from "./extension/line";

const ROLL_CALL = "handbell:roll-call";

export function activate(pi: ExtensionApi, stateFolder: string): void {
  if (!isFirstCopy(pi)) return;
  const line = new HubLine(new StateFolder(stateFolder));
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
  reportLifecycle(harmless, line);
  holdWrites(harmless, line);
  offerDelegation(pi, harmless, new StateFolder(stateFolder));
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
