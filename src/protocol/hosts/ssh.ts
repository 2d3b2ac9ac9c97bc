import { spawn } from "node:child_process";
import { finished } from "node:stream/promises";
import { within } from "../../platform/awake-time";
import type { Environment } from "../../platform/environment";
import { hasCode, messageOf } from "../../platform/errors";
import { oneLine } from "../../platform/text";
import { requireHostName, Unreachable } from "./host";

/** Not the shell's 127, with which a Handbell that is there but lacks its Node would pass for none. */
const NOT_FOUND = 97;
const KEPT_COMPLAINT_CHARACTERS = 2000;
/** A shared connection's master may hold the pipe for ever. */
const LAST_WORDS_MS = 200;
/** Whatever the user's config says, nothing is asked, and no key, display or port is forwarded. */
const OPTIONS = [
  "BatchMode=yes",
  "ConnectTimeout=15",
  "ServerAliveInterval=20",
  "ServerAliveCountMax=2",
  "RemoteCommand=none",
  "ClearAllForwardings=yes",
  "ForwardAgent=no",
  "ForwardX11=no",
];
const SAID_AGAIN_PLAINLY = /^kex_exchange_identification: .*\r?\n(?=Connection )/m;
const ADVICE: [RegExp, string][] = [
  [
    /Host key verification failed/,
    "Its host key is not one that you have accepted. Run ssh HOST in a terminal, and check the key.",
  ],
  [
    /Permission denied \(/,
    "It wants a password, or a key that is not unlocked. Handbell never asks for one: add your key with ssh-add.",
  ],
];

/** All that the other machine's shell ever parses. The state folder has the newest Handbell that has run there. */
export function handbellCommand(subcommand: "relay" | "bridge"): string {
  return `sh -c 'set -- "\${HANDBELL_HOME:-$HOME/.handbell}/bin/handbell"; [ -e "$1" ] && exec "$1" ${subcommand}; command -v handbell >/dev/null && exec handbell ${subcommand}; exit ${NOT_FOUND}'`;
}

/** Runs a command on a host through the user's own OpenSSH client and config. `ended` never rejects. */
export function runOverSsh(host: string, env: Environment, command: string, signal?: AbortSignal) {
  requireHostName(host);
  const ssh = spawn("ssh", ["-T", ...OPTIONS.flatMap((option) => ["-o", option]), "--", host, command], {
    // The ssh for a jump host gets none of the options, so it is left with no terminal and no dialog to ask in.
    env: { ...env, SSH_ASKPASS_REQUIRE: "never" },
    detached: process.platform !== "win32",
    signal,
    windowsHide: true,
  });
  let complaints = "";
  ssh.stdin.on("error", () => {});
  ssh.stderr.setEncoding("utf8").on("data", (text) => {
    complaints = (complaints + text).slice(-KEPT_COMPLAINT_CHARACTERS);
  });
  const exited = new Promise<{ code?: number | null; error?: Error }>((resolve) =>
    ssh.on("exit", (code) => resolve({ code })).on("error", (error) => resolve({ error })),
  );
  const ended = exited.then(async ({ code, error }) => {
    await within(LAST_WORDS_MS, Promise.allSettled([finished(ssh.stdout), finished(ssh.stderr)]));
    ssh.stderr.destroy();
    return { code, complaints, failure: failureOf(host, code, error, complaints) };
  });
  return { ssh, ended };
}

function failureOf(
  host: string,
  code: number | null | undefined,
  error: Error | undefined,
  complaints: string,
): Unreachable {
  const install = `Install it with Handbell: Add Machine, or with: handbell hosts install ${host}`;
  if (error)
    return new Unreachable(
      `Could not run ssh: ${hasCode(error, "ENOENT") ? "it is not on the PATH. Install OpenSSH." : messageOf(error)}`,
    );
  if (code === NOT_FOUND) return new Unreachable(`Handbell is not installed on ${host}. ${install}`, "not-installed");
  if (/Handbell cannot start: it ran on/.test(complaints))
    return new Unreachable(`The Node.js that Handbell ran on is gone from ${host}. ${install}`, "not-installed");
  if (/unknown command 'bridge'/.test(complaints))
    return new Unreachable(`Handbell on ${host} is too old to be reached from here. ${install}`, "outdated");
  const advice = ADVICE.find(([sign]) => sign.test(complaints))?.[1].replace("HOST", host);
  const words =
    oneLine(complaints.replace(SAID_AGAIN_PLAINLY, "").slice(-400), 400) || `ssh ended with ${code ?? "a signal"}`;
  return new Unreachable(`No answer from ${host}: ${advice ?? words}`);
}
