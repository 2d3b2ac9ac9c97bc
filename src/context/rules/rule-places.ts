import { lstatSync } from "node:fs";
import { basename, dirname, join, sep } from "node:path";
import { unlessItFails } from "../../platform/errors";
import { entriesOf, foldersUpFrom, isFolder, isInside, realPath, statOf } from "../../platform/files";
import { obstacleAt } from "../../platform/typed-files";
import type { Format } from "../../protocol/context";
import type { RulePlace } from "./rule";

interface RuleFolder {
  folder: string;
  ending: string;
  format: Format;
}

const NAMED: [name: string, format: Format][] = [
  ["AGENTS.yaml", "agentsYaml"],
  ["AGENTS.yml", "agentsYaml"],
  ["AGENTS.md", "agentsMd"],
];
const FOLDERS: RuleFolder[] = [
  { folder: join(".cursor", "rules"), ending: ".mdc", format: "cursor" },
  { folder: join(".github", "instructions"), ending: ".instructions.md", format: "copilot" },
  { folder: join(".claude", "rules"), ending: ".md", format: "claude" },
];
const SKIPPED_FOLDERS = new Set([".git", "node_modules"]);

/** The rule files of each folder from the root down to this one. */
export function placesDownTo(folder: string, root: string): RulePlace[] {
  const bases = [...foldersUpFrom(folder)].filter((base) => isInside(root, base)).reverse();
  return bases.flatMap((base) => placesAt(base, root));
}

/** The rule files at or below a folder, outermost first. `isWhole` is false if there were more folders than `maxFolders`. */
export function placesBelow(folder: string, root: string, maxFolders = Number.POSITIVE_INFINITY) {
  const places = placesDownTo(dirname(folder), root).filter(({ source }) => isInside(folder, source));
  const bases = [folder];
  for (const [index, base] of bases.entries()) {
    if (index >= maxFolders) return { places, isWhole: false };
    for (const place of placesAt(base, root)) places.push(place);
    for (const entry of entriesOf(base)) {
      const path = join(base, entry.name);
      const misnamed = !entry.isDirectory() && misnamedPlaceOf(path);
      if (misnamed) places.push(misnamed);
      if (entry.isDirectory() && !SKIPPED_FOLDERS.has(entry.name)) bases.push(path);
    }
  }
  return { places, isWhole: true };
}

/** Nothing unless the path is that of a rule file, or of one that seems meant to be. */
export function placeOf(source: string): RulePlace | undefined {
  const [, format] = NAMED.find(([name]) => name === basename(source)) ?? [];
  const gathered = FOLDERS.flatMap((kind) => {
    const at = source.lastIndexOf(`${sep}${kind.folder}${sep}`);
    return at < 0 ? [] : (gatheredPlaceOf(source, source.slice(0, at), kind) ?? []);
  });
  return gathered[0] ?? (format ? { source, format, base: dirname(source) } : misnamedPlaceOf(source));
}

export function yamlPlacesAt(base: string): RulePlace[] {
  return namedPlacesAt(base).filter(({ format }) => format === "agentsYaml");
}

function namedPlacesAt(base: string): RulePlace[] {
  const named = NAMED.map(([name, format]) => ({ source: join(base, name), format, base }));
  return named.filter(({ source }) => exists(source) && !isFolder(source));
}

function placesAt(base: string, root: string): RulePlace[] {
  const gathered = FOLDERS.flatMap((kind) => placesIn(join(base, kind.folder), base, kind, root, new Set()));
  return [...namedPlacesAt(base), ...gathered];
}

/** Follows links to folders, but not out of the root or in a circle. */
function placesIn(folder: string, base: string, kind: RuleFolder, root: string, visited: Set<string>): RulePlace[] {
  if (!exists(folder)) return [];
  const isFile = statOf(folder)?.isFile();
  const obstacle = isFile
    ? `it must be a folder, with files whose names end in ${kind.ending}`
    : obstacleAt(folder, root);
  if (obstacle) return [{ source: folder, format: kind.format, base, obstacle }];
  const real = realPath(folder);
  if (visited.has(real)) return [];
  visited.add(real);
  const entries = entriesOf(folder).filter(({ name }) => !SKIPPED_FOLDERS.has(name));
  return entries
    .sort((a, b) => (a.name < b.name ? -1 : 1))
    .flatMap((entry) => {
      const path = join(folder, entry.name);
      // A link that leads nowhere may have stood for a folder.
      const mayBeFolder = !entry.isFile() && (statOf(path)?.isDirectory() ?? !entry.name.includes("."));
      return mayBeFolder ? placesIn(path, base, kind, root, visited) : (gatheredPlaceOf(path, base, kind) ?? []);
    });
}

function gatheredPlaceOf(source: string, base: string, { ending, format }: RuleFolder): RulePlace | undefined {
  const name = basename(source);
  // macOS leaves these beside each file on a disk that is not its own.
  if (name.startsWith("._")) return undefined;
  if (name.endsWith(ending)) return { source, format, base };
  const stem = name.replace(/(\.instructions?)?\.(mdc?|mdx|markdown)(\.txt|\.md)?$/i, "");
  if (stem === name || /^(readme|agents|claude)$/i.test(stem)) return undefined;
  return { source, format, base, obstacle: `its name must end in ${ending}. Rename it to ${stem}${ending}` };
}

/** Such as `agents.yaml`, which other tools use too, so its content decides whether anything is said. */
function misnamedPlaceOf(source: string): RulePlace | undefined {
  const name = basename(source);
  if (!/^\.?agents?\.ya?ml(\.txt)?$/i.test(name)) return undefined;
  const base = dirname(source);
  // Where names have no case, it is read.
  const isRead = NAMED.some(
    ([known]) => known.toLowerCase() === name.toLowerCase() && statOf(join(base, known))?.ino === statOf(source)?.ino,
  );
  return isRead ? undefined : { source, format: "agentsYaml", base, obstacle: "its name must be AGENTS.yaml" };
}

/** Even as a link that leads nowhere. */
function exists(path: string): boolean {
  return unlessItFails(() => lstatSync(path, { throwIfNoEntry: false })) !== undefined;
}
