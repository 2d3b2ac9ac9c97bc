// A hook that gets no answer says nothing, unless it is about a write that the user wants to review.
import { existsSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import type { StateFolder } from "./state-folder";

/** The payload of every agent's hook before a write holds one of these. Installed hooks do not say which they are. */
export const BEFORE_TOOL_MARKS = ['"PreToolUse"', '"BeforeTool"', '"tool_call"'];

/** A copy of `config.json` as it last was without review mode. While the two are equal, a hook need not read the settings. */
export const UNREVIEWED_CONFIG = "config-without-review.json";

/** Left by the extension's removal, until a window connects again. */
export const UNINSTALLED_MARKER = "uninstalled";

/** Turning review mode on takes no room on the disk, and a copy that is missing errs towards looking. */
export function noteReviewMode(state: StateFolder, configText: string, isOn: boolean): void {
  const path = state.file(UNREVIEWED_CONFIG);
  try {
    if (isOn) rmSync(path, { force: true });
    else if (textOf(path) !== configText) writeFileSync(path, configText, { mode: 0o600 });
  } catch {
    // Hooks then read the settings themselves.
  }
}

/** The launcher's script asks the same. */
export function mayNeedReview(state: StateFolder, payload: string): boolean {
  const config = state.file("config.json");
  if (!BEFORE_TOOL_MARKS.some((mark) => payload.includes(mark)) || !existsSync(config)) return false;
  const copy = textOf(state.file(UNREVIEWED_CONFIG));
  return copy === undefined || copy !== textOf(config);
}

/** What to print in the hub's place. Settings and rules are read by a bundle of its own, which no other hook loads. */
export function answerWithoutHub(state: StateFolder, agent: string, payload: string): string {
  if (!mayNeedReview(state, payload)) return "";
  // The folder that a long-running agent loaded this code from may have gone with an update.
  const { folder } = JSON.parse(textOf(state.file("runtime", "current.json")) ?? "{}");
  const bundle = join(String(folder), "unattended-writes.js");
  return existsSync(bundle) ? createRequire(bundle)(bundle).answerUnattended(state, agent, payload) : "";
}

function textOf(path: string): string | undefined {
  try {
    return readFileSync(path, "utf8");
  } catch {
    return undefined;
  }
}
