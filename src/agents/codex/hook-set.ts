import { createHash } from "node:crypto";
import { type HookMode, hookCommand } from "../../platform/installation/launchers";
import type { StateFolder } from "../../platform/state-folder";
import { WRITE_HOOK_TIMEOUT_SECONDS } from "../../protocol/context";
import { CHECK_HOOK_TIMEOUT_SECONDS } from "../../protocol/turns/check";

/** The most that Codex gives to `Interrupt` and `SessionEnd`. A higher number would be lowered, and so hashed differently. */
const TIMEOUT_SECONDS = 3;

/** Its keys stand in alphabetical order, which is how Codex hashes them. */
interface Group {
  hooks: [{ additionalContextLimit?: number; async: false; command: string; timeout: number; type: "command" }];
  matcher?: string;
}

/** Hooks by their event, as Codex's settings have them. */
export type HookSet = Record<string, Group[]>;

export function hookGroup(
  command: string,
  options: { matcher?: string; wholeContext?: true; timeout?: number } = {},
): Group {
  const { matcher, wholeContext, timeout = TIMEOUT_SECONDS } = options;
  // Codex otherwise moves long context into a file, and shows the model only its ends.
  const limit = wholeContext && { additionalContextLimit: 0 };
  return { hooks: [{ ...limit, async: false, command, timeout, type: "command" }], ...(matcher && { matcher }) };
}

/** Codex waits for each: one that ran late could undo what the transcript has said since. */
export function handbellHooks(state: StateFolder): HookSet {
  const line = (mode?: HookMode) => hookCommand(state, "codex", mode).line;
  const always = [hookGroup(line())];
  const adding = [hookGroup(line(), { wholeContext: true })];
  return {
    SessionStart: adding,
    UserPromptSubmit: adding,
    PreToolUse: [
      hookGroup(line(), { matcher: "apply_patch", wholeContext: true, timeout: WRITE_HOOK_TIMEOUT_SECONDS }),
      hookGroup(line(), { matcher: "^Bash$" }),
    ],
    PostToolUse: [
      hookGroup(line(), { matcher: "^apply_patch$", wholeContext: true, timeout: CHECK_HOOK_TIMEOUT_SECONDS }),
      hookGroup(line(), { matcher: "^Bash$", wholeContext: true }),
    ],
    // It keeps the model waiting while one of its calls waits for the user.
    PreModelRequest: [hookGroup(line(), { timeout: WRITE_HOOK_TIMEOUT_SECONDS })],
    PostCompact: always,
    // The transcript does not tell of it, so a hub that starts later must find it written down.
    PermissionRequest: [hookGroup(line("remember"))],
    Stop: [hookGroup(line(), { timeout: CHECK_HOOK_TIMEOUT_SECONDS })],
    Interrupt: always,
    SessionEnd: always,
  };
}

/** Older versions lack this event, and the transcript stands in for it. */
export function neededOf(hooks: HookSet): HookSet {
  return { ...hooks, PreModelRequest: [] };
}

/** Codex runs a hook only if `hooks.state` has the hash of its definition, under a key that says where it is defined. */
export function trustIn(hooks: HookSet, source: string): Record<string, { trusted_hash: string }> {
  const entries = Object.entries(hooks).flatMap(([event, groups]) =>
    groups.map((group, index) => {
      const name = event.replace(/\B[A-Z]/g, "_$&").toLowerCase();
      const definition = JSON.stringify({ event_name: name, ...group });
      const hash = createHash("sha256").update(definition).digest("hex");
      return [`${source}:${name}:${index}:0`, { trusted_hash: `sha256:${hash}` }] as const;
    }),
  );
  return Object.fromEntries(entries);
}
