import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { text } from "node:stream/consumers";
import type { Environment } from "../../platform/environment";
import { HandbellError } from "../../platform/errors";
import { parseRecord } from "../../platform/json";
import { oneLine } from "../../platform/text";
import type { RelayReply, RelayRequest } from "../../protocol/relay";
import type { Task } from "../../protocol/task";

/** Not the shell's 127, with which a Handbell that is there but lacks its Node would pass for none. */
const NOT_FOUND = 97;
const OPTIONS = [
  "BatchMode=yes",
  "ConnectTimeout=15",
  "ServerAliveInterval=10",
  "ServerAliveCountMax=3",
  "RemoteCommand=none",
  "ClearAllForwardings=yes",
];
/** All that the other machine's shell ever parses. The request follows on stdin. */
const RELAY = `sh -c 'command -v handbell >/dev/null && exec handbell relay; set -- "\${HANDBELL_HOME:-$HOME/.handbell}/bin/handbell"; [ -e "$1" ] || exit ${NOT_FOUND}; exec "$1" relay'`;

/** The other machine gave no answer, so what became of the request is not known. */
export class Unreachable extends HandbellError {}

/** Asks another machine's `handbell`, through the user's own OpenSSH client and config. Resolves with the last task that it sends. */
export async function relay(
  host: string,
  env: Environment,
  request: RelayRequest,
  { onTask, signal }: { onTask?(task: Task): void; signal?: AbortSignal } = {},
): Promise<Task> {
  if (!/^\w[\w.@:%+-]*$/.test(host))
    throw new HandbellError("usage", `"${oneLine(host)}" is not the name of an SSH host.`);
  const ssh = spawn("ssh", ["-T", ...OPTIONS.flatMap((option) => ["-o", option]), "--", host, RELAY], {
    env,
    signal,
    windowsHide: true,
  });
  // Stdin stays open: when it closes, the other side knows that nobody is listening.
  ssh.stdin.on("error", () => {}).write(`${JSON.stringify(request)}\n`);
  let last: RelayReply | undefined;
  createInterface(ssh.stdout).on("line", (line) => {
    // A login script may print lines of its own.
    const reply = parseRecord(line) as RelayReply | undefined;
    if (reply?.relay !== 1) return;
    last = reply;
    if (reply.task) onTask?.(reply.task);
  });
  const [[code], complaints] = await Promise.all([once(ssh, "close"), text(ssh.stderr)]).catch((error) => {
    throw new Unreachable("failed", `Could not run ssh: ${error.message}`);
  });

  if (last?.error) throw new HandbellError(last.error.kind, `On ${host}: ${last.error.message}`);
  if (last?.task && code === 0) return last.task;
  if (code === NOT_FOUND) {
    const remedy =
      "Open a folder there with VS Code's Remote-SSH and install the extension, or put the handbell command on its PATH.";
    throw new Unreachable("failed", `Handbell is not installed on ${host}. ${remedy}`);
  }
  throw new Unreachable(
    "failed",
    `No answer from ${host}: ${oneLine(complaints, 400) || `ssh ended with ${code ?? "a signal"}`}`,
  );
}
