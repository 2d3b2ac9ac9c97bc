import { dirname, relative, sep } from "node:path";
import { foldersUpFrom, isFolder, isInside, realPath, statOf } from "../../platform/files";
import { checkoutOf } from "../../platform/repository";
import { obstacleAt, plainCauseOf, readTypedText } from "../../platform/typed-files";
import type { Action, ContextEntry, Moment, Problem } from "../../protocol/context";
import type { ContextSettings } from "../../protocol/context-settings";
import type { ProjectCheck } from "../../protocol/turns/check";
import { parseAgentsYaml } from "./agents-yaml";
import { parseAgentsMd, parseScopedMarkdown } from "./markdown-rules";
import type { Rule, RuleFile, RulePlace } from "./rule";
import { placeOf, placesBelow, placesDownTo, yamlPlacesAt } from "./rule-places";

const MAX_RULE_FILE_BYTES = 1024 * 1024;
const NOTHING: RuleFile = { rules: [], problems: [] };

/** The outermost of the repository and the workspace folders that hold `folder`; else the folder itself. */
export function rootOf(folder: string, workspaceFolders: string[] = []): string {
  const real = realPath(folder);
  const candidates = [
    checkoutOf(real) ?? real,
    ...workspaceFolders.map(realPath).filter((root) => isInside(root, real)),
  ];
  return candidates.reduce((a, b) => (b.length < a.length ? b : a));
}

/** Reads rule files, each again only when it has changed, and never anything outside the root. */
export class Rulebook {
  private readonly parsed = new Map<string, { stamp: string; file: RuleFile }>();

  constructor(private readonly formats: () => ContextSettings["formats"]) {}

  /** Outermost first. The file need not exist. */
  contextOf(path: string, root: string, { on, when }: { on?: Action; when?: Moment } = {}): ContextEntry[] {
    const target = realPath(path);
    const isDue = (rule: Rule) => (!on || rule.on.includes(on)) && (!when || rule.when.includes(when));
    return this.switchedOn(placesDownTo(dirname(target), root)).flatMap((place) => {
      const subject = relative(place.base, target).replaceAll(sep, "/");
      return this.load(place, root)
        .rules.filter((rule) => isDue(rule) && rule.matches(subject))
        .map(entryOf);
    });
  }

  /** The rules that match everything, for a conversation held in this folder. */
  generalRules(folder: string, root: string): ContextEntry[] {
    return this.switchedOn(placesDownTo(realPath(folder), root))
      .flatMap((place) => this.load(place, root).rules)
      .filter(({ general }) => general)
      .map(entryOf);
  }

  /** The checks that are written down in these folders and those above them, and the mistakes in their files. */
  checksIn(folders: string[], root: string): { checks: ProjectCheck[]; problems: Problem[] } {
    const bases = new Set([...new Set(folders)].flatMap((folder) => [...foldersUpFrom(folder)]));
    const places = [...bases]
      .filter((base) => isInside(root, base))
      .sort()
      .flatMap(yamlPlacesAt);
    const files = places.map((place) => ({
      folder: relative(root, place.base).replaceAll(sep, "/"),
      ...this.read(place, root),
    }));
    return {
      checks: files.flatMap(({ checks = [], folder }) => checks.map((check) => ({ ...check, folder }))),
      problems: files.flatMap(({ problems }) => problems),
    };
  }

  /** The mistakes in the rule files that could apply to a file. */
  problemsAbove(path: string, root: string): Problem[] {
    return this.problemsOf(placesDownTo(dirname(realPath(path)), root), root);
  }

  /** None unless it is a rule file. */
  problemsIn(path: string, root: string): Problem[] {
    const place = placeOf(path);
    return this.problemsOf(place ? [place] : [], root);
  }

  /** Looks at every rule file at or below a folder, or at those of the `maxFolders` outermost folders. */
  check(folder: string, root: string, maxFolders?: number): { files: number; problems: Problem[]; isWhole: boolean } {
    const { places, isWhole } = placesBelow(folder, root, maxFolders);
    const files = this.switchedOn(places).filter(({ obstacle }) => !obstacle).length;
    return { files, problems: this.problemsOf(places, root), isWhole };
  }

  private problemsOf(places: RulePlace[], root: string): Problem[] {
    return this.switchedOn(places).flatMap((place) => this.load(place, root).problems);
  }

  private switchedOn(places: RulePlace[]): RulePlace[] {
    const formats = this.formats();
    return places.filter(({ format }) => formats[format]);
  }

  private load(place: RulePlace, root: string): RuleFile {
    const { format, obstacle } = place;
    if (!obstacle) return this.read(place, root);
    const { rules, checks = [] } = format === "agentsYaml" ? this.read(place, root) : NOTHING;
    if (format === "agentsYaml" && rules.length + checks.length === 0) return NOTHING;
    return refusal(place, obstacle, "warning");
  }

  private read(place: RulePlace, root: string): RuleFile {
    const { source } = place;
    const stats = statOf(source);
    const obstacle = obstacleAt(source, root);
    if (obstacle) return refusal(place, obstacle, stats ? "error" : "warning");
    if (!stats?.isFile()) return NOTHING;
    if (stats.size > MAX_RULE_FILE_BYTES) return refusal(place, "a rule file may be 1 MB at most");
    const isAtRoot = place.base === root;
    const stamp = [stats.ino, stats.size, stats.mtimeMs, stats.ctimeMs, isAtRoot].join();
    const known = this.parsed.get(source);
    const file = known?.stamp === stamp ? known.file : parse(place, isAtRoot);
    this.parsed.set(source, { stamp, file });
    return file;
  }
}

function parse(place: RulePlace, isAtRoot: boolean): RuleFile {
  try {
    const text = readTypedText(place.source) ?? "";
    if (place.format === "agentsYaml") return parseAgentsYaml(place.source, text, isAtRoot);
    if (place.format === "agentsMd") return parseAgentsMd(place, text, isAtRoot);
    return parseScopedMarkdown(place, place.format, text, isAtRoot);
  } catch (error) {
    return refusal(place, plainCauseOf(error));
  }
}

function refusal({ source }: RulePlace, why: string, severity: Problem["severity"] = "error"): RuleFile {
  const message = `This ${isFolder(source) ? "folder" : "file"} is not used: ${why}.`;
  return { rules: [], problems: [{ severity, source, line: 1, message }] };
}

function entryOf({ matches, on, when, ...entry }: Rule): ContextEntry {
  return entry;
}
