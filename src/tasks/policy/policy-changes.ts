// Policies made from others: for a child, for an agent's task, and for Allow and Resume.
import { join } from "node:path";
import { realPath } from "../../platform/files";
import {
  IN_FOLDER,
  type Policy,
  READING_TOOLS,
  type Tool,
  type ToolCall,
  type ToolRule,
  WRITING_TOOLS,
} from "../../protocol/policy";
import { decide, slashed, takesPath } from "./policy";

/** The policy as it binds a task in a folder below `cwd`. */
export function anchoredAt(policy: Policy, cwd: string): Policy {
  const anchor = (rule: ToolRule) =>
    takesPath(rule.tool) && rule.pattern !== IN_FOLDER && /^[^~/].*\//.test(rule.pattern ?? "")
      ? { ...rule, pattern: below(cwd, rule.pattern ?? "") }
      : rule;
  return policy.map((layer) => layer.map(anchor));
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
  return [[{ tool: "*", decision: "allow" }, { tool: "task", decision: "allow" }, ...confined]];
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

/** The tools whose allowing would let one of these calls through. */
export function allowableOf(policy: Policy, denied: ToolCall[], cwd: string): Tool[] {
  const helped = denied.filter((call) => decide(widened(policy, [call.tool]), call, cwd) === "allow");
  return [...new Set(helped.map(({ tool }) => tool))];
}

function below(folder: string, pattern: string): string {
  return slashed(join(realPath(folder).replace(/[*?[\]{}]/g, "[$&]"), pattern));
}
