import { existsSync } from "node:fs";
import type { StateFolder } from "../state-folder";
import { isRemovedByNpm } from "./runtime";

/** Left by the extension's removal, until a window connects again. */
export const UNINSTALLED_MARKER = "uninstalled";

/** Its hooks and its copy in the state folder may still run, but nobody is left to review a write. */
export function isUninstalled(state: StateFolder): boolean {
  return existsSync(state.file(UNINSTALLED_MARKER)) || isRemovedByNpm(state);
}
