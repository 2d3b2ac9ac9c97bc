import { sep } from "node:path";
import { HandbellError } from "../../platform/errors";
import { TASK_TOOLS } from "../../protocol/agent-tools";
import { type Decision, READING_TOOLS, type Tool, WRITING_TOOLS } from "../../protocol/policy";
import { isOpen, isUsable, type Permissions, type ToolAccess } from "../headless";
import { SERVER } from "../own-tools";
import { SHELL_TOOL, TOOL_NAMES } from "./tools";

export const PATH_ADVICE = "This task may change files only in its own folder. Name them by plain absolute paths.";

const TOOLS = Object.keys(TOOL_NAMES) as (keyof typeof TOOL_NAMES)[];
/** With nobody to ask, Gemini lets the model enter plan mode and leave it with every tool approved. */
const PLAN_TOOLS = ["enter_plan_mode", "exit_plan_mode"];
const ALLOWED_BY_DEFAULT = [...READING_TOOLS.flatMap((tool) => namesOf(tool)), "google_web_search"];
/** Gemini drops a longer pattern, and then runs without its rule. */
const MAX_PATTERN_LENGTH = 1900;
/** The long s and the Kelvin sign, which a file system that ignores case takes for these letters. */
const FOLDING_TO: Record<string, string> = { s: "\u017f", k: "\u212a" };
const ANY = String.raw`[^\x00]*`;
const SEPARATOR = String.raw`(?:/|\\\\)`;

/** A rule of Gemini's policy engine. Of those that match with one priority, the first wins. */
export interface Rule {
  toolName: string | string[];
  decision: "allow" | "deny";
  mcpName?: string;
  /**
   * It is matched with the call's arguments, as JSON with a NUL before each.
   * Older versions use JavaScript's engine and newer ones RE2, so it must mean the same in both.
   */
  argsPattern?: string;
  denyMessage?: string;
  allowRedirection?: boolean;
  allowCommandSubstitution?: boolean;
}

/** Why Gemini's rules cannot express these permissions. */
export function inexpressible({ policy, access }: Permissions): string | undefined {
  for (const tool of TOOLS) {
    const { usual, outside, patterns } = access[tool];
    const isConfinedWrite = WRITING_TOOLS.includes(tool) && !isOpen(outside);
    if (usual !== outside && (isOpen(usual) || isOpen(outside)) && !isConfinedWrite)
      return `it cannot tell ${tool} in the task's folder from ${tool} outside it`;
    if (patterns.length > 0 && tool !== "bash") return `it cannot match ${tool} against patterns`;
  }
  const { usual, patterns, possible } = access.bash;
  if (patterns.length === 0 || !possible.some(isOpen)) return undefined;
  const isForShell = ({ tool, pattern }: (typeof patterns)[number]) => tool === "bash" && pattern !== undefined;
  const isAllowlist =
    !isOpen(usual) &&
    !possible.includes("inherit") &&
    patterns.every(({ decision }) => decision === "allow") &&
    policy.filter((layer) => layer.some(isForShell)).length === 1;
  if (!isAllowlist) return "its shell patterns can only be one list of the commands that are allowed";
  const odd = patterns.find(({ pattern = "" }) => pattern.slice(0, -1).includes("*"));
  return odd && `it matches only how a command starts, which "${odd.pattern}" does not say`;
}

/** What must outrank all that the user has allowed. Nobody can be asked, so `ask` denies. */
export function limits(permissions: Permissions, folder: string): Rule[] {
  const { access, setupNames } = permissions;
  const closed = TOOLS.filter((tool) => !isOpen(access[tool].usual));
  const confined = WRITING_TOOLS.filter((tool) => isOpen(access[tool].usual));
  return [
    ...serverRules(permissions),
    ...shellAllowlist(access.bash),
    { toolName: [...PLAN_TOOLS, ...closed.flatMap(namesOf)], decision: "deny" },
    ...(closed.includes("mcp") ? [{ toolName: "*", mcpName: "*", decision: "deny" } as const] : []),
    ...confined.flatMap((tool) =>
      forbiddenPaths(tool, access[tool], folder, setupNames).map(
        (path): Rule => ({
          toolName: namesOf(tool),
          argsPattern: argumentPattern("file_path", path),
          decision: "deny",
          denyMessage: PATH_ADVICE,
        }),
      ),
    ),
  ];
}

/** What ranks below the user's own rules, so that their denials still hold. */
export function grants({ access }: Permissions): Rule[] {
  const namesWith = (decision: Decision) => TOOLS.filter((tool) => access[tool].usual === decision).flatMap(namesOf);
  const isAllowlist = !isOpen(access.other.usual);
  const kept = isAllowlist ? namesWith("inherit").filter((name) => ALLOWED_BY_DEFAULT.includes(name)) : [];
  const allowed = [...namesWith("allow"), ...kept];
  const rules: (Rule | false)[] = [
    allowed.length > 0 && {
      toolName: allowed,
      decision: "allow",
      allowRedirection: true,
      allowCommandSubstitution: true,
    },
    access.mcp.usual === "allow" && { toolName: "*", mcpName: "*", decision: "allow" },
    isAllowlist && { toolName: "*", decision: "deny" },
  ];
  return rules.filter((rule) => rule !== false);
}

