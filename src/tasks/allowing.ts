// Allow and Resume: what it is offered for, and what the resumed task is told.
import { HandbellError } from "../platform/errors";
import type { Tool } from "../protocol/policy";
import type { Delegator } from "./delegation/delegator";
import { allowableOf } from "./policy/policy-changes";
import type { Plan, TaskRecord } from "./records";

/** What the built-in subagents of earlier releases were told, which their stored tasks still hold. */
const OLDER_LIMIT = /^(You can read this project|You review code) and cannot change it\./;

/** For a task that has ended on this machine. */
export function noteAllowable({ task, plan }: TaskRecord): void {
  const allowable = allowableOf(plan.policy, task.denied, task.cwd);
  if (allowable.length > 0 || task.denied.length > 0) task.allowable = allowable;
}

/** A subagent's own words may forbid what is now allowed. This goes in the prompt, since Claude Code and Codex keep a session's first instructions. */
export function promptAllowing(prompt: string, tools: Tool[] = []): string {
  if (tools.length === 0) return prompt;
  return `${prompt}\n\nThe user has since allowed you these kinds of tools: ${tools.join(", ")}. Use them where the job needs them, whatever you were told about them before.`;
}

export function withoutOlderLimit(instructions: string): string {
  return instructions.replace(OLDER_LIMIT, "$1.");
}

/** The agent that gets the result must not get the tools too, for a prompt of its own. */
export function refuseAgentIfWidened(by: Delegator, { widenedFrom }: Plan): void {
  if (widenedFrom && by.kind !== "person")
    throw new HandbellError(
      "refused",
      `A person allowed this task more tools, so only a person may resume or retry it. To go on in the same conversation without those tools, resume task ${widenedFrom}.`,
    );
}
