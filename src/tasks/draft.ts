import type { Agent } from "../agents/agent";
import { launchSite } from "../agents/launch";
import type { LaunchSite } from "../agents/site";
import { HandbellError } from "../platform/errors";
import type { StateFolder } from "../platform/state-folder";
import type { Policy } from "../protocol/policy";
import type { ExecutionMode, Task } from "../protocol/task";
import type { Delegator } from "./delegation/delegator";
import { permissionsOf } from "./policy/policy";
import type { Plan, TaskRecord } from "./records";
import { headlessOf } from "./tasks";

/** A task that has been permitted, and is not yet queued. */
export type Draft = Pick<Task, "subagent" | "prompt" | "cwd" | "background" | "notes" | "sessionId" | "resumedFrom"> &
  Pick<Task, "race" | "entrant" | "review"> &
  Partial<Pick<TaskRecord, "transcript" | "usedBefore">> & {
    agent: Agent;
    description?: string;
    /** Nothing leaves it to the agent's default. */
    mode?: ExecutionMode;
    /** Added to its policy if the agent can enforce it. */
    confinement?: Policy;
    plan: Omit<Plan, "home"> & { home?: string };
  };

/** Refuses unless its agent is there, and can hold it to its policy. */
export async function siteForDraft(
  state: StateFolder,
  by: Delegator,
  { agent, plan, subagent }: Pick<Draft, "agent" | "plan" | "subagent">,
): Promise<LaunchSite> {
  const site = await launchSite(agent, { state, env: by.env, home: plan.home });
  const obstacle = headlessOf(agent).cannotEnforce(permissionsOf(plan.policy), site);
  if (!obstacle) return site;
  throw new HandbellError(
    "refused",
    `${agent.label} cannot enforce the tool permissions of "${subagent}": ${obstacle}. Run it on another agent, or change its tools.`,
  );
}
