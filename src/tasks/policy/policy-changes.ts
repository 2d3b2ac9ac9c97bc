// Policies made from others: for a child, for an agent's task, and for Allow and Resume.
import { join } from "node:path";
import { realPath } from "../../platform/files";
import {
  IN_FOLDER,
  type Policy,
  READING_TOOLS,
  TOOLS,
  type Tool,
  type ToolCall,
  type ToolRule,
  WRITING_TOOLS,
} from "../../protocol/policy";
import { decide, permissionsOf, slashed, takesPath } from "./policy";

const ANYTHING: ToolRule[] = [
  { tool: "*", decision: "allow" },
  { tool: "task", decision: "allow" },
];

/** Leave for `task` or `other` is given only where one was called. */
const OFFERED_TOOLS = TOOLS.filter((tool) => tool !== "task" && tool !== "other");

/** A policy that allows only what all of these do. A layer that is there twice is kept once. */
export function strictestOf(...policies: Policy[]): Policy {
  const keyOf = (layer: ToolRule[]) =>
    JSON.stringify(layer.map(({ tool, pattern, decision }) => [tool, pattern, decision]));
  return [...new Map(policies.flat().map((layer) => [keyOf(layer), layer])).values()];
}

/** The policy as it binds a task in a folder below `cwd`. */
export function anchoredAt(policy: Policy, cwd: string): Policy {
  // What is allowed in the folder narrows to the lower one. What is not must hold for the whole.
  const anchor = (rule: ToolRule) =>
    !isRelative(rule) || (rule.pattern === IN_FOLDER && rule.decision === "allow")
      ? [rule]
      : [anchoredRule(rule, cwd), ...(rule.pattern === IN_FOLDER ? [rule] : [])];
  return policy.map((layer) => layer.flatMap(anchor));
}

/** The policy for a task that goes on in another folder: the files that it kept from the task in `cwd` stay so. */
export function movedFrom(policy: Policy, cwd: string): Policy {
  const guards = policy
    .map((layer) => layer.filter(isRelative))
    .filter((rules) => rules.some(({ decision }) => decision !== "allow"))
    .map((rules) => [...ANYTHING, ...rules.map((rule) => anchoredRule(rule, cwd))]);
  return [...policy, ...guards];
}

function isRelative({ tool, pattern = "" }: ToolRule): boolean {
  return takesPath(tool) && pattern.includes("/") && !/^(~?\/|\w:)/.test(pattern);
}

function anchoredRule(rule: ToolRule, cwd: string): ToolRule {
  return { ...rule, pattern: below(cwd, rule.pattern ?? "") };
}

/** What the user's settings leave open on one agent, they may not on another, so nothing but reading carries over. */
export function withoutInheritance(policy: Policy): Policy {
  const closed = (rule: ToolRule): ToolRule[] =>
    rule.decision !== "inherit" || READING_TOOLS.includes(rule.tool as Tool)
      ? [rule]
      : [{ ...rule, decision: "deny" }, ...(rule.tool === "*" ? READING_TOOLS.map((tool) => ({ ...rule, tool })) : [])];
  return policy.map((layer) => layer.flatMap(closed));
}

/** A layer that narrows nothing but where a task reads. */
export function readingOnlyIn(folder: string): Policy {
  const confined = READING_TOOLS.flatMap((tool): ToolRule[] => [
    { tool, decision: "deny" },
    ...[IN_FOLDER, below(folder, ""), below(folder, "**")].map(
      (pattern): ToolRule => ({ tool, pattern, decision: "allow" }),
    ),
  ]);
  return [[...ANYTHING, ...confined]];
}

/** Editing and writing go together, since some agents have one tool for both, and stay in the task's folder. A pattern that denies still does. */
export function widened(policy: Policy, tools: Tool[]): Policy {
  const allowed = tools.flatMap((tool): ToolRule[] =>
    WRITING_TOOLS.includes(tool)
      ? WRITING_TOOLS.map((writing) => ({ tool: writing, pattern: IN_FOLDER, decision: "allow" }))
      : [{ tool, decision: "allow" }],
  );
  const stays = ({ tool, pattern, decision }: ToolRule) =>
    pattern && decision === "deny" && allowed.some((rule) => rule.tool === tool);
  return policy.map((layer) => [...layer, ...allowed, ...layer.filter(stays)]);
}

/** The tools whose allowing would let one of these calls through; or else those that were withheld, since a model seldom calls what it was not given. */
export function allowableOf(policy: Policy, denied: ToolCall[], cwd: string): Tool[] {
  // A call that the policy allowed was denied by something else, such as a person's review.
  const helped = denied.filter(
    (call) => decide(policy, call, cwd) !== "allow" && decide(widened(policy, [call.tool]), call, cwd) === "allow",
  );
  if (helped.length > 0) return [...new Set(helped.map(({ tool }) => tool))];
  const [before, after] = [permissionsOf(policy).access, permissionsOf(widened(policy, OFFERED_TOOLS)).access];
  return OFFERED_TOOLS.filter((tool) => before[tool].usual === "deny" && after[tool].usual !== "deny");
}

function below(folder: string, pattern: string): string {
  return slashed(join(realPath(folder).replace(/[*?[\]{}]/g, "[$&]"), pattern));
}
