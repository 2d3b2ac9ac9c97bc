import { join } from "node:path";
import { sidesOf } from "../../checkout/sides";
import { noteOnUnknown, notesOn, unifiedDiffOf } from "../../checkout/turns/turn-changes";
import type { TurnRecorder } from "../../checkout/turns/turn-recorder";
import { realPath } from "../../platform/files";
import type { Changes } from "../../protocol/requests/reading";
import type { TurnDiff } from "../../protocol/turns/turn";
import { type ListedTurn, turnAmong, whyNoCheckpoint } from "./turn-directory";

const MAX_NOTES = 20;

/** Of one turn, all that it did. Of all turns, what has not been undone. */
function gathered(all: ListedTurn[], wanted: number | string | undefined) {
  const turns = wanted === undefined ? all : [turnAmong(all, wanted)];
  const records = turns.flatMap(({ record }) => (record?.store && !record.noCheckpoint ? record : []));
  const byCheckout = [...Map.groupBy(records, ({ checkout = "" }) => checkout)].map(([checkout, its]) => ({
    checkout,
    store: its[0]?.store ?? "",
    changes: its.flatMap(({ changes }) => changes).filter(({ undo }) => wanted !== undefined || !undo),
  }));
  const notes = turns.flatMap((listed) => {
    const missing = whyNoCheckpoint(listed);
    if (missing) return `Turn ${listed.turn} has no checkpoint. ${missing}`;
    const isUndone = listed.record?.changes.some(({ undo }) => undo) && wanted === undefined;
    const own = [
      ...(listed.record ? notesOn(listed.record) : []),
      ...(isUndone ? ["What was undone is left out."] : []),
    ];
    return own.map((note) => `Turn ${listed.turn}: ${note}`);
  });
  return { byCheckout: byCheckout.filter(({ changes }) => changes.length > 0), notes: notes.slice(-MAX_NOTES) };
}

export async function diffOfTurns(
  recorder: TurnRecorder,
  turns: ListedTurn[],
  wanted?: number | string,
): Promise<TurnDiff> {
  const { byCheckout, notes } = gathered(turns, wanted);
  const diffs = await Promise.all(
    byCheckout.map(({ store, changes }) => unifiedDiffOf(recorder.storeNamed(store), changes)),
  );
  const diff = diffs.join("");
  if (diff.includes("\ufffd"))
    notes.push("Bytes that are not UTF-8 are shown as \ufffd. Undo keeps them as they were.");
  return { diff, notes: [...notes, ...noteOnUnknown(byCheckout.flatMap(({ changes }) => changes))] };
}

/** `fromTranscripts` knows of edit tools only, but also of turns and files that have no checkpoint. */
export async function changesOfTurns(
  recorder: TurnRecorder,
  turns: ListedTurn[],
  wanted: number | string | undefined,
  fromTranscripts: () => Promise<Changes>,
): Promise<Changes> {
  if (wanted === undefined && turns.every(whyNoCheckpoint)) return fromTranscripts();
  const { byCheckout, notes } = gathered(turns, wanted);
  const sides = await Promise.all(
    byCheckout.map(({ store, checkout, changes }) =>
      recorder.storeNamed(store).withScratchIndex(undefined, (git) => sidesOf(git, checkout, changes)),
    ),
  );
  const [files, doubts] = [sides.flatMap((its) => its.files), sides.flatMap((its) => its.doubts)];
  const changes = { files, doubts, notes, opaqueCalls: { total: 0, first: [] } };
  if (wanted !== undefined) return changes;
  const recorded = turns.flatMap(
    ({ record }) => record?.changes.map(({ path }) => join(record.checkout ?? "", path)) ?? [],
  );
  const covered = new Set(recorded);
  const isOther = ({ path }: { path: string }) => !covered.has(realPath(path));
  const edits = await fromTranscripts().catch(() => undefined);
  return {
    ...changes,
    files: files.concat(edits?.files.filter(isOther) ?? []),
    doubts: doubts.concat(edits?.doubts.filter(isOther) ?? []),
  };
}
