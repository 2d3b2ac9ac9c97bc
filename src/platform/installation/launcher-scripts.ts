import { rmSync } from "node:fs";
import { dirname, join } from "node:path";
import { writeIfChanged } from "../files";
import { ECHO_AGENT, HOOK_DEADLINE_MS, RECEIPT_DEADLINE_MS } from "../hook-call";
import type { StateFolder } from "../state-folder";
import { shellQuote } from "../text";
import { BEFORE_TOOL_MARKS, NOTHING_HELD_MARKER, UNREVIEWED_CONFIG } from "../unanswered-hooks";
import { batchFile, batchWord } from "../windows/batch";
import { explainNoExecutable, IS_NEW_ENOUGH } from "./executable";
import { launcherPath, unusableLaunchers } from "./launchers";

const CURL_TIMED_OUT = 28;

/** A copy of Handbell, and the program that runs it. */
export interface Target {
  folder: string;
  executable: string;
  /** Others that have run it, for when that one is gone. */
  spareExecutables: string[];
}

/** Each runs on the first of the executables that is still there, or else on the PATH's Node if that is new enough. */
export function writeLaunchers(state: StateFolder, target: Target): void {
  const scripts = (process.platform === "win32" ? batchScripts : shellScripts)(state, target);
  for (const path of unusableLaunchers(state)) rmSync(path, { force: true });
  writeIfChanged(launcherPath(state, "handbell"), scripts.cli, 0o700);
  writeIfChanged(launcherPath(state, "handbell-hook"), scripts.hook, 0o700);
  writeIfChanged(launcherPath(state, "handbell-gate"), scripts.gate, 0o700);
}

function shellScripts(state: StateFolder, { folder, executable, spareExecutables }: Target) {
  const header = `#!/bin/sh
export HANDBELL_HOME=${shellQuote(state.path)} ELECTRON_RUN_AS_NODE=1 ELECTRON_NO_ASAR=1
run() {
  for executable in ${[executable, ...spareExecutables].map(shellQuote).join(" ")}; do
    [ -x "$executable" ] && exec "$executable" "$@"
  done
  node -e "${IS_NEW_ENOUGH}" </dev/null >/dev/null 2>&1 && exec node "$@"
  printf '%s\\n' ${shellQuote(explainNoExecutable(executable))} >&2
  exit 1
}
`;
  const run = (program: string) => `run ${shellQuote(join(folder, program))} "$@"`;
  return {
    cli: `${header}${run("cli.js")}\n`,
    gate: `${header}unset NODE_OPTIONS\n${run("gate.js")}\n`,
    hook: header + hookScript(state, run("hook.js")),
  };
}

/**
 * Starts a runtime only where curl will not do: it is missing, a person must be waited for, the hook must tell its time,
 * or no hub answers about a write that may need a review.
 */
function hookScript(state: StateFolder, fullClient: string): string {
  const socket = state.socket("hooks");
  const curl = (deadlineMs: number) =>
    `/usr/bin/curl -qsf --noproxy '*' -m ${deadlineMs / 1000} --unix-socket ${shellQuote(socket)}`;
  return `[ "$1" = ${ECHO_AGENT} ] || exec 2>/dev/null
umask 077
payload=$(command -p cat)
presence="$HANDBELL_HOME/presence/$1.$PPID.json"
client() {
  unset NODE_OPTIONS
  export HANDBELL_HOOK_PARENT=$PPID
  printf %s "$payload" | ${fullClient}
  exit 0
}
unanswered() {
  case $payload in
    ${BEFORE_TOOL_MARKS.map((mark) => `*${shellQuote(mark)}*`).join(" | ")}) [ -e "$HANDBELL_HOME/config.json" ] || exit 0 ;;
    *) exit 0 ;;
  esac
  command -p cmp -s "$HANDBELL_HOME/config.json" "$HANDBELL_HOME/${UNREVIEWED_CONFIG}" && exit 0
  client "$1" unanswered
}
case $2 in
  if-held) [ -e "$HANDBELL_HOME/${NOTHING_HELD_MARKER}" ] && [ ! -e "$HANDBELL_HOME/held" ] && exit 0 ;;
  remember) printf %s "$payload" >"$presence.$$" && command -p mv -f "$presence.$$" "$presence" ;;
  forget) command -p rm -f "$presence" ;;
esac
read -r hub <"$HANDBELL_HOME/hub.pid" && kill -0 "$hub" && [ -O ${shellQuote(dirname(socket))} ] || unanswered "$1"
if [ "$2" != ask ] && [ "$2" != unwaited ]; then
  answer=$(printf %s "$payload" | ${curl(HOOK_DEADLINE_MS)} --data-binary @- "http://localhost/$1/$PPID?id=$$")
  case $? in
    0)
      [ -n "$answer" ] && printf %s "$answer" && ${curl(RECEIPT_DEADLINE_MS)} -d '' "http://localhost/$1/$PPID?received=$$" >/dev/null
      exit 0 ;;
    ${CURL_TIMED_OUT}) unanswered "$1" ;;
  esac
fi
client "$@"
`;
}

function batchScripts(state: StateFolder, { folder, executable, spareExecutables }: Target) {
  const choices = [executable, ...spareExecutables].flatMap((path) => [
    `set ${batchWord(`HANDBELL_EXECUTABLE=${path}`)}`,
    'if exist "%HANDBELL_EXECUTABLE%" goto run',
  ]);
  const script = (before: string[], ifNone: string[], run: string[]) =>
    batchFile([
      "setlocal",
      `set ${batchWord(`HANDBELL_HOME=${state.path}`)}`,
      "set ELECTRON_RUN_AS_NODE=1",
      "set ELECTRON_NO_ASAR=1",
      ...before,
      ...choices,
      // Otherwise a `node.exe` that lies in the checkout would run.
      "set NoDefaultCurrentDirectoryInExePath=1",
      "set HANDBELL_EXECUTABLE=node.exe",
      `node.exe -e "${IS_NEW_ENOUGH}" <nul >nul 2>nul`,
      "if %errorlevel% equ 0 goto run",
      ...ifNone,
      ":run",
      ...run,
    ]);
  const run = (program: string) => `"%HANDBELL_EXECUTABLE%" ${batchWord(join(folder, program))} %*`;
  const fail = [`echo ${explainNoExecutable(batchWord(executable))} 1>&2`, "exit /b 1"];
  return {
    cli: script([], fail, [run("cli.js")]),
    gate: script(["set NODE_OPTIONS="], fail, [run("gate.js")]),
    hook: script(["set NODE_OPTIONS="], ["exit /b 0"], [`${run("hook.js")} 2>nul`, "exit /b 0"]),
  };
}
