import { fieldsOf, isFields } from "../../platform/json";
import { type Tool, WRITING_TOOLS } from "../../protocol/policy";
import { isUsable, type Permissions } from "../headless";
import { TASK_AGENT } from "./launch-settings";
import type { AgentSettings, Settings } from "./plugin/api";

/** By what OpenCode calls a permission, the tools that need it. */
const KINDS: Record<string, readonly Tool[]> = {
  read: ["read"],
  grep: ["grep"],
  glob: ["find"],
  list: ["ls"],
  edit: WRITING_TOOLS,
  bash: ["bash"],
  webfetch: ["web"],
  websearch: ["web"],
  ...Object.fromEntries(["task", "skill", "todowrite", "lsp"].map((kind) => [kind, ["other"]])),
};
const OUTSIDE = "external_directory";
const MAY_REACH_OUTSIDE = ["read", "grep", "find", "edit", "write", "bash"] as const;

/** What a task's policy comes to in OpenCode's terms. Of any kind in neither list, the user's own settings decide. */
export interface TaskPermissions {
  /** Its tools are taken away. */
  denied: string[];
  /** The gate decides every call, so OpenCode need not ask. */
  granted: string[];
}

export function permissionsFor({ access }: Permissions): TaskPermissions {
  const kinds = Object.entries(KINDS).map(([kind, tools]) => ({
    kind,
    possible: tools.flatMap((tool) => access[tool].possible),
  }));
  const outside = MAY_REACH_OUTSIDE.filter((tool) => isUsable(access[tool])).map((tool) => access[tool].outside);
  const isDenied = (possible: string[]) => possible.every((decision) => decision === "deny");
  return {
    denied: ["question", ...kinds.filter(({ possible }) => isDenied(possible)).map(({ kind }) => kind)],
    granted: [...kinds, { kind: OUTSIDE, possible: outside }]
      .filter(({ possible }) => !isDenied(possible) && !possible.includes("inherit"))
      .map(({ kind }) => kind),
  };
}

/** The one that `opencode run` would use. The settings do not show that the built-in `plan` may not edit. */
export function defaultAgentIn({ default_agent, agent: agents = {} }: Settings): AgentSettings {
  const isOffered = (name: string) =>
    name !== TASK_AGENT && !agents[name]?.disable && !agents[name]?.hidden && agents[name]?.mode !== "subagent";
  const name = default_agent ?? ["build", "plan", ...Object.keys(agents)].find(isOffered) ?? "";
  const own = agents[name] ?? {};
  return name === "plan" && typeof own.permission !== "string"
    ? { ...own, permission: { edit: "deny", ...fieldsOf(own.permission) } }
    : own;
}

/**
 * The rules of the task's agent, which OpenCode puts after the general ones; the last that matches wins.
 * They are those of the user's default agent, with each "ask" of a granted kind made "allow". A denial stays.
 */
export function rulesOfTaskAgent({ denied, granted }: TaskPermissions, general: unknown, ofDefaultAgent: unknown) {
  const entriesOf = (rules: unknown) => Object.entries(typeof rules === "string" ? { "*": rules } : fieldsOf(rules));
  const inOrder = (entries: [string, unknown][]) =>
    Object.fromEntries(entries.filter(([key], index) => entries.findLastIndex(([other]) => other === key) === index));
  const covers = (key: string, kind: string) =>
    key === kind || (key.endsWith("*") && kind.startsWith(key.slice(0, -1)));
  const grant = (kind: string) => {
    const own = [general, ofDefaultAgent]
      .flatMap(entriesOf)
      .flatMap(([key, rules]) => (covers(key, kind) ? entriesOf(rules) : []));
    const rules: [string, unknown][] = kind === OUTSIDE ? [["*", "allow"], ...own] : own;
    return inOrder(rules.map(([pattern, action]) => [pattern, action === "ask" ? "allow" : action]));
  };
  const grants = granted.map((kind): [string, unknown] => [kind, grant(kind)]);
  return inOrder([
    ...entriesOf(ofDefaultAgent),
    ...grants.filter(([, rules]) => isFields(rules) && Object.keys(rules).length > 0),
    ...denied.map((kind): [string, unknown] => [kind, "deny"]),
  ]);
}
