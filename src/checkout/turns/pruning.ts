import { rmSync } from "node:fs";
import { join } from "node:path";
import { entriesOf, statOf } from "../../platform/files";
import { timeSlicer } from "../../platform/scheduling";
import type { StateFolder } from "../../platform/state-folder";
import { deleteExpiredFolder } from "../deleting";
import { type CheckpointStore, treeOfSide } from "./checkpoint-store";
import type { TurnLog, TurnRecord } from "./turn-log";
import type { TurnRecorder } from "./turn-recorder";

const DAY_MS = 86_400_000;
const MAX_STORE_BYTES = 4 * 1024 * 1024 * 1024;
/** What a scan or an undo is writing just now is in no record yet. */
const GRACE_MS = 3_600_000;

interface Limits {
  keepDays: number;
  maxBytes?: number;
  graceMs?: number;
}

/** Forgets old turns, and deletes the versions that only those needed. A store that is too large loses its older half too. */
export async function pruneCheckpoints(
  { state, turnLog, recorder }: { state: StateFolder; turnLog: TurnLog; recorder: TurnRecorder },
  { keepDays, maxBytes = MAX_STORE_BYTES, graceMs = GRACE_MS }: Limits,
): Promise<void> {
  const isOld = (time: number) => Date.now() - time > keepDays * DAY_MS;
  const kept: TurnRecord[] = [];
  const breathe = timeSlicer();
  for (const turns of turnLog.everyOwners()) {
    for (const turn of turns) {
      const lastUsedAt = turn.undos.at(-1)?.at ?? turn.endedAt ?? turn.startedAt;
      if (isOld(lastUsedAt) && recorder.open.get(turn.owner)?.record !== turn) turnLog.remove(turn);
      else if (turn.changes.length > 0 || !turn.endedAt) kept.push(turn);
    }
    await breathe();
  }
  const byStore = Map.groupBy(kept, ({ store }) => store);
  for (const { name } of entriesOf(state.file("checkpoints"))) {
    const store = recorder.storeNamed(name);
    const inUse = recorder.watched
      .filter(({ open }) => open.size > 0)
      .map(({ scanner }) => scanner.store.indexOf(scanner.checkout));
    const indexes = entriesOf(store.folder).flatMap((entry) => {
      const path = join(store.folder, entry.name);
      const isUnused = isOld(statOf(path)?.mtimeMs ?? 0) && !inUse.includes(path);
      if (isUnused && /^(index|scratch)-/.test(entry.name)) rmSync(path, { force: true, recursive: true });
      return !isUnused && /^index-\w+$/.test(entry.name) ? path : [];
    });
    let turns = (byStore.get(name) ?? []).sort((a, b) => a.startedAt - b.startedAt);
    const isNew = Date.now() - (statOf(store.folder)?.mtimeMs ?? 0) < graceMs;
    if (indexes.length + turns.length === 0 && !isNew) await deleteExpiredFolder(store.folder);
    while (store.exists && (await keepOnly(store, turns, indexes, graceMs)) > maxBytes && turns.length > 1) {
      for (const turn of turns.slice(0, turns.length / 2)) if (turn.endedAt) turnLog.remove(turn);
      turns = turns.slice(turns.length / 2);
    }
  }
}

/** Gives the size of what is left. */
function keepOnly(store: CheckpointStore, turns: TurnRecord[], indexes: string[], graceMs: number): Promise<number> {
  return store.withScratchIndex(undefined, async (git) => {
    const changes = turns.flatMap(({ changes, undos }) => [...changes, ...undos.flatMap(({ applied }) => applied)]);
    const versions = new Set(changes.flatMap(({ before, after }) => [before ?? [], after ?? []].flat()));
    for (const index of indexes)
      for (const entry of await git.with({ GIT_INDEX_FILE: index }).list(["ls-files", "-z", "--stage"]))
        versions.add(entry.split(" ", 2).join(" "));
    const everything = [...versions].sort().map((after, index) => ({ path: String(index).padStart(9, "0"), after }));
    const tree = await treeOfSide(git, everything, "after");
    await git.run(["prune", `--expire=@${Math.floor((Date.now() - graceMs) / 1000)} +0000`, tree]);
    return Number(/^size: (\d+)/m.exec(await git.run(["count-objects", "-v"]))?.[1]) * 1024;
  });
}