/** A task has the same server as a session, so its policy picks the tools. These go before any rule on all servers. */
function serverRules({ access }: Permissions): Rule[] {
  const allowed: Rule = { mcpName: SERVER, toolName: [...TASK_TOOLS], decision: "allow" };
  return [...(isUsable(access.task) ? [allowed] : []), { mcpName: SERVER, toolName: "*", decision: "deny" }];
}

/** Gemini parses the line, wants a rule for each command in it, and refuses redirections and substitutions. */
function shellAllowlist({ patterns, possible }: ToolAccess): Rule[] {
  if (patterns.length === 0 || !possible.includes("allow")) return [];
  const rule = (command: string, decision: Rule["decision"]): Rule => ({
    toolName: SHELL_TOOL,
    argsPattern: argumentPattern("command", command),
    decision,
  });
  const allowed = patterns.map(({ pattern = "" }) => {
    if (pattern.endsWith(" *")) return `${literal(pattern.slice(0, -2))}[ "]`;
    return pattern.endsWith("*") ? literal(pattern.slice(0, -1)) : `${literal(pattern)}"`;
  });
  // It overlooks an assignment or a loop between commands, and `PATH=.` would change what the next one runs.
  const assignment = String.raw`${ANY}(?:[;&|({!]|\\n)[\s\\t]*(?:\w+\+?[=[]|(?:for|select|while|until|if|case|function)\s|[({])`;
  return [rule(assignment, "deny"), ...allowed.map((command) => rule(command, "allow"))];
}

/** Patterns for the paths that a tool which may write must not be given. Gemini itself refuses links out of its workspace. */
function forbiddenPaths(tool: Tool, { usual, outside }: ToolAccess, folder: string, setupNames: string[]): string[] {
  if (usual === "inherit" && isOpen(outside)) return [];
  const names = ["..", ...(usual === "allow" ? setupNames : [])].map(nameInAnyCase).join("|");
  const name = `@?(?:${names})[. ]*(?:"|${SEPARATOR})`;
  // Gemini drops a leading @ and any NUL, and decodes percent signs, after the rules have seen the path.
  const disguise = String.raw`(?:%[0-9a-fA-F]{2}|\\u00)`;
  const faults = [`(?:${name}|${disguise})`, `${ANY}(?:${SEPARATOR}${name}|${disguise})`] as const;
  // Given a relative path, an edit goes to any file of the workspace whose path ends so.
  const mayBeRelative = tool === "write" && sep === "/";
  if (isOpen(outside)) return [...faults, ...(mayBeRelative ? [] : [String.raw`[^/\\][^:]`])];

  const prefix = charactersOf(folder.endsWith(sep) ? folder : folder + sep);
  const departures = prefix.map((character, at) => `${prefix.slice(0, at).join("")}[^${character}]`);
  const inFolder = faults.map((fault) => prefix.join("") + fault);
  return [...inFolder, ...(mayBeRelative ? [faults[0], `[^/]${faults[1]}`, ...departures.slice(1)] : departures)];
}

function argumentPattern(name: string, value: string): string {
  const pattern = String.raw`\x00"${name}":"${value}`;
  if (pattern.length <= MAX_PATTERN_LENGTH) return pattern;
  throw new HandbellError("refused", "The task's folder or a shell pattern is too long for Gemini CLI's policy.");
}

function literal(text: string): string {
  return charactersOf(text).join("");
}

/** Between the parts of one such as `.github/hooks`, a path may have further separators and dots. */
function nameInAnyCase(name: string): string {
  return name.split("/").map(inAnyCase).join(String.raw`[/\\. ]+`);
}

function inAnyCase(name: string): string {
  const spellings = (letter: string) => `[${letter}${letter.toUpperCase()}${FOLDING_TO[letter] ?? ""}]`;
  return charactersOf(name)
    .map((character) => (/^[a-z]$/.test(character) ? spellings(character) : character))
    .join("");
}

/** A pattern for each character of the text as JSON has it. Signs go by their codes, or Gemini may take them for nested repeats. */
function charactersOf(text: string): string[] {
  return [...JSON.stringify(text).slice(1, -1)].map((character) =>
    /[\w/]|\P{ASCII}/u.test(character) ? character : `\\x${character.charCodeAt(0).toString(16)}`,
  );
}

function namesOf(tool: Tool): string[] {
  return tool === "task" ? [] : TOOL_NAMES[tool];
}
