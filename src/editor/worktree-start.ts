import { basename } from "node:path";
import { HandbellError } from "../platform/errors";
import { fieldsOf, stringOf } from "../platform/json";
import type { StartWish, WorktreeProspect } from "../protocol/worktrees/worktree";
import { askInDialog, chosen, running } from "./commands";
import type { EditorServices } from "./editor-services";
import { askText, pick } from "./pickers";

/** Asks all that a new worktree of this folder needs from a person. `taskAgents` are to run tasks in it. */
export async function askForStart(
  services: EditorServices,
  cwd: string,
  taskAgents: string[] = [],
): Promise<StartWish> {
  const { checkout, name, branches, setupAwaitsApproval } = await settleTrust(services, cwd, taskAgents);
  const choices: Parameters<typeof pick<StartWish | undefined>>[1] = [
    { value: {}, label: "The last commit", description: name, icon: "git-commit" },
    {
      value: { withChanges: true },
      label: "My files as they are now",
      description: "with uncommitted changes",
      icon: "files",
    },
    { value: undefined, label: "A tag or commit…", icon: "tag" },
    ...branches.map((base) => ({ value: { base }, label: base, icon: "git-branch" })),
  ];
  const wish = (await pick("What should the worktree start from?", choices)) ?? {
    base: (await askText("The branch, tag or commit to start from")).trim(),
  };
  if (!setupAwaitsApproval) return wish;
  const question = `The set-up of ${basename(checkout)} is new or changed, and waits for your approval.`;
  const detail =
    "It makes a new worktree ready, such as by installing packages. What you have not approved does not run.";
  if ((await chosen(askInDialog(question, detail, "Review…", "Go On Without"))) === "Review…")
    await running("approveChecks", checkout)();
  return wish;
}

async function settleTrust(services: EditorServices, cwd: string, agents: string[]): Promise<WorktreeProspect> {
  const { hub, liveSessions } = services;
  try {
    return await hub.request("checkWorktree", { cwd, agents });
  } catch (error) {
    const agent = error instanceof HandbellError && stringOf(fieldsOf(error.details).distrustingAgent);
    if (!agent) throw error;
    const label = liveSessions.labelOf(agent);
    const detail = `${label} runs no task in a folder that it does not trust. Handbell adds ${hub.state.file("worktrees")} to its trusted folders, which covers the worktrees of all your projects. To take that back: handbell worktree trust ${agent} --undo`;
    await chosen(askInDialog(`Let ${label} trust Handbell's worktrees?`, detail, "Trust"));
    await hub.request("trustWorktrees", { agent });
    return settleTrust(services, cwd, agents);
  }
}
