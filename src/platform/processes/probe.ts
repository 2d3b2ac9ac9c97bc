import { execFile } from "node:child_process";
import { awakeTimeoutSignal } from "../awake-time";
import type { Environment } from "../environment";
import { HandbellError, hasCode, howItEnded, messageOf } from "../errors";
import { oneLine } from "../text";

const TIMEOUT_MS = 20_000;

/** Names one process for good: a pid alone is reused. */
export interface ProcessIdentity {
  pid: number;
  /** The start time in the system's own terms; on Linux, clock ticks since boot. */
  start: string;
}

export interface ProcessInfo extends ProcessIdentity {
  parentPid: number;
  startedAt: number;
  /** The command line, or the title that the process put in its place. */
  command: string;
}

/** All that Handbell asks of the operating system about processes. Each platform has one. */
export interface ProcessProbe {
  /** This user's running processes. Unless `fresh`, recent knowledge of ones that still run may be reused. */
  list(fresh: boolean): Promise<ProcessInfo[]>;
  /** Ask for `fresh` about one that has only just started: recent knowledge would be of the pid's last holder. */
  find(pid: number, fresh?: boolean): Promise<ProcessInfo | undefined>;
  /** Its working folder, where the system tells. */
  folderOf(pid: number): Promise<string | undefined>;
  /** The environment that it was started with, where the system tells. */
  environmentOf(pid: number): Promise<Environment | undefined>;
  /**
   * Which of these files are locked, and by whom where the system tells. Takes no lock that could get in a program's way.
   * Where each process must be searched, only those whose name begins with `program` are.
   */
  lockHolders(paths: string[], program: string): Promise<Map<string, number | undefined>>;
  /** The processes that were started with this `NAME=value` in their environment, where the system tells. */
  startedWith(assignment: string): Promise<number[]>;
}

/** Whether a process of this user's has the pid. */
export function canSignal(pid: number): boolean {
  return answerTo(pid) === "ours";
}

function answerTo(pid: number): "ours" | "barred" | "gone" {
  try {
    return pid > 0 && process.kill(pid, 0) ? "ours" : "gone";
  } catch (error) {
    return hasCode(error, "EPERM") ? "barred" : "gone";
  }
}

/** `list` and `find` for systems where asking means running a program, which is too slow to do at every look. */
export function cachedListing(
  program: string,
  ask: () => Promise<ProcessInfo[]>,
  maxAgeMs: number,
): Pick<ProcessProbe, "list" | "find"> {
  let last: { at: number; byPid: Promise<Map<number, ProcessInfo>> } | undefined;

  const askNow = async () => {
    const unusable = (cause: string) =>
      new HandbellError(
        "failed",
        `Handbell cannot tell which agents are running, because ${program} ${cause}. See that it starts, and that no policy or security program blocks it.`,
      );
    const listed = await ask().catch((error) => {
      throw unusable(`failed (${oneLine(messageOf(error), 200)})`);
    });
    const byPid = new Map(listed.map((info) => [info.pid, info]));
    // Taken for the truth, a listing that went wrong would make every session idle.
    if (!byPid.has(process.pid)) throw unusable("did not list this machine's processes");
    return byPid;
  };

  const running = async (fresh: boolean) => {
    if (fresh || !last || performance.now() - last.at > maxAgeMs) last = { at: performance.now(), byPid: askNow() };
    const listing = last;
    const byPid = await listing.byPid.catch((error) => {
      if (last === listing) last = undefined;
      throw error;
    });
    // For good, since Windows soon gives the pid to another. One that is barred still runs, as an administrator.
    for (const pid of byPid.keys()) if (answerTo(pid) === "gone") byPid.delete(pid);
    return byPid;
  };

  return {
    list: async (fresh) => [...(await running(fresh)).values()],
    async find(pid, fresh = false) {
      const known = (await running(fresh)).get(pid);
      return known || fresh || !canSignal(pid) ? known : (await running(true)).get(pid);
    },
  };
}

/** What a system tool prints. Exit code 1 is how `ps` and `lsof` say that they found nothing. */
export function outputOf(program: string, args: string[], env: NodeJS.ProcessEnv = {}): Promise<string> {
  const options = {
    env: { ...process.env, ...env },
    maxBuffer: 64 * 1024 * 1024,
    signal: awakeTimeoutSignal(TIMEOUT_MS),
    windowsHide: true,
  };
  return new Promise((resolve, reject) => {
    execFile(program, args, options, (error, stdout, stderr) => {
      // Node's own message begins with the whole command line.
      if (error && error.code !== 1) reject(new Error(stderr.trim() || howItEnded(error)));
      else resolve(stdout);
    });
  });
}
