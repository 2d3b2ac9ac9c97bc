import { join } from "node:path";
import { entriesOf, statOf } from "../../platform/files";
import { stringOf } from "../../platform/json";
import { processes, runningSince } from "../../platform/processes";
import { timeSlicer } from "../../platform/scheduling";
import type { OwnerRecord, OwnershipRecords } from "../agent";
import { program } from "./program";
import { sessionsFolderIn, workspaceIn } from "./session-folders";

const LOCK = /^inuse\.(\d+)\.lock$/;
const WITHOUT_TERMINAL = / (-p|--(prompt|output-format|acp|headless|server))([ =]|$)/;
/** While no Copilot runs, only a program that embeds it can take a session, so a long history is looked over less often. */
const LOOK_AT_REST_EVERY_MS = 30_000;
/** A folder's time is too coarse to tell apart changes that are closer than this. */
const SETTLED_AFTER_MS = 2000;

interface Look {
  at: number;
  /** By session id, the pids that its folder named when it last changed. */
  folders: Map<string, { changedAt?: number; pids: number[] }>;
}

const looks = new Map<string, Look>();

/** A process that has a session open keeps `inuse.<pid>.lock` in its folder. A kill leaves the file behind. */
export const ownership: OwnershipRecords = {
  folder: sessionsFolderIn,

  async owners(home, { fresh }) {
    const root = sessionsFolderIn(home);
    if (!statOf(root)) return [];
    const earlier = looks.get(root);
    const isAtRest = !fresh && !(await processes.list(false)).some(({ command }) => program.isProcess(command));
    const isRecent = earlier && performance.now() - earlier.at < LOOK_AT_REST_EVERY_MS;
    const look = isAtRest && isRecent ? earlier : await lookOver(root, earlier);
    looks.set(root, look);
    const locks = [...look.folders].flatMap(([id, { pids }]) => pids.map((pid) => ownerOf(root, id, pid)));
    return (await Promise.all(locks)).filter((owner) => owner !== undefined);
  },
};

async function lookOver(root: string, earlier: Look | undefined): Promise<Look> {
  const look: Look = { at: performance.now(), folders: new Map() };
  const breathe = timeSlicer();
  for (const { name: id } of entriesOf(root)) {
    const [changedAt = 0, known] = [statOf(join(root, id))?.mtimeMs, earlier?.folders.get(id)];
    const pids =
      known?.changedAt === changedAt
        ? known.pids
        : entriesOf(join(root, id)).flatMap(({ name }) => Number(LOCK.exec(name)?.[1]) || []);
    look.folders.set(id, { pids, changedAt: Date.now() - changedAt > SETTLED_AFTER_MS ? changedAt : undefined });
    await breathe();
  }
  return look;
}

async function ownerOf(root: string, sessionId: string, pid: number): Promise<OwnerRecord | undefined> {
  const since = statOf(join(root, sessionId, `inuse.${pid}.lock`))?.mtimeMs;
  const process = since && (await runningSince(pid, since));
  if (!process) return undefined;
  const kind = program.isProcess(process.command) && !WITHOUT_TERMINAL.test(process.command) ? "terminal" : "headless";
  return { sessionId, process, since, kind, cwd: stringOf(workspaceIn(join(root, sessionId)).cwd) };
}
