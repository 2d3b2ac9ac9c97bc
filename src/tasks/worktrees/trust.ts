import { join } from "node:path";
import type { Agent } from "../../agents/agent";
import type { LaunchSite } from "../../agents/site";
import { HandbellError } from "../../platform/errors";
import type { Distrust } from "../../protocol/worktrees/worktree";

/** Refuses a task that its agent would not run in a worktree below `root`, before that is made. */
export function requireTrust(agent: Agent, site: LaunchSite, { root, folder }: { root: string; folder: string }): void {
  const { trust } = agent.headless ?? {};
  if (!trust) return;
  // Trust in all worktrees must not outweigh what the user has said of this project.
  if (trust.of(folder, site) === "refused")
    throw new HandbellError(
      "refused",
      `${agent.label} is set not to trust ${folder}, so it runs no task in a worktree of it. Change that in ${agent.label}, or choose another agent.`,
    );
  if (trust.of(join(root, "new"), site) !== "trusted")
    throw new HandbellError(
      "refused",
      `${agent.label} does not trust the folder of Handbell's worktrees, and would not start there. Nothing was made. To settle that once: handbell worktree trust ${agent.id}`,
      { distrustingAgent: agent.id } satisfies Distrust,
    );
}
