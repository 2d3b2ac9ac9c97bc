// What recorded turns changed, as people and programs read it.
import { oneLine } from "../../platform/text";
import type { ChangedFile } from "../../protocol/turns/turn";
import { layersOf, movesIn } from "./change-layers";
import { type Change, type CheckpointStore, idOf, treeOfSide, type Version } from "./checkpoint-store";
import type { RecordedChange, TurnRecord } from "./turn-log";

const NAMED_IN_A_NOTE = 5;

export async function unifiedDiffOf(store: CheckpointStore, changes: Change[]): Promise<string> {
  return (await diffsOf(store, changes, ["-p", "-M"])).join("");
}

export async function countLines(store: CheckpointStore, { changes }: TurnRecord): Promise<TurnRecord["lines"]> {
  const counts = (await diffsOf(store, changes, ["--numstat", "-z", "--no-renames"])).join("");
  return counts.split("\0").flatMap((entry) => {
    const [, added, removed, path] = /^(\d+)\t(\d+)\t(.*)$/s.exec(entry) ?? [];
    return path ? [[path, Number(added), Number(removed)] satisfies [string, number, number]] : [];
  });
}

export function changedFilesOf({ changes, lines = [] }: TurnRecord): ChangedFile[] {
  const [counts, moves] = [Map.groupBy(lines, ([path]) => path), movesIn(changes)];
  return [...Map.groupBy(changes, ({ path }) => path)]
    .sort(([a], [b]) => (a < b ? -1 : 1))
    .map(([path, its]) => {
      const kind = kindOf(its[0]?.before, its.at(-1)?.after, moves.has(path));
      const counted = kind === "mode only" || (moves.has(path) && its.length === 1) ? undefined : counts.get(path);
      return {
        path,
        kind,
        added: counted?.reduce((sum, [, added]) => sum + added, 0),
        removed: counted?.reduce((sum, [, , removed]) => sum + removed, 0),
        isAuthorUnknown: its.some(({ isAuthorUnknown, undo }) => isAuthorUnknown && !undo) || undefined,
        isUndone: its.some(({ undo }) => undo) || undefined,
      };
    });
}

function kindOf(before: Version | undefined, after: Version | undefined, isMoved: boolean): ChangedFile["kind"] {
  if (!after) return isMoved ? "moved away" : "deleted";
  if (!before) return isMoved ? "moved here" : "new";
  return before !== after && idOf(before) === idOf(after) ? "mode only" : undefined;
}

export function notesOn({ gap, leftOut, ignored, movedIn, headAtStart: from, headAtEnd: to }: TurnRecord): string[] {
  const notes = [
    gap && `Its checkpoint may lack some changes, since ${gap}.`,
    leftOut.length > 0 &&
      `These are over 10 MB, unreadable or repositories of their own, so they are not shown or undone: ${named(leftOut)}.`,
    movedIn &&
      `These were moved here from an ignored place or from outside the project, so undo leaves them: ${named(movedIn)}.`,
    ignored.length > 0 && `Git ignores these, so they are not shown or undone: ${named(ignored)}.`,
    from && to && from.branch !== to.branch
      ? `The checkout went from ${from.branch} to ${to.branch} during the turn. Undo changes files only, and does not switch back.`
      : from?.commit !== to?.commit &&
        to &&
        "Commits were made during the turn. Undo changes files only: the commits stay, and what it takes out shows as uncommitted changes.",
  ];
  return notes.flatMap((note) => note || []);
}

export function noteOnUnknown(changes: RecordedChange[]): string[] {
  const paths = [...new Set(changes.filter(({ isAuthorUnknown }) => isAuthorUnknown).map(({ path }) => path))];
  return paths.length > 0 ? [`Handbell does not know who made a change to: ${named(paths)}.`] : [];
}

function diffsOf(store: CheckpointStore, changes: Change[], flags: string[]): Promise<string[]> {
  return store.withScratchIndex(undefined, async (git) => {
    const diffs: string[] = [];
    for (const layer of layersOf(changes)) {
      const trees = [await treeOfSide(git, layer, "before"), await treeOfSide(git, layer, "after")];
      diffs.push(await git.run(["diff-tree", "-r", ...flags, ...trees]));
    }
    return diffs;
  });
}

function named(paths: string[]): string {
  const more = paths.length > NAMED_IN_A_NOTE ? [`and ${paths.length - NAMED_IN_A_NOTE} more`] : [];
  return [...paths.slice(0, NAMED_IN_A_NOTE).map((path) => oneLine(path)), ...more].join(", ");
}
