import { rm } from "node:fs/promises";
import { join } from "node:path";
import { entriesOf, peekJson, realPath, statOf } from "../../platform/files";
import { type ProcessInfo, runningSince } from "../../platform/processes";
import type { OwnerRecord, OwnershipRecords } from "../agent";
import { type OwnerFile, ownersFolderIn } from "./owner-files";
import { OPENS_SESSION } from "./program";

const WITHOUT_TERMINAL = /opencode(\.exe)?"?( -\S+)* (run|serve|web|acp)( |$)/;

type Told = OwnerFile & { process: ProcessInfo };

export const ownership: OwnershipRecords = {
  needsHooks: true,
  folder: (_, state) => ownersFolderIn(state),

  async owners(home, { state }) {
    const folder = ownersFolderIn(state);
    const files = await Promise.all(entriesOf(folder).map(({ name }) => readOwnerFile(folder, name)));
    const told = files.filter(
      (file): file is Told => typeof file?.home === "string" && realPath(file.home) === realPath(home),
    );
    const worked = told.flatMap((file) => workedOn(file, told));
    const shown = told.flatMap((file) => shownBy(file, worked));
    const isShown = ({ sessionId }: OwnerRecord) => shown.some((record) => record.sessionId === sessionId);
    return [...worked.filter((record) => !isShown(record)), ...shown];
  },
};

async function readOwnerFile(folder: string, name: string): Promise<Told | undefined> {
  const path = join(folder, name);
  const writtenAt = statOf(path)?.mtimeMs;
  const process = writtenAt && (await runningSince(Number.parseInt(name, 10), writtenAt));
  if (writtenAt && !process) await rm(path, { force: true }).catch(() => {});
  return process && name.endsWith(".json") ? { ...(peekJson(path) as OwnerFile), process } : undefined;
}

/** Between turns OpenCode holds nothing of a session. Where nothing tells what a person has open, prompts stand for that. */
function workedOn({ sessions = [], process, cwd }: Told, told: Told[]): OwnerRecord[] {
  const kind = WITHOUT_TERMINAL.test(process.command) ? "headless" : "terminal";
  const isOffScreen = told.some((file) => file.shown && file.process.pid === process.pid);
  const held = sessions.filter(
    (session) => session.state !== "ready" || (!isOffScreen && (kind === "headless" || session === sessions.at(-1))),
  );
  return held.map(({ id: sessionId, ...session }) => ({ ...session, sessionId, process, cwd, kind, isOffScreen }));
}

function shownBy({ shown, process, cwd }: Told, worked: OwnerRecord[]): OwnerRecord[] {
  // It shows a new conversation until it has loaded the one that it was started on.
  if (!shown || (shown.isFirst && process.command.split(" ").some((word) => OPENS_SESSION.test(word)))) return [];
  const { id: sessionId = `new-${process.pid}`, since } = shown;
  const { state = "ready", detail } =
    worked.findLast((record) => record.sessionId === sessionId && record.state !== "ready") ?? {};
  return [{ sessionId, process, cwd, since, state, detail, kind: "terminal", isUnnamed: !shown.id }];
}
