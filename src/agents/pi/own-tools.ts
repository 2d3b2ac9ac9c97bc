import { createRequire } from "node:module";
import { join } from "node:path";
import { currentRuntime } from "../../platform/installation/runtime";
import type { StateFolder } from "../../platform/state-folder";
import type * as Delegation from "./delegation-main";

/** From the current build, since an upgrade removes the one that a pi has started with. */
export function loadDelegation(state: StateFolder): typeof Delegation {
  return createRequire(__filename)(join(currentRuntime(state)?.folder ?? __dirname, "pi-delegation.js"));
}
