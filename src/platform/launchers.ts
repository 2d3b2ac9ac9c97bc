import { dirname, join } from "node:path";
import { writeIfChanged } from "./files";
import { HOOK_DEADLINE_MS } from "./hook-call";
import { IDLE_MCP_SERVER } from "./idle-mcp-server";
import type { StateFolder } from "./state-folder";
import { shellQuote } from "./text";
import { batchFile, batchWord } from "./windows/batch";
import { CMD } from "./windows/programs";

const WINDOWS = process.platform === "win32";
const CURL_TIMED_OUT = 28;

/**
 * `remember` and `forget` keep the process's presence file, from which a hub that starts later learns of the session.
 * `if-held` marks a frequent hook that matters only while a write is held, and otherwise starts no runtime.
 * `unwaited` marks one that may arrive after later ones, and so must tell when it began.
 * `ask` waits for a person's answer to a permission prompt, if the hub says at once that it may.
 */
export type HookMode = "remember" | "forget" | "if-held" | "unwaited" | "ask";

/** The scripts that agents and shells run. Their paths never change; what they point at does. */
export function launcherPath(state: StateFolder, name: "handbell" | "handbell-hook" | "handbell-gate"): string {
  return state.file("bin", WINDOWS ? `${name}.cmd` : name);
}

/** How an agent runs the hook, as a program with arguments and as a line for a shell. Both are silent if Handbell is gone. */
export function hookCommand(state: StateFolder, agent: string, mode?: HookMode) {
  const launcher = launcherPath(state, "handbell-hook");
  const words = mode ? [agent, mode] : [agent];
  if (WINDOWS) {
    const args = ["/d", "/c", "if", "exist", launcher, "call", launcher, ...words];
    return {
      program: CMD,
      args,
      line: `${CMD} ${args.map((arg) => (arg === launcher ? `"${arg}"` : arg)).join(" ")}`,
    };
  }
  // Stdin is always read to its end: an agent takes a broken pipe for a failed hook.
  const guarded = (path: string, rest: string) => `[ -x ${path} ] && exec ${path} ${rest}; cat >/dev/null; exit 0`;
  return {
    program: "/bin/sh",
    args: ["-c", guarded('"$0"', '"$@"'), launcher, ...words],
    line: guarded(shellQuote(launcher), words.join(" ")),
  };
}

/** How an agent runs Handbell's MCP server. A task's has only the tools for tasks. */
export function mcpCommand(state: StateFolder, forTask = false): { program: string; args: string[] } {
  const words = [launcherPath(state, "handbell"), "mcp", ...(forTask ? ["--task"] : [])];
  return WINDOWS
    ? { program: CMD, args: ["/d", "/c", "call", ...words] }
    : { program: "/bin/sh", args: ["-c", `"$0" "$@" && exit; ${IDLE_MCP_SERVER}`, ...words] };
}

/** How an agent has a task's tool call judged. Unlike a hook it fails closed, with the exit code by which agents block a call. */
export function gateCommand(state: StateFolder, gateFile: string): { program: string; args: string[] } {
  const launcher = launcherPath(state, "handbell-gate");
  return WINDOWS
    ? { program: CMD, args: ["/d", "/c", "call", launcher, gateFile, "||", "exit", "2"] }
    : { program: "/bin/sh", args: ["-c", '"$0" "$1" || exit 2', launcher, gateFile] };
}

export function writeLaunchers(state: StateFolder, runtime: { folder: string; executable: string }): void {
  const scripts = (WINDOWS ? batchScripts : shellScripts)(state, runtime.executable, runtime.folder);
  writeIfChanged(launcherPath(state, "handbell"), scripts.cli, 0o700);
  writeIfChanged(launcherPath(state, "handbell-hook"), scripts.hook, 0o700);
  writeIfChanged(launcherPath(state, "handbell-gate"), scripts.gate, 0o700);
}

function shellScripts(state: StateFolder, executable: string, folder: string) {
  const header = `#!/bin/sh\nexport HANDBELL_HOME=${shellQuote(state.path)} ELECTRON_RUN_AS_NODE=1\n`;
  const run = (program: string) => `${shellQuote(executable)} ${shellQuote(join(folder, program))}`;
  return {
    cli: `${header}exec ${run("cli.js")} "$@"\n`,
    gate: `${header}NODE_OPTIONS= exec ${run("gate.js")} "$@"\n`,
    hook: header + hookScript(state, run("hook.js")),
  };
}

/** Starts a runtime only where curl will not do: it is missing, a person must be waited for, or the hook must tell its time. */
function hookScript(state: StateFolder, fullClient: string): string {
  const socket = state.socket("hooks");
  const curl = `/usr/bin/curl -qsf --noproxy '*' -m ${HOOK_DEADLINE_MS / 1000} --unix-socket ${shellQuote(socket)}`;
  return `exec 2>/dev/null
umask 077
payload=$(command -p cat)
presence="$HANDBELL_HOME/presence/$1.$PPID.json"
case $2 in
  if-held) [ -e "$HANDBELL_HOME/held" ] || exit 0 ;;
  remember) printf %s "$payload" >"$presence.$$" && command -p mv -f "$presence.$$" "$presence" ;;
  forget) command -p rm -f "$presence" ;;
esac
read -r hub <"$HANDBELL_HOME/hub.pid" && kill -0 "$hub" && [ -O ${shellQuote(dirname(socket))} ] || exit 0
if [ "$2" != ask ] && [ "$2" != unwaited ]; then
  answer=$(printf %s "$payload" | ${curl} --data-binary @- "http://localhost/$1/$PPID")
  case $? in
    0) printf %s "$answer"; exit 0 ;;
    ${CURL_TIMED_OUT}) exit 0 ;;
  esac
fi
printf %s "$payload" | NODE_OPTIONS= HANDBELL_HOOK_PARENT=$PPID ${fullClient} "$@"
exit 0
`;
}

function batchScripts(state: StateFolder, executable: string, folder: string) {
  const header = ["setlocal", `set ${batchWord(`HANDBELL_HOME=${state.path}`)}`, "set ELECTRON_RUN_AS_NODE=1"];
  const script = (...lines: string[]) => batchFile([...header, ...lines]);
  const run = (program: string) => `${batchWord(executable)} ${batchWord(join(folder, program))} %*`;
  return {
    cli: script(run("cli.js")),
    gate: script("set NODE_OPTIONS=", run("gate.js")),
    hook: script("set NODE_OPTIONS=", `${run("hook.js")} 2>nul`, "exit /b 0"),
  };
}
