import { braceExpand, Minimatch } from "minimatch";

const MAX_PATTERN_LENGTH = 1000;
const MAX_ALTERNATIVES = 256;
/** Each star in a name multiplies the time that a miss can take. */
const MAX_STARS_IN_A_NAME = 6;
const OPTIONS = { dot: true, nonegate: true, noext: true, nocomment: true, platform: "linux" } as const;

export interface Glob {
  matches(path: string): boolean;
  /** Why it cannot be used at all. */
  error?: string;
  /** Why it will never match a file. */
  warning?: string;
}

/** A pattern of `AGENTS.yaml`: it must match the whole path from the rule file's folder. */
export function compileGlob(pattern: string): Glob {
  const error = malformation(pattern);
  const warning = error ? undefined : futility(pattern);
  if (error || warning) return { matches: () => false, error, warning };
  const matcher = new Minimatch(pattern, OPTIONS);
  return { matches: (path) => matcher.match(path) };
}

function malformation(pattern: string): string | undefined {
  if (pattern.length > MAX_PATTERN_LENGTH) return `is longer than ${MAX_PATTERN_LENGTH} characters`;
  const bare = pattern.replace(/\\./gs, "_").replace(/\[[^\]]+\]/g, "_");
  if (bare.endsWith("\\")) return "ends in a backslash";
  if (bare.includes("[")) return "has a [ that is never closed";
  if (bare.split("{").length !== bare.split("}").length) return "has a { or } without its partner";
  const alternatives = braceExpand(pattern, { braceExpandMax: MAX_ALTERNATIVES + 1 });
  if (alternatives.length > MAX_ALTERNATIVES) return `has braces that make more than ${MAX_ALTERNATIVES} alternatives`;
  const names = alternatives.flatMap((alternative) => alternative.split("/"));
  const hasTooManyStars = names.some((name) => name.split(/\*+/).length - 1 > MAX_STARS_IN_A_NAME);
  return hasTooManyStars ? `has more than ${MAX_STARS_IN_A_NAME} stars in one name` : undefined;
}

function futility(pattern: string): string | undefined {
  if (pattern === "") return "it is empty";
  if (pattern.endsWith("/"))
    return `a file's path never ends in /. Write "${pattern.replace(/(\*\*)?\/$/, "").replace(/\/?$/, "/")}**"`;
  if (/^\.?\//.test(pattern)) return `paths start at this file's folder. Write "${pattern.replace(/^\.?\/+/, "")}"`;
  if (pattern.split("/").includes("..")) return "a rule cannot reach above its own folder";
  return pattern.includes("//") ? "it has two slashes in a row" : undefined;
}
