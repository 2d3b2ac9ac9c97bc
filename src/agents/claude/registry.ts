import { readlinkSync } from "node:fs";
import { uptime } from "node:os";
import { join } from "node:path";
import { entriesOf, peekJson, readText, statOf } from "../../platform/files";
import { type Fields, fieldsOf, numberOf, stringOf } from "../../platform/json";
import { processes, runningSince } from "../../platform/processes";
import { poll } from "../../platform/scheduling";
import type { LiveState } from "../../protocol/session";
import type { OwnerRecord, OwnershipRecords } from "../agent";

const STATES: Record<string, LiveState> = { idle: "ready", shell: "ready", busy: "working", waiting: "needs-input" };
/** Claude rewrites these files in place, so one that was just touched may be caught half written. */
const REWRITE_MS = 250;

const registryIn = (home: string) => join(home, "sessions");

/** Claude keeps `sessions/<pid>.json` for each running process. SIGKILL leaves the file behind. */
export const ownership: OwnershipRecords = {
  folder: registryIn,

  async owners(home) {
    const folder = registryIn(home);
    const files = entriesOf(folder).filter(({ name }) => /^\d+\.json$/.test(name));
    const read = await Promise.all(files.map(({ name }) => entryIn(join(folder, name), Number.parseInt(name, 10))));
    // A spare waits, unasked, for the agent view's next job.
    const entries = read.filter(({ fields }) => fields.spare !== true);
    const owners = await Promise.all(entries.map((entry) => ownerOf(entry, entries)));
    return owners.filter((owner) => owner !== undefined);
  },
};

/** One hook asks about each of its rules. */
const versionsByPayload = new WeakMap<Fields, string | undefined>();

/** Of the process that a hook's payload comes from. */
export function versionRunning(payload: Fields): string | undefined {
  if (!versionsByPayload.has(payload)) versionsByPayload.set(payload, registeredVersion(payload));
  return versionsByPayload.get(payload);
}

/** Its transcript lies in `HOME/projects/PROJECT`. */
function registeredVersion({ session_id, transcript_path }: Fields): string | undefined {
  if (typeof transcript_path !== "string") return undefined;
  const folder = registryIn(join(transcript_path, "../../.."));
  const entries = entriesOf(folder).map(({ name }) => fieldsOf(name.endsWith(".json") && peekJson(join(folder, name))));
  return stringOf(entries.find(({ sessionId }) => sessionId === session_id)?.version);
}

interface Entry {
  pid: number;
  fields: Fields;
  writtenAt: number;
}

async function entryIn(path: string, pid: number): Promise<Entry> {
  const writtenAt = statOf(path)?.mtimeMs ?? 0;
  const fields = fieldsOf(await poll(() => peekJson(path), Date.now() - writtenAt < REWRITE_MS ? REWRITE_MS : 0));
  return { pid, fields, writtenAt };
}

async function ownerOf({ pid, fields: entry, writtenAt }: Entry, all: Entry[]): Promise<OwnerRecord | undefined> {
  const sessionId = stringOf(entry.sessionId);
  if (!sessionId) return undefined;
  const kind = entry.kind === "bg" ? "background" : /^sdk-/.test(String(entry.entrypoint)) ? "headless" : "terminal";
  const facts = { sessionId, kind, cwd: stringOf(entry.cwd) } as const;

  const foreignness = foreignnessOf(stringOf(entry.pidDomain));
  if (foreignness === "container" && writtenAt < Date.now() - uptime() * 1000) return undefined;
  const elsewhere = `Claude Code (pid ${pid}) opened it on another machine or in a container, and may still run`;
  if (foreignness) return { ...facts, doubt: elsewhere };

  const process = await registeredProcess(pid, entry, writtenAt);
  if (!process) return undefined;
  if (entry.parkedJobId) {
    const handedTo = stringOf(all.find(({ fields }) => fields.jobId === entry.parkedJobId)?.fields.sessionId);
    const doubt = `Claude Code (pid ${pid}) has moved this conversation to a background session, which is listed in its place`;
    return { ...facts, process, handedTo, doubt };
  }
  const job = stringOf(entry.jobId);
  return {
    ...facts,
    process,
    title: entry.nameSource === "derived" ? undefined : stringOf(entry.name),
    state: STATES[String(entry.status)],
    detail: entry.status === "waiting" ? stringOf(entry.waitingFor) : undefined,
    quiet: entry.waitingFor === "dialog open",
    hasBackgroundJob: entry.status === "shell",
    isUnwatched: entry.unwatched === true,
    attachArguments: kind === "background" && job && /^\w[\w-]*$/.test(job) ? ["attach", job] : undefined,
  };
}

async function registeredProcess(pid: number, entry: Fields, writtenAt: number) {
  if (process.platform !== "linux" || entry.procStart === undefined)
    return runningSince(pid, numberOf(entry.startedAt) ?? writtenAt);
  const found = await processes.find(pid);
  return found?.start === String(entry.procStart) ? found : undefined;
}

/** On Linux a pid means something only on one machine and in one pid namespace, which `pidDomain` names. */
function foreignnessOf(pidDomain: string | undefined): "machine" | "container" | undefined {
  const [, machine, namespace] = /^linux:([^:]*):(pid:\[\d+\])$/.exec(pidDomain ?? "") ?? [];
  if (namespace === undefined) return undefined;
  if (process.platform !== "linux" || machine !== (readText("/etc/machine-id")?.trim() ?? machine)) return "machine";
  return namespace === readlinkSync("/proc/self/ns/pid") ? undefined : "container";
}
