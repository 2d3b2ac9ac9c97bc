import type { Environment } from "../environment";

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
  find(pid: number): Promise<ProcessInfo | undefined>;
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

export function pidExists(pid: number): boolean {
  try {
    return pid > 0 && process.kill(pid, 0);
  } catch {
    return false;
  }
}

/** `list` and `find` for systems where asking means running a program, which is too slow to do at every look. */
export function cachedListing(
  ask: () => Promise<ProcessInfo[]>,
  maxAgeMs: number,
): Pick<ProcessProbe, "list" | "find"> {
  let last: { at: number; processes: Promise<ProcessInfo[]> } | undefined;
  const list = async (fresh: boolean) => {
    if (fresh || !last || performance.now() - last.at > maxAgeMs) last = { at: performance.now(), processes: ask() };
    return (await last.processes).filter(({ pid }) => pidExists(pid));
  };
  const findIn = async (pid: number, fresh: boolean) => (await list(fresh)).find((info) => info.pid === pid);
  return {
    list,
    find: async (pid) => (pidExists(pid) ? ((await findIn(pid, false)) ?? findIn(pid, true)) : undefined),
  };
}
