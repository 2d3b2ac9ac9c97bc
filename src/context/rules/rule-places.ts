import { basename, dirname, join, sep } from "node:path";
import { entriesOf, foldersUpFrom, isFolder, isInside, realPath, statOf } from "../../platform/files";
import type { Format } from "../../protocol/context";
import type { RulePlace } from "./rule";

const NAMED: [name: string, format: Format][] = [
  ["AGENTS.yaml", "agentsYaml"],
  ["AGENTS.yml", "agentsYaml"],
  ["AGENTS.md", "agentsMd"],
];
const FOLDERS: { folder: string; ending: string; format: Format }[] = [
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

/** The rule files at or below a folder. */
export function placesBelow(folder: string, root: string): RulePlace[] {
  const below = (base: string): RulePlace[] => [
    ...placesAt(base, root),
    ...entriesOf(base)
      .filter((entry) => entry.isDirectory() && !SKIPPED_FOLDERS.has(entry.name))
      .flatMap(({ name }) => below(join(base, name))),
  ];
  const ofOuterBases = placesDownTo(dirname(folder), root).filter(({ source }) => isInside(folder, source));
  return [...ofOuterBases, ...below(folder)];
}

/** Nothing unless the path is that of a rule file. */
export function placeOf(source: string): RulePlace | undefined {
  for (const { folder, ending, format } of FOLDERS) {
    const at = source.lastIndexOf(`${sep}${folder}${sep}`);
    if (at >= 0 && source.endsWith(ending)) return { source, format, base: source.slice(0, at) };
  }
  const [, format] = NAMED.find(([name]) => name === basename(source)) ?? [];
  return format && { source, format, base: dirname(source) };
}

function placesAt(base: string, root: string): RulePlace[] {
  const named = NAMED.map(([name, format]) => ({ source: join(base, name), format, base }));
  const gathered = FOLDERS.flatMap(({ folder, ending, format }) =>
    filesIn(join(base, folder), root, new Set())
      .filter((source) => source.endsWith(ending))
      .map((source) => ({ source, format, base })),
  );
  return [...named.filter(({ source }) => statOf(source)?.isFile()), ...gathered];
}

/** Follows links to folders, but not out of the root or in a circle. */
function filesIn(folder: string, root: string, visited: Set<string>): string[] {
  if (!isFolder(folder)) return [];
  const real = realPath(folder);
  if (!isInside(root, real) || visited.has(real)) return [];
  visited.add(real);
  const entries = entriesOf(folder).filter(({ name }) => !SKIPPED_FOLDERS.has(name));
  return entries
    .sort((a, b) => (a.name < b.name ? -1 : 1))
    .flatMap((entry) => {
      const path = join(folder, entry.name);
      return !entry.isFile() && isFolder(path) ? filesIn(path, root, visited) : [path];
    });
}
