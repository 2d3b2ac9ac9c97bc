import { existsSync } from "node:fs";
import { realPath } from "../files";
import { cachedListing, outputOf, type ProcessInfo, type ProcessProbe } from "./probe";

// Without -x, ps leaves out what has no terminal: the hub, keepers and tasks.
const ps = (...args: string[]) =>
  outputOf("/bin/ps", ["-xww", "-U", String(process.getuid?.()), ...args], { LC_ALL: "C", TZ: "UTC" });

export const macosProbe: ProcessProbe = {
  ...cachedListing("/bin/ps", async () => parsePs(await ps("-o", "pid=,ppid=,stat=,lstart=,args=")), 6000),

  async folderOf(pid) {
    return [...(await lsof("-a", "-d", "cwd", "-p", String(pid))).keys()][0];
  },

  // ps joins variables with spaces, so their values cannot be told apart.
  environmentOf: async () => undefined,

  // lsof cannot see locks here, but whoever holds one has the file open.
  async lockHolders(paths, program) {
    const files = paths.filter(existsSync);
    const opened = files.length === 0 ? new Map<string, number>() : await lsof("-a", "-c", program, "--", ...files);
    return new Map(paths.flatMap((path) => (opened.has(realPath(path)) ? [[path, opened.get(realPath(path))]] : [])));
  },

  async startedWith(assignment) {
    const lines = (await ps("-E", "-o", "pid=,args=")).split("\n");
    return lines.filter((line) => line.split(" ").includes(assignment)).map((line) => Number.parseInt(line, 10));
  },
};

export function parsePs(output: string): ProcessInfo[] {
  const rows = output.matchAll(/^ *(\d+) +(\d+) +[^Z\s]\S* +(\w{3} \w{3} +\d+ [\d:]{8} \d{4}) +(.*)$/gm);
  return [...rows].map(([, pid, parentPid, start = "", command = ""]) => ({
    pid: Number(pid),
    parentPid: Number(parentPid),
    start,
    startedAt: Date.parse(`${start} UTC`),
    command: command.trim(),
  }));
}

async function lsof(...args: string[]): Promise<Map<string, number>> {
  return parseLsof(await outputOf("/usr/sbin/lsof", ["-w", "-F0pn", ...args], { LC_ALL: "en_US.UTF-8" }));
}

/** Each open file's path, with a process that has it open. */
export function parseLsof(output: string): Map<string, number> {
  const opened = new Map<string, number>();
  let pid = 0;
  for (const field of output.split(/\0\n?/)) {
    if (field.startsWith("p")) pid = Number(field.slice(1));
    if (field.startsWith("n")) opened.set(field.slice(1), pid);
  }
  return opened;
}
