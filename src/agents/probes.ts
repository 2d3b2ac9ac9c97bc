import { type ChildProcess, execFile } from "node:child_process";
import { promisify } from "node:util";
import { awakeTimeoutSignal } from "../platform/awake-time";
import type { Environment } from "../platform/environment";
import { HandbellError } from "../platform/errors";
import type { ProcessInfo } from "../platform/processes";
import type { Check } from "../protocol/setup";
import type { Program } from "./site";

/** A list of processes may be judged some time after it was made. */
const REMEMBERED_MS = 60_000;

/** By pid, when each run ended that Handbell made of an agent's program for an errand of its own, and not for a session. */
const probes = new Map<number, { endedAt: number }>();

/** A check that ran out of time is no fault found. */
export function checkIfTimedOut(error: unknown): Check | undefined {
  const remedy = "The machine may be busy. Run Doctor again when it is quieter.";
  return error instanceof NoAnswerInTime ? { status: "note", finding: error.message, remedy } : undefined;
}

/** Says nothing about the program: a busy machine is enough. */
export class NoAnswerInTime extends HandbellError {
  constructor(who: string, timeoutMs: number) {
    super("failed", `${who} did not answer within ${timeoutMs / 1000} seconds.`);
  }
}

export function noteProbe(child: ChildProcess): void {
  const { pid = 0 } = child;
  const probe = { endedAt: Number.POSITIVE_INFINITY };
  if (pid > 0) probes.set(pid, probe);
  child.once("exit", () => {
    probe.endedAt = Date.now();
    setTimeout(() => probes.get(pid) === probe && probes.delete(pid), REMEMBERED_MS).unref();
  });
}

/** Whether it is a probe, or runs below one, as an agent does below its wrapper. */
export function isProbe(info: ProcessInfo, running: ProcessInfo[]): boolean {
  const lineage = new Set([info]);
  for (const member of lineage) {
    if (member.parentPid === process.pid) return member.startedAt <= (probes.get(member.pid)?.endedAt ?? 0);
    lineage.add(running.find(({ pid }) => pid === member.parentPid) ?? member);
  }
  return false;
}

/** What the program prints. Rejects as `execFile` does, or with `NoAnswerInTime`. */
export async function runProbe(
  program: Program,
  args: string[],
  { timeoutMs, ...place }: { env: Environment; cwd?: string; timeoutMs: number },
): Promise<string> {
  const options = { ...place, signal: awakeTimeoutSignal(timeoutMs), windowsHide: true };
  const running = promisify(execFile)(program.executable, [...program.leadingArguments, ...args], options);
  noteProbe(running.child);
  running.child.stdin?.on("error", () => {}).end();
  try {
    return (await running).stdout;
  } catch (error) {
    throw options.signal.aborted ? new NoAnswerInTime(program.path, timeoutMs) : error;
  }
}
