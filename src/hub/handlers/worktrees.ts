import { summaryOf } from "../../checkout/worktrees/records";
import { HandbellError } from "../../platform/errors";
import { oneLine } from "../../platform/text";
import type { worktreeRequests } from "../../protocol/requests/worktrees";
import type { Caller } from "../caller";
import type { HubHandlers } from "../dispatcher";
import type { Services } from "../services";

type Dependencies = Pick<Services, "worktrees" | "tasks" | "tracker">;

export function worktreeHandlers(
  { worktrees, tasks, tracker }: Dependencies,
  caller: Caller,
): HubHandlers<typeof worktreeRequests> {
  const worktreeFor = async (id: string): Promise<string> => {
    const { records } = worktrees;
    const known = records.get(id) ?? records.holding(tasks.records.all.get(id)?.task.cwd);
    if (known) return known.id;
    await tracker.refresh();
    const session = [...tracker.live.values(), ...tracker.catalog.topLevel].find(
      (one) => one.id === id && records.holding(one.cwd),
    );
    const itsOwn = records.holding(session?.cwd);
    if (itsOwn) return itsOwn.id;
    throw new HandbellError(
      "usage",
      `"${oneLine(id)}" is no worktree, nor a task or session in one. "handbell worktree list" lists them, and with --removed those that can be restored.`,
    );
  };

  return {
    worktrees: () => worktrees.records.open.map(summaryOf),
    removedWorktrees: () => worktrees.restorable,
    checkWorktree: ({ cwd }) => worktrees.checkLaunch(cwd, caller.env),
    worktreeChanges: async ({ id }) => worktrees.changes(await worktreeFor(id), caller.env),
    worktreeDiff: async ({ id }) => ({ diff: await worktrees.diff(await worktreeFor(id), caller.env) }),
    applyWorktree: async ({ id, ...wish }) => worktrees.apply(await worktreeFor(id), caller.env, wish),
    discardWorktree: async ({ id, ...wish }) => worktrees.discard(await worktreeFor(id), caller.env, wish),
    restoreWorktree: async ({ id }) => worktrees.restore(await worktreeFor(id), caller.env),
    replacements: () => worktrees.replacements,
    restoreReplaced: ({ id, force }) => worktrees.restoreReplaced(id, caller.env, force),
  };
}
