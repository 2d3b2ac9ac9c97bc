import { readdirSync, readFileSync, readlinkSync } from "node:fs";
import { uptime } from "node:os";
import { statOf } from "../files";
import type { ProcessInfo, ProcessProbe } from "./probe";

const MILLISECONDS_PER_TICK = 10;
/** A young process may yet exec another program or change its title. */
const SETTLED_AFTER_MS = 20_000;

/** What is known of each pid; nothing for another user's. */
let known = new Map<number, ProcessInfo | undefined>();

export const linuxProbe: ProcessProbe = {
  async list(fresh) {
    const isSettled = (pid: number) =>
      known.has(pid) && Date.now() - (known.get(pid)?.startedAt ?? 0) > SETTLED_AFTER_MS;
    const describeOwn = (pid: number) =>
      statOf(`/proc/${pid}`)?.uid === process.getuid?.() ? describe(pid) : undefined;
    known = new Map(allPids().map((pid) => [pid, !fresh && isSettled(pid) ? known.get(pid) : describeOwn(pid)]));
    return [...known.values()].filter((info) => info !== undefined);
  },

  find: async (pid) => describe(pid),

  async folderOf(pid) {
    try {
      return readlinkSync(`/proc/${pid}/cwd`);
    } catch {
      return undefined;
    }
  },

  async environmentOf(pid) {
    const assignments = [...readProc(`${pid}/environ`).matchAll(/([^\0=]+)=([^\0]*)/g)];
    return assignments.length > 0 ? Object.fromEntries(assignments.map(([, name, value]) => [name, value])) : undefined;
  },

  async lockHolders(paths) {
    const pathByInode = new Map(paths.map((path) => [statOf(path)?.ino, path]));
    const holders = new Map<string, number | undefined>();
    // Only inodes are compared: on btrfs and overlay file systems the device here is not the one that stat gives.
    for (const [, pid, inode] of readProc("locks").matchAll(/^\d+: \w+ +\w+ +WRITE +(-?\d+) \w+:\w+:(\d+) /gm)) {
      const path = pathByInode.get(Number(inode));
      if (path) holders.set(path, Number(pid) > 0 ? Number(pid) : undefined);
    }
    return holders;
  },

  startedWith: async (assignment) =>
    allPids().filter((pid) => readProc(`${pid}/environ`).split("\0").includes(assignment)),
};

function allPids(): number[] {
  return readdirSync("/proc").map(Number).filter(Number.isInteger);
}

function describe(pid: number): ProcessInfo | undefined {
  const stat = readProc(`${pid}/stat`);
  // The name in parentheses may hold spaces and parentheses of its own.
  const fields = stat.slice(stat.lastIndexOf(")") + 2).split(" ");
  const [state, parentPid, start] = [fields[0], fields[1], fields[19]];
  if (start === undefined || state === "Z" || state === "X") return undefined;
  return {
    pid,
    start,
    parentPid: Number(parentPid),
    startedAt: Date.now() - uptime() * 1000 + Number(start) * MILLISECONDS_PER_TICK,
    command: readProc(`${pid}/cmdline`).replaceAll("\0", " ").trim(),
  };
}

/** A process may end, or belong to someone else, between any two reads. */
function readProc(name: string): string {
  try {
    return readFileSync(`/proc/${name}`, "utf8");
  } catch {
    return "";
  }
}
