import { statOf } from "../files";
import type { StateFolder } from "../state-folder";
import { shellQuote } from "../text";
import { CMD } from "../windows/programs";
import { IDLE_MCP_SERVER } from "./idle-mcp-server";

const WINDOWS = process.platform === "win32";
const LAUNCHERS = ["handbell", "handbell-hook", "handbell-gate"] as const;
const OWNER_MAY_EXECUTE = 0o100;

/**
 * `remember` and `forget` keep the process's presence file, from which a hub that starts later learns of the session.
 * `if-held` marks a frequent hook that matters only while a write is held, and otherwise starts no runtime.
 * `unwaited` marks one that may arrive after later ones, and so must tell when it began.
 * `ask` waits for a person's answer to a permission prompt, if the hub says at once that it may.
 */
export type HookMode = "remember" | "forget" | "if-held" | "unwaited" | "ask";

/** The scripts that agents and shells run. Their paths never change; what they point at does. */
export function launcherPath(state: StateFolder, name: (typeof LAUNCHERS)[number]): string {
  return state.file("bin", WINDOWS ? `${name}.cmd` : name);
}

export function unusableLaunchers(state: StateFolder): string[] {
  return LAUNCHERS.map((name) => launcherPath(state, name)).filter((path) => {
    const stat = statOf(path);
    return !stat?.size || !(WINDOWS || stat.mode & OWNER_MAY_EXECUTE);
  });
}

/** How an agent runs the hook, as a program with arguments and as a line for a shell. Both are silent if Handbell is gone. */
export function hookCommand(state: StateFolder, agent: string, mode?: HookMode) {
  const launcher = launcherPath(state, "handbell-hook");
  const words = mode ? [agent, mode] : [agent];
  if (WINDOWS) {
    const args = ["/d", "/c", "if", "exist", launcher, "call", launcher, ...words];
    const quoted = args.map((arg) => (arg === launcher ? `"${arg}"` : arg));
    return { program: CMD, args, line: `${CMD} ${quoted.join(" ")}` };
  }
  // Stdin is always read to its end: an agent takes a broken pipe for a failed hook.
  const guarded = (path: string, rest: string) => `[ -x ${path} ] && exec ${path} ${rest}; cat >/dev/null; exit 0`;
  return {
    program: "/bin/sh",
    args: ["-c", guarded('"$0"', '"$@"'), launcher, ...words],
    line: guarded(shellQuote(launcher), words.join(" ")),
  };
}

/**
 * How an agent runs Handbell's MCP server. A task's has only the tools for tasks.
 * Only a Handbell that is gone is stood in for: one that fails must be seen to fail.
 */
export function mcpCommand(state: StateFolder, forTask = false): { program: string; args: string[] } {
  const words = [launcherPath(state, "handbell"), "mcp", ...(forTask ? ["--task"] : [])];
  return WINDOWS
    ? { program: CMD, args: ["/d", "/c", "call", ...words] }
    : { program: "/bin/sh", args: ["-c", `[ -e "$0" ] && exec "$0" "$@"; ${IDLE_MCP_SERVER}`, ...words] };
}

/** How an agent has a task's tool call judged. Unlike a hook it fails closed, with the exit code by which agents block a call. */
export function gateCommand(state: StateFolder, gateFile: string): { program: string; args: string[] } {
  const launcher = launcherPath(state, "handbell-gate");
  return WINDOWS
    ? { program: CMD, args: ["/d", "/c", "call", launcher, gateFile, "||", "exit", "2"] }
    : { program: "/bin/sh", args: ["-c", '"$0" "$1" || exit 2', launcher, gateFile] };
}
