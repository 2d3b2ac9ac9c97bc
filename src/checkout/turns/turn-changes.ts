// What recorded turns changed, as people and programs read it.
import { join } from "node:path";
import type { Git } from "../../platform/git";
import { oneLine } from "../../platform/text";
import type { Changes } from "../../protocol/requests/reading";
import type { ChangedFile } from "../../protocol/turns/turn";
import { layersOf, movesIn } from "./change-layers";
import { type Change, type CheckpointStore, treeOfSide, type Version } from "./checkpoint-store";
import type { RecordedChange, TurnRecord } from "./turn-log";

const MAX_SHOWN_FILE_BYTES = 2 * 1024 * 1024;
const MAX_SHOWN_BYTES = 12 * 1024 * 1024;
const MAX_SHOWN_FILES = 2000;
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

/** Both sides of each change as text. */
export function sidesOf(store: CheckpointStore, checkout: string, changes: RecordedChange[]) {
  return store.withScratchIndex(undefined, async (git): Promise<Pick<Changes, "files" | "doubts">> => {
    const layers = layersOf(changes);
    const texts = await textsOf(git, layers.flat().slice(0, MAX_SHOWN_FILES));
    const textOf = (version?: Version) => (version ? texts.get(idOf(version)) : null);
    const repeated = new Set(layers[1]?.map(({ path }) => path));
    const doubts = new Map<string, string>();
    for (const { path, isAuthorUnknown } of changes)
      if (isAuthorUnknown) doubts.set(path, "Handbell does not know who changed it during the turn.");
    const files = layers.flatMap((layer, index) => {
      const gone = new Map(layer.flatMap(({ path, before, after }) => (after ? [] : [[before, path]])));
      const origins = new Map(
        layer.flatMap(({ path, before, after }) => (before || !gone.has(after) ? [] : [[path, gone.get(after)]])),
      );
      const moved = new Set(origins.values());
      return layer.flatMap(({ path, ...versions }) => {
        const origin = origins.get(path);
        const [before, after] = [textOf(origin ? versions.after : versions.before), textOf(versions.after)];
        if (moved.has(path)) return [];
        if (before === undefined || after === undefined) {
          doubts.set(path, "It is binary, or too large to show.");
          return [];
        }
        if (before === after && !origin) doubts.set(path, "Only its mode has changed.");
        const part = repeated.has(path) ? index + 1 : undefined;
        return { path: join(checkout, path), movedFrom: origin && join(checkout, origin), before, after, part };
      });
    });
    return { files, doubts: [...doubts].map(([path, reason]) => ({ path: join(checkout, path), reason })) };
  });
}

const idOf = (version: Version) => version.slice(version.indexOf(" ") + 1);

/** By their ids, those that are text and that there is room for. */
async function textsOf(git: Git, changes: Change[]): Promise<Map<string, string>> {
  const ids = [...new Set(changes.flatMap(({ before, after }) => [before ?? [], after ?? []].flat().map(idOf)))];
  const sizes = await git.run(["cat-file", "--batch-check"], { input: ids.map((id) => `${id}\n`).join("") });
  let room = MAX_SHOWN_BYTES;
  const wanted = [...sizes.matchAll(/^(\w+) blob (\d+)$/gm)].flatMap(([header, id = "", digits]) => {
    const size = Number(digits);
    if (size > Math.min(MAX_SHOWN_FILE_BYTES, room)) return [];
    room -= size;
    return { id, size, headerBytes: header.length + 1 };
  });
  const bytes = await git.bytes(["cat-file", "--batch"], { input: wanted.map(({ id }) => `${id}\n`).join("") });
  const texts = new Map<string, string>();
  let offset = 0;
  for (const { id, size, headerBytes } of wanted) {
    const content = bytes.subarray(offset + headerBytes, offset + headerBytes + size);
    if (!content.includes(0)) texts.set(id, content.toString());
    offset += headerBytes + size + 1;
  }
  return texts;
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
