// The patches of `apply_patch`, the one tool for changing files that several agents give to OpenAI's models.
import { resolve } from "node:path";
import type { ToolCall } from "../protocol/policy";
import type { Write } from "./context-hooks";
import type { Edit } from "./edits";

/** As lenient as Codex, which trims each line of all that Unicode calls white space. */
const FILE_HEADER = /^\p{White_Space}*\*\*\* (Add File|Update File|Delete File|Move to): (.+)$/su;

export interface Patch {
  text: string;
  /** The folder that its paths are from. If that is empty, they stay as they are written. */
  cwd: string;
}

interface PatchedFile {
  path: string;
  /** It is written whole, and need not exist. */
  isNew: boolean;
}

/** Every file that the patch adds, changes, deletes or moves to. */
function patchedFiles({ text, cwd }: Patch): PatchedFile[] {
  return text.split("\n").flatMap((line) => {
    const [, action, rest = ""] = FILE_HEADER.exec(line) ?? [];
    if (!action) return [];
    const path = rest.slice(0, rest.split("").findLastIndex((character) => /\P{White_Space}/u.test(character)) + 1);
    return { path: cwd ? resolve(cwd, path) : path, isNew: action === "Add File" || action === "Move to" };
  });
}

/** The patch as a policy judges it. */
export function patchCalls(patch: Patch): ToolCall[] {
  return patchedFiles(patch).map(({ path, isNew }) => ({ tool: isNew ? "write" : "edit", subject: path }));
}

export function patchedPaths(patch: Patch): string[] {
  return [...new Set(patchedFiles(patch).map(({ path }) => path))];
}

interface Section {
  path: string;
  header: string;
  lines: string[];
}

/** What the patch would do to each of its files. */
export function patchWrites({ text: request, cwd }: Patch): Write[] {
  const sections: Section[] = [];
  for (const line of request.split(/\r?\n/)) {
    const [file] = patchedFiles({ text: line, cwd });
    if (file) sections.push({ path: file.path, header: line.trim(), lines: [] });
    else if (!/^\*\*\* End Patch/.test(line)) sections.at(-1)?.lines.push(line);
  }
  const isMove = (section?: Section) => section?.header.startsWith("*** Move to");
  const writes = sections.map((section, index): Write => {
    const { path, header, lines } = section;
    if (header.startsWith("*** Add")) {
      const added = lines.filter((line) => line.startsWith("+")).map((line) => `${line.slice(1)}\n`);
      return { path, request, apply: () => added.join("") };
    }
    if (header.startsWith("*** Delete") || isMove(sections[index + 1])) return { path, request, apply: () => "" };
    const from = isMove(section) ? sections[index - 1]?.path : undefined;
    return { path, from, request, apply: (current) => patched(current, lines) };
  });
  // What a patch does to a file that it names twice is shown as the patch itself.
  return [...Map.groupBy(writes, ({ path }) => path)].map(([path, [only, second]]) =>
    only && !second ? only : { path, request, apply: () => undefined },
  );
}

/** Nothing unless each hunk's lines are there exactly, in order. */
function patched(current: string, patch: string[]): string | undefined {
  const lines = current === "" ? [] : current.replace(/\n$/, "").split("\n");
  const result: string[][] = [];
  let done = 0;
  const text = patch.join("\n").trimEnd();
  for (const hunk of text.split(/\n(?=@@)/)) {
    const rows = hunk.split("\n").filter((row, index) => index > 0 || row !== "");
    const anchor = rows[0]?.startsWith("@@") ? rows.shift()?.slice(2).trim() : "";
    const isAtEnd = rows.at(-1)?.startsWith("*** End of File") && rows.pop();
    const [before, after] = ["+", "-"].map((mark) => rows.filter((row) => row[0] !== mark).map((row) => row.slice(1)));
    if (!before || !after) return undefined;
    const from = anchor ? lines.findIndex((line, row) => row >= done && line.trim() === anchor) + 1 : done;
    if (anchor && from === 0) return undefined;
    const earliest = isAtEnd ? Math.max(from, lines.length - before.length) : from;
    const fits = (row: number) => row >= earliest && before.every((line, offset) => lines[row + offset] === line);
    const at = rows.length === 0 ? from : before.length === 0 ? lines.length : lines.findIndex((_, row) => fits(row));
    if (at === -1) return undefined;
    result.push(lines.slice(done, at), after);
    done = at + before.length;
  }
  return [...result.flat(), ...lines.slice(done), ""].join("\n");
}

/** For a conversation, until or unless the agent records what the patch did. */
export function editsInPatch(patch: string): Edit[] {
  return patch.split(/^\*\*\* (?=(?:Add|Update|Delete) File: )/m).flatMap((section): Edit[] => {
    const [, action, path = "", body = ""] = /^(\w+) File: ([^\n]+)\n?(.*)/s.exec(section) ?? [];
    const side = (hunk: string, mark: string) =>
      hunk
        .split("\n")
        .flatMap((line) => (line[0] === mark || line[0] === " " ? `${line.slice(1)}\n` : []))
        .join("");
    if (action === "Add") return [{ path, after: side(body, "+") }];
    if (action !== "Update") return action ? [{ path, after: null }] : [];
    const hunks = body.split(/^@@.*$/m).map((hunk) => ({ from: side(hunk, "-"), to: side(hunk, "+") }));
    const movedTo = /^\*\*\* Move to: (.+)$/m.exec(body)?.[1];
    return [{ path, movedTo, replacements: hunks.filter(({ from, to }) => from !== to) }];
  });
}
