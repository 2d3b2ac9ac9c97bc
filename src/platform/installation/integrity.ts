// A copy of Handbell lists its files with their sizes, so that one which is lost or cut short is noticed before it is run.
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { peekJson, statOf, writeJson } from "../files";
import { fieldsOf } from "../json";

const CONTENTS = "contents.json";

export const HOW_TO_REPAIR = "Reload the editor's window, which installs Handbell's files again.";

export function recordContents(folder: string): void {
  const sizes = readdirSync(folder, { recursive: true, encoding: "utf8" }).flatMap((path) => {
    const stat = statOf(join(folder, path));
    return stat?.isFile() ? [[path, stat.size]] : [];
  });
  writeJson(join(folder, CONTENTS), Object.fromEntries(sizes));
}

/** As paths from the folder. */
export function damagedFilesIn(folder: string): string[] {
  return Object.entries(fieldsOf(peekJson(join(folder, CONTENTS))))
    .filter(([path, size]) => statOf(join(folder, path))?.size !== size)
    .map(([path]) => path);
}

export function explainDamage(folder: string): string | undefined {
  const [first] = damagedFilesIn(folder);
  return first && `Handbell's file ${join(folder, first)} is missing or damaged.`;
}
