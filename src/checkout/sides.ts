// Both sides of changes as text, for the editor's diffs.
import { join } from "node:path";
import type { Git } from "../platform/git";
import type { Changes } from "../protocol/requests/reading";
import { layersOf, movesIn } from "./turns/change-layers";
import { type Change, idOf, type Version } from "./turns/checkpoint-store";

const MAX_SHOWN_FILE_BYTES = 2 * 1024 * 1024;
const MAX_SHOWN_BYTES = 12 * 1024 * 1024;
const MAX_SHOWN_FILES = 2000;

/** `git` has the versions, and `top` is the folder that the paths are from. */
export async function sidesOf(
  git: Git,
  top: string,
  changes: (Change & { isAuthorUnknown?: boolean })[],
): Promise<Pick<Changes, "files" | "doubts">> {
  const layers = layersOf(changes);
  const texts = await textsOf(git, layers.flat().slice(0, MAX_SHOWN_FILES));
  const textOf = (version?: Version) => (version ? texts.get(idOf(version)) : null);
  const repeated = new Set(layers[1]?.map(({ path }) => path));
  const doubts = new Map<string, string>();
  for (const { path, isAuthorUnknown } of changes)
    if (isAuthorUnknown) doubts.set(path, "Handbell does not know who changed it during the turn.");
  const files = layers.flatMap((layer, index) => {
    const moves = movesIn(layer);
    return layer.flatMap(({ path, ...versions }) => {
      const origin = moves.get(path);
      if (origin && !versions.after) return [];
      const [before, after] = [textOf(origin ? versions.after : versions.before), textOf(versions.after)];
      if (before === undefined || after === undefined) {
        doubts.set(path, "It is binary, or too large to show.");
        return [];
      }
      if (before === after && !origin) doubts.set(path, "Only its mode has changed.");
      const part = repeated.has(path) ? index + 1 : undefined;
      return { path: join(top, path), movedFrom: origin && join(top, origin), before, after, part };
    });
  });
  return { files, doubts: [...doubts].map(([path, reason]) => ({ path: join(top, path), reason })) };
}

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
