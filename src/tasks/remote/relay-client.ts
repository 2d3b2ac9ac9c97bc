import { createInterface } from "node:readline";
import type { Environment } from "../../platform/environment";
import { HandbellError } from "../../platform/errors";
import { fieldsOf, parseRecord } from "../../platform/json";
import { taskOfHost } from "../../protocol/hosts/answers";
import { errorOnHost } from "../../protocol/hosts/host";
import { handbellCommand, runOverSsh } from "../../protocol/hosts/ssh";
import type { RelayRequest } from "../../protocol/relay";
import type { Task } from "../../protocol/task";

/** Asks another machine's `handbell`, which may be of any version. Resolves with the last task that it sends. */
export async function relay(
  host: string,
  env: Environment,
  request: RelayRequest,
  { onTask, signal }: { onTask?(task: Task): void; signal?: AbortSignal } = {},
): Promise<Task> {
  const { ssh, ended } = runOverSsh(host, env, handbellCommand("relay"), signal);
  // Stdin stays open: when it closes, the other side knows that nobody is listening.
  ssh.stdin.write(`${JSON.stringify(request)}\n`);
  let last: Task | HandbellError | undefined;
  createInterface(ssh.stdout).on("line", (line) => {
    // A login script may print lines of its own.
    const reply = parseRecord(line);
    if (reply?.relay !== 1) return;
    const { kind, message = "Handbell cannot read its answer. Update Handbell on both machines." } = fieldsOf(
      reply.error,
    );
    const task = taskOfHost.safeParse(reply.task).data as Task | undefined;
    last = task ?? errorOnHost(host, kind, String(message));
    if (task) onTask?.(task);
  });
  const { code, failure } = await ended;
  if (last instanceof HandbellError) throw last;
  if (last && code === 0) return last;
  throw failure;
}
