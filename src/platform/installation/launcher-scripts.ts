import { rmSync } from "node:fs";
import { dirname, join } from "node:path";
import { writeIfChanged } from "../files";
import { ECHO_AGENT, HOOK_DEADLINE_MS } from "../hook-call";
import type { StateFolder } from "../state-folder";
import { shellQuote } from "../text";
import { batchFile, batchWord } from "../windows/batch";
import { explainNoExecutable, IS_NEW_ENOUGH } from "./executable";
import { launcherPath, unusableLaunchers } from "./launchers";

const CURL_TIMED_OUT = 28;

interface Target {
  folder: string;
  executable: string;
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

/** Starts a runtime only where curl will not do: it is missing, a person must be waited for, or the hook must tell its time. */
function hookScript(state: StateFolder, fullClient: string): string {
  const socket = state.socket("hooks");
  const curl = `/usr/bin/curl -qsf --noproxy '*' -m ${HOOK_DEADLINE_MS / 1000} --unix-socket ${shellQuote(socket)}`;
  return `[ "$1" = ${ECHO_AGENT} ] || exec 2>/dev/null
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
unset NODE_OPTIONS
export HANDBELL_HOOK_PARENT=$PPID
printf %s "$payload" | ${fullClient}
exit 0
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
