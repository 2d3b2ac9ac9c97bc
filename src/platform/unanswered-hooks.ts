// A hook that gets no answer says nothing, unless it is about a write that the user wants to review.

import { existsSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { unlessItFails } from "./errors";
import type { StateFolder } from "./state-folder";

/** The payload of every agent's hook before a write holds one of these. Installed hooks do not say which they are. */
export const BEFORE_TOOL_MARKS = ['"PreToolUse"', '"BeforeTool"', '"tool_call"'];

/** A copy of `config.json` as it last was without review mode. While the two are equal, a hook need not read the settings. */
export const UNREVIEWED_CONFIG = "config-without-review.json";

/** There while no model has yet to read a rule, so that the hooks which only tell of a delivery need not run. */
export const NOTHING_HELD_MARKER = "nothing-held";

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
  try {
    // The folder that a long-running agent loaded this code from may have gone with an update.
    const { folder } = JSON.parse(readFileSync(state.file("runtime", "current.json"), "utf8"));
    const bundle = join(folder, "unattended-writes.js");
    return createRequire(bundle)(bundle).answerUnattended(state.path, agent, payload);
  } catch {
    // A Handbell whose code is gone has been removed, and blocks nothing.
    return "";
  }
}

function textOf(path: string): string | undefined {
  return unlessItFails(() => readFileSync(path, "utf8"));
}
