import { applyPatch, parsePatch, reversePatch, type StructuredPatch, structuredPatch } from "diff";
import type { Edit, Replacement } from "../../agents/edits";
import { unlessItFails } from "../../platform/errors";

const DIFF_TIMEOUT_MS = 200;
/** How many lines around an edit someone else may have changed. */
const FUZZ_LINES = 3;

/** The edit as the hunks of a unified diff. Those of a replacement have no line numbers, which are not known. */
export function hunksOf(edit: Edit): string {
  const patch = patchOf(edit);
  if (patch) {
    const hunks = patch.hunks.flatMap(({ oldStart, oldLines, newStart, newLines, lines }) => [
      `@@ -${oldStart - Number(oldLines === 0)},${oldLines} +${newStart - Number(newLines === 0)},${newLines} @@`,
      ...lines,
    ]);
    return hunks.join("\n");
  }
  const marked = (mark: string, text: string) =>
    text === "" ? [] : text.replace(/\n$/, "").replace(/^|(?<=\n)/g, mark);
  const pairs = edit.replacements ?? [{ from: edit.before ?? "", to: edit.after ?? "" }];
  return pairs
    .filter(({ from, to }) => from !== to)
    .flatMap(({ from, to }) => ["@@", marked("-", from), marked("+", to)].flat())
    .join("\n");
}

/** The file after the edit; nothing if the edit does not fit this text. */
export function redo(edit: Edit, text: string | null | undefined): string | null | undefined {
  if (edit.after !== undefined || typeof text !== "string") return edit.after;
  if (edit.replacements) return replaceIn(text, edit.replacements);
  const patch = parsed(edit.patch);
  return patch && fitted(text, patch);
}

/** The text without this edit, and with whatever others have done to it; nothing if the edit is no longer there. */
export function undo(edit: Edit, text: string | null): string | null | undefined {
  if (edit.after === text) return edit.before;
  if (text === null) return undefined;
  const patch = patchOf(edit);
  if (patch) return fitted(text, reversePatch(edit.isUnindented ? indentedFor(text, patch) : patch));
  // Of a text that now stands in several places, it is not known which ones the edit put there.
  const reversed = edit.replacements?.map(({ from, to }) => ({ from: to, to: from })).reverse();
  return reversed && replaceIn(text, reversed);
}

/** The two sides of the edit alone: the whole file if that is known, else the lines that it touched. */
export function sidesOf(edit: Edit): { before: string | null; after: string | null } {
  if (edit.after !== undefined) return { before: edit.before ?? null, after: edit.after };
  const lines = hunksOf(edit).split("\n");
  const side = (mark: string) =>
    lines
      .flatMap((line) => (line[0] === "@" ? "⋯\n" : line[0] === mark || line[0] === " " ? `${line.slice(1)}\n` : []))
      .join("");
  return { before: side("-"), after: side("+") };
}

function patchOf(edit: Edit): StructuredPatch | undefined {
  const after = redo(edit, edit.before);
  if (edit.before === undefined || after === undefined) return parsed(edit.patch);
  return structuredPatch("", "", edit.before ?? "", after ?? "", "", "", { context: 3, timeout: DIFF_TIMEOUT_MS });
}

function parsed(patch: string | undefined): StructuredPatch | undefined {
  // Codex adds a line on where the file went.
  const hunks = patch?.replace(/\n\nMoved to: .*$/, "");
  return hunks === undefined ? undefined : unlessItFails(() => parsePatch(hunks)[0]);
}

/** Takes the indentation from the line of the text that is nearest to where the patch begins. */
function indentedFor(text: string, patch: StructuredPatch): StructuredPatch {
  const { newStart = 1, lines = [] } = patch.hunks[0] ?? {};
  const kept = lines.filter((line) => line[0] === " " || line[0] === "+").map((line) => line.slice(1).trimEnd());
  const first = kept.findIndex(Boolean);
  const [nearest] = text
    .split("\n")
    .map((line, row) => ({ line: line.trimEnd(), distance: Math.abs(row + 1 - newStart - first) }))
    .filter(({ line }) => line.endsWith(kept[first] ?? "") && line.trim() === kept[first]?.trim())
    .sort((a, b) => a.distance - b.distance);
  const indent = nearest?.line.slice(0, nearest.line.length - (kept[first]?.length ?? 0)) ?? "";
  const indented = (line: string) => line.replace(/^[ +-](?=.*\S)/, (mark) => mark + indent);
  return { ...patch, hunks: patch.hunks.map((hunk) => ({ ...hunk, lines: hunk.lines.map(indented) })) };
}

function fitted(text: string, patch: StructuredPatch): string | undefined {
  const result = applyPatch(text, patch, { fuzzFactor: FUZZ_LINES });
  return result === false ? undefined : result;
}

function replaceIn(text: string, replacements: Replacement[]): string | undefined {
  let result = text;
  for (const { from, to, everywhere } of replacements) {
    const pieces = from === "" ? [] : result.split(from);
    if (pieces.length < 2 || (pieces.length > 2 && !everywhere)) return undefined;
    result = pieces.join(to);
  }
  return result;
}
