import { basename, dirname, join, relative, sep } from "node:path";
import { messageOf } from "../platform/errors";
import { entriesOf, foldersUpFrom, isInside, readText, realPath, statOf } from "../platform/files";
import { checkoutOf } from "../platform/repository";
import type { Action, ContextEntry, Moment, Problem } from "../protocol/context";
import { AGENTS_YAML_NAMES, parseAgentsYaml } from "./agents-yaml";
import type { RuleFile } from "./rule";

const MAX_RULE_FILE_BYTES = 1024 * 1024;
const SKIPPED_FOLDERS = new Set([".git", "node_modules"]);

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

  /** Outermost first. The file need not exist. */
  contextOf(path: string, root: string, { on, when }: { on?: Action; when?: Moment } = {}): ContextEntry[] {
    const target = realPath(path);
    return filesAbove(target, root).flatMap((file) => {
      const subject = relative(dirname(file), target).replaceAll(sep, "/");
      return this.load(file, root)
        .rules.filter(
          (rule) => (!on || rule.on.includes(on)) && (!when || rule.when.includes(when)) && rule.matches(subject),
        )
        .map(({ content, source, line, kind }) => ({ content, source, line, kind }));
    });
  }

  /** The mistakes in the rule files that could apply to a file. */
  problemsAbove(path: string, root: string): Problem[] {
    return filesAbove(realPath(path), root).flatMap((file) => this.load(file, root).problems);
  }

  /** None unless it is a rule file. */
  problemsIn(path: string, root: string): Problem[] {
    return AGENTS_YAML_NAMES.includes(basename(path)) ? this.load(path, root).problems : [];
  }

  /** Every rule file at or below a folder. */
  filesBelow(folder: string): string[] {
    return entriesOf(folder).flatMap((entry) => {
      const path = join(folder, entry.name);
      if (entry.isDirectory()) return SKIPPED_FOLDERS.has(entry.name) ? [] : this.filesBelow(path);
      return AGENTS_YAML_NAMES.includes(entry.name) ? [path] : [];
    });
  }

  private load(path: string, root: string): RuleFile {
    const stats = statOf(path);
    const refusal = (message: string): RuleFile => ({
      rules: [],
      problems: [{ severity: "error", source: path, line: 1, message }],
    });
    if (!stats?.isFile()) return { rules: [], problems: [] };
    if (!isInside(root, realPath(path)))
      return refusal("This is a link to a file outside the project, so it is not read.");
    if (stats.size > MAX_RULE_FILE_BYTES) return refusal("A rule file may be 1 MB at most, so this one is not read.");
    const stamp = [stats.ino, stats.size, stats.mtimeMs, stats.ctimeMs].join();
    const known = this.parsed.get(path);
    if (known?.stamp === stamp) return known.file;
    try {
      const text = readText(path) ?? "";
      const file = text.includes("\0")
        ? refusal("This file is not UTF-8 text. Save it as UTF-8.")
        : parseAgentsYaml(path, text);
      this.parsed.set(path, { stamp, file });
      return file;
    } catch (error) {
      return refusal(`This file cannot be read: ${messageOf(error)}`);
    }
  }
}

function filesAbove(target: string, root: string): string[] {
  const folders = [...foldersUpFrom(dirname(target))].filter((folder) => isInside(root, folder)).reverse();
  return folders.flatMap((folder) => AGENTS_YAML_NAMES.map((name) => join(folder, name)));
}
