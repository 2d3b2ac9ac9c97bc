import { launcherPath } from "../../platform/installation/launchers";
import { stringOf } from "../../platform/json";
import type { StateFolder } from "../../platform/state-folder";
import { doorbellPath, type Fetching } from "../inbox";
import { hookHandler } from "./hook-handler";

const WAKE = 2;

export const inbox: Fetching = {
  fetchesFor: (payload) =>
    payload.hook_event_name === "FileChanged" && /[\\/]doorbells[\\/]claude\.\d+$/.test(String(payload.file_path))
      ? stringOf(payload.session_id)
      : undefined,
  isReceipt: ({ type }) => type === "user" || type === "attachment",
};

/**
 * Claude watches the paths that a hook names, and a FileChanged hook that exits with 2 wakes it with its stderr.
 * These are plain shell, so that a session which starts with no hub can be woken too. Windows has no such shell.
 */
export function inboxHooks(state: StateFolder): Record<string, object[]> {
  if (process.platform === "win32") return {};
  const shell = (script: string, args: string[], more = {}) => [
    { hooks: [{ ...hookHandler({ program: "/bin/sh", args: ["-c", script, ...args] }), ...more }] },
  ];
  const doorbell = doorbellPath(state, "claude", "");
  const watch = (hookEventName: string) => {
    const [before = "", after = ""] = JSON.stringify({
      hookSpecificOutput: { hookEventName, watchPaths: [`${doorbell}\0`] },
    }).split("\\u0000");
    return shell(`cat >/dev/null; touch "$0$PPID" 2>/dev/null && printf '%s%s%s' "$1" "$PPID" "$2"; exit 0`, [
      doorbell,
      before,
      after,
    ]);
  };
  const fetch = `[ -x "$0" ] || { cat >/dev/null; exit 0; }; text=$("$0" claude); [ -z "$text" ] && exit 0; printf %s "$text" >&2; exit ${WAKE}`;
  return {
    SessionStart: watch("SessionStart"),
    // A change of folder drops the watch.
    CwdChanged: watch("CwdChanged"),
    FileChanged: shell(fetch, [launcherPath(state, "handbell-hook")], {
      asyncRewake: true,
      rewakeMessage: "Handbell:",
      rewakeSummary: "Message from Handbell",
    }),
  };
}
