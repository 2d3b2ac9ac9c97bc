import { resolve } from "node:path";
import { type Fields, fieldsOf, stringOf } from "../../platform/json";

/** As lenient as Codex, which trims each line of all that Unicode calls white space. */
const FILE_HEADER = /^\p{White_Space}*\*\*\* (Add File|Update File|Delete File|Move to): (.+)$/su;

export interface PatchedFile {
  /** Absolute, or from `~`. */
  path: string;
  /** It is written whole, and need not exist. */
  isNew: boolean;
}

/** Every file that the `apply_patch` call in a hook's payload adds, changes, deletes or moves to. */
export function patchedFiles({ tool_name, tool_input, cwd }: Fields): PatchedFile[] {
  const patch = tool_name === "apply_patch" ? stringOf(fieldsOf(tool_input).command) : undefined;
  return (patch ?? "").split("\n").flatMap((line) => {
    const [, action, rest = ""] = FILE_HEADER.exec(line) ?? [];
    if (!action) return [];
    const path = rest.slice(0, rest.split("").findLastIndex((character) => /\P{White_Space}/u.test(character)) + 1);
    return { path: resolve(stringOf(cwd) ?? "", path), isNew: action === "Add File" || action === "Move to" };
  });
}
