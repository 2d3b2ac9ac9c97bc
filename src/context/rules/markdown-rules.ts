import { sep } from "node:path";
import { ACTIONS, type Format, type Problem } from "../../protocol/context";
import { readMarkdown, valuesOf } from "./front-matter";
import { faultOf, type Glob, Globs, neverMatching } from "./globs";
import type { Rule, RuleFile, RulePlace } from "./rule";

const MATCHES_EVERYTHING = /^(\.?\/)?(\*\*\/){0,2}\*\*?(\.\*)?$/;

interface Dialect {
  /** The key that holds the patterns. */
  scope: string;
  /** A file that names no pattern applies to everything. Otherwise it is left for people and agents to pick. */
  appliesUnscoped?: boolean;
  /** The key that, set to true, makes it apply to everything. */
  always?: string;
  ignoresCase?: boolean;
  negates?: boolean;
  compile(pattern: string, globs: Globs, base: string): Glob;
}

const DIALECTS = {
  cursor: {
    scope: "globs",
    always: "alwaysapply",
    negates: true,
    compile: (pattern, globs) => likeGitignore(pattern.replace(/^\.\//, "/"), globs),
  },
  copilot: {
    scope: "applyto",
    ignoresCase: true,
    compile(pattern, globs, base) {
      const prefix = `${base.replaceAll(sep, "/")}/`;
      if (pattern.startsWith(prefix)) return globs.compile(pattern.slice(prefix.length));
      if (/^\.?\//.test(pattern)) return neverMatching(`write it as "${pattern.replace(/^\.?\/+/, "")}"`);
      return globs.compile(pattern.startsWith("**/") ? pattern : `**/${pattern}`);
    },
  },
  claude: {
    scope: "paths",
    appliesUnscoped: true,
    negates: true,
    compile: (pattern, globs) =>
      pattern.startsWith("./") ? neverMatching(`write it as "${pattern.slice(2)}"`) : likeGitignore(pattern, globs),
  },
} satisfies Partial<Record<Format, Dialect>>;

/** A plain Markdown file that covers its own folder. The root's covers everything. */
export function parseAgentsMd(place: RulePlace, text: string, isAtRoot: boolean): RuleFile {
  return { rules: ruleOf(place, text.replace(/\r\n?/g, "\n").trim(), () => true, isAtRoot), problems: [] };
}

/** One rule, scoped by its front matter. A scope that cannot be understood is never taken for "everything". */
export function parseScopedMarkdown(place: RulePlace, format: keyof typeof DIALECTS, text: string): RuleFile {
  const { source, base } = place;
  const dialect: Dialect = DIALECTS[format];
  const { fields, body, unclosedAt } = readMarkdown(text);
  if (unclosedAt) {
    const message = "The front matter has no closing ---, so this rule is not used.";
    return { rules: [], problems: [{ severity: "error", source, line: unclosedAt, message }] };
  }
  const scope = fields.get(dialect.scope);
  const patterns = valuesOf(scope);
  const isAlways = dialect.always && /^(true|yes)$/i.test(valuesOf(fields.get(dialect.always)).join());
  if (isAlways || (dialect.appliesUnscoped && patterns.length === 0))
    return { rules: ruleOf(place, body, () => true, true), problems: [] };

  const problems: Problem[] = [];
  const globs = new Globs(dialect.ignoresCase);
  const compiled = patterns.map((pattern) => {
    const isNegated = dialect.negates === true && pattern.startsWith("!");
    if (MATCHES_EVERYTHING.test(pattern)) return { isNegated, isEverything: true, matches: () => true };
    const glob = dialect.compile(pattern.slice(isNegated ? 1 : 0), globs, base);
    const fault = faultOf(pattern, glob);
    if (fault) problems.push({ ...fault, source, line: scope?.line ?? 1 });
    return { isNegated, isEverything: false, matches: glob.matches };
  });
  const matches = (path: string) => compiled.findLast((glob) => glob.matches(path))?.isNegated === false;
  const isGeneral = compiled.some(({ isEverything }) => isEverything) && !compiled.some(({ isNegated }) => isNegated);
  return { rules: patterns.length > 0 ? ruleOf(place, body, matches, isGeneral) : [], problems };
}

function ruleOf({ source, format }: RulePlace, content: string, matches: Rule["matches"], general: boolean): Rule[] {
  const entry = { content, source, line: 1, kind: "rule" as const, format, ...(general && { general }) };
  return content ? [{ ...entry, matches, on: ACTIONS, when: ["before"] }] : [];
}

/** A name with no slash matches at any depth, and a folder stands for all that is in it. */
function likeGitignore(pattern: string, globs: Globs): Glob {
  const name = pattern.replace(/\/$/, "");
  const anchored = name.includes("/") ? name.replace(/^\//, "") : `**/${name}`;
  // A last ** must stand for a folder here, and not for none.
  const folder = anchored.replace(/(?<=^|\/)\*\*$/, "**/*");
  const [itself, below] = [globs.compile(anchored), globs.compile(`${folder}/**`)];
  if (itself.error || itself.warning) return itself;
  return { matches: (path) => below.matches(path) || (name === pattern && itself.matches(path)) };
}
