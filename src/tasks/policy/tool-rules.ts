import type { DefinitionSources } from "../../agents/headless";
import { compileGlob } from "../../context/rules/globs";
import { isFields } from "../../platform/json";
import type { YamlPath } from "../../platform/yaml-file";
import { type Decision, TOOLS, type Tool, type ToolRule } from "../../protocol/policy";
import { takesPath } from "./policy";

const ALIASES: Record<string, Tool> = { glob: "find", list: "ls", shell: "bash", webfetch: "web", websearch: "web" };
const SPELLINGS: Record<string, Decision> = { allow: "allow", true: "allow", deny: "deny", false: "deny", ask: "ask" };
/** A comma inside brackets belongs to a pattern. */
const LIST_ITEM = /(?:[^,()]|\([^)]*\)|[()])+/g;

export interface ToolRules {
  /** In the order written, with `disallowedTools` last. */
  rules: ToolRule[];
  /** `tools` as a plain list: these are the only tools, and none is approved by being named. */
  onlyTools?: ToolRule[];
}

type Report = (path: YamlPath, message: string) => void;

const ownValue = <Value>(table: Record<string, Value>, key: string) =>
  Object.hasOwn(table, key) ? table[key] : undefined;

export function readToolRules(
  { tools, disallowedTools }: Record<string, unknown>,
  dialect: DefinitionSources | undefined,
  report: Report,
): ToolRules {
  const rulesNamed = (name: string, decision: Decision, path: YamlPath, pattern?: string): ToolRule[] => {
    const meanings = meaningsOf(name.trim(), dialect);
    if (!meanings) report(path, `There is no tool "${name.trim()}". The tools are ${TOOLS.join(", ")}.`);
    const rules = (meanings ?? []).map((meaning) => ({ ...meaning, pattern: pattern ?? meaning.pattern, decision }));
    for (const rule of rules) {
      const fault = faultIn(rule);
      if (fault) report(path, fault);
      if (rule.pattern === "*") rule.pattern = undefined;
    }
    return rules;
  };
  const listed = (field: string, value: unknown, decision: Decision) => {
    const names =
      typeof value === "string" ? (value.match(LIST_ITEM) ?? []).filter((name) => name.trim()) : (value ?? []);
    if (Array.isArray(names) && names.every((name) => typeof name === "string"))
      return names.flatMap((name, index) => rulesNamed(name, decision, [field, index]));
    report([field], `${field} must be a list of tools.`);
    return [];
  };
  const decided = (name: string, value: unknown, path: YamlPath, pattern?: string) => {
    const word = (typeof value === "object" ? "" : String(value)).trim().toLowerCase();
    const decision = ownValue(SPELLINGS, word);
    if (!decision) report(path, `${pattern ?? name} must be allow, deny or ask.`);
    return decision ? rulesNamed(name, decision, path, pattern) : [];
  };

  const disallowed = listed("disallowedTools", disallowedTools, "deny");
  if (tools === null)
    report(
      ["tools"],
      "tools is empty. List the tools, write tools: [] for none, or remove the line for all of a worker's.",
    );
  if (isFields(tools) && Object.keys(tools).length === 0) return { rules: disallowed, onlyTools: [] };
  if (!isFields(tools))
    return { rules: disallowed, onlyTools: tools === undefined ? undefined : listed("tools", tools, "allow") };
  const written = Object.entries(tools).flatMap(([name, value]) =>
    isFields(value) && Object.keys(value).length > 0
      ? Object.entries(value).flatMap(([pattern, word]) => decided(name, word, ["tools", name, pattern], pattern))
      : decided(name, value, ["tools", name]),
  );
  return { rules: [...written, ...disallowed] };
}

function meaningsOf(name: string, dialect: DefinitionSources | undefined): Omit<ToolRule, "decision">[] | undefined {
  const [, word = "", subagent] = /^(.*?)(?:(?<=^task):(.+))?$/is.exec(name) ?? [];
  const lower = word.toLowerCase();
  const own = dialect?.toolNamed?.(name);
  if (own) return own;
  const tool = lower === "*" ? lower : (TOOLS.find((known) => known === lower) ?? ownValue(ALIASES, lower));
  if (tool) return [{ tool, pattern: subagent }];
  return dialect && /^[\w.*:-]+$/.test(name) ? [{ tool: "other", pattern: name }] : undefined;
}

function faultIn({ tool, pattern }: ToolRule): string | undefined {
  if (pattern === undefined || pattern === "*") return undefined;
  if (tool === "*") return "A pattern needs a tool of its own, not *.";
  const glob = takesPath(tool) ? compileGlob(pattern.replace(/^[.~]?\//, "")) : undefined;
  if (glob?.warning) return `The pattern "${pattern}" can never match: ${glob.warning}.`;
  return glob?.error && `The pattern "${pattern}" ${glob.error}.`;
}
