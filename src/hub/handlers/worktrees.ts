import { agentNamed } from "../../agents";
import { launchSite } from "../../agents/launch";
import { promptForConflicts } from "../../checkout/worktrees/handing-back";
import { summaryOf } from "../../checkout/worktrees/records";
import { HandbellError, messageOf } from "../../platform/errors";
import { isInside, realPath } from "../../platform/files";
import { count, oneLine } from "../../platform/text";
import type { worktreeRequests } from "../../protocol/requests/worktrees";
import { isRaceId } from "../../protocol/worktrees/race";
import type { WorktreeChanges } from "../../protocol/worktrees/worktree";
import { requireTrust } from "../../tasks/worktrees/trust";
import { workspaceOf } from "../../transcripts/workspace-scope";
import type { Caller } from "../caller";
import type { HubHandlers } from "../dispatcher";
import { type PromptingServices, routeTo } from "../review/prompting";
import type { Services } from "../services";
import { compareEntrants, keepEntrant } from "../worktrees/race-comparison";

type Dependencies = PromptingServices &
  Parameters<typeof compareEntrants>[0] &
  Pick<Services, "subjects" | "windows" | "comments">;

export function worktreeHandlers(services: Dependencies, caller: Caller): HubHandlers<typeof worktreeRequests> {
  const { state, worktrees, overview, subjects, windows, tracker } = services;
  const { records } = worktrees;
  const followMoves = (cwd?: string) =>
    worktrees.followMovedProjects([...(cwd ? [cwd] : []), ...windows.folders], caller.env);
  const siteOf = (agent: string) => launchSite(agentNamed(agent), { state, env: caller.env });

  const worktreeFor = async ({ id, cwd }: { id: string; cwd?: string }): Promise<string> => {
    if (isRaceId(id))
      throw new HandbellError(
        "usage",
        `Name one entrant's task, and not the race. To list them: handbell task compare ${oneLine(id)}`,
      );
    await followMoves(cwd);
    const subject = await subjects.named({ id }).catch(() => undefined);
    const record = subject && records.holding(subjects.describe(subject).folder);
    if (record) return record.id;
    throw new HandbellError(
      "usage",
      `"${oneLine(id)}" is no worktree, nor a task or session in one. "handbell worktree list" lists them, and with --removed those that can be restored.`,
    );
  };
  const compared = async ({ against, ...target }: { id: string; cwd?: string; against?: string }) =>
    [await worktreeFor(target), caller.env, against && (await worktreeFor({ id: against }))] as const;
  /** What is written into one place may end or begin a conflict in any worktree. */
  const writing = <Result>(job: Promise<Result>) =>
    job.finally(() => {
      overview.outdate();
      windows.announce("worktrees");
    });
  const withUnsent = <Changes extends WorktreeChanges>(changes: Changes): Changes => {
    const unsent = services.comments.of({ kind: "worktree", id: changes.worktree.id }).length;
    const note = `${count(unsent, "comment")} on it ${unsent === 1 ? "has" : "have"} not been sent. Comments are removed and restored with their worktree.`;
    return unsent > 0 ? { ...changes, notes: [...changes.notes, note] } : changes;
  };

  return {
    worktrees: () => records.open.map(summaryOf),
    listWorktrees: async ({ cwd, folders, figures = "counted" }) => {
      await followMoves(cwd);
      const { open } = records;
      if (figures === "counted" && open.length > 0) await tracker.refresh();
      const isHere = folders && open.length > 0 && workspaceOf(folders);
      const wanted = open.filter(
        ({ path, checkout }) => !isHere || isHere(path) || isHere(checkout) || isAbove(checkout, folders),
      );
      return { worktrees: await overview.list(wanted, figures, caller.env), totalEverywhere: open.length };
    },
    removedWorktrees: () => worktrees.restorable,
    checkWorktree: async ({ cwd, agents = [] }) => {
      const prospect = await worktrees.preparation.prospectOf(cwd, caller.env);
      for (const agent of agents)
        requireTrust(agentNamed(agent), await siteOf(agent), { root: records.root, folder: cwd });
      return prospect;
    },
    trustWorktrees: async ({ agent, isTrusted = true }) => {
      const { label, headless } = agentNamed(agent);
      if (!headless?.trust) throw new HandbellError("usage", `${label} runs tasks in worktrees without that.`);
      return { file: headless.trust.set(records.root, isTrusted, await siteOf(agent)), folder: records.root };
    },
    worktreeChanges: async (target) =>
      withUnsent(await worktrees.changes(await worktreeFor(target), caller.env, target.again)),
    worktreeDiff: async (comparison) => ({ diff: await worktrees.diff(...(await compared(comparison))) }),
    worktreeSides: async (comparison) => worktrees.sides(...(await compared(comparison))),
    worktreePatch: async (target) => worktrees.patchOf(await worktreeFor(target), caller.env),
    worktreeFromPatch: (patch) => writing(worktrees.fromPatch(patch, caller.env)),
    applyWorktree: async (wish) =>
      withUnsent(await writing(worktrees.apply(await worktreeFor(wish), caller.env, wish))),
    handBackConflicts: async (target, identify) => {
      const subject = { kind: "worktree", id: await worktreeFor(target) } as const;
      const send = await routeTo(services, subjects.workerOf(subject), await identify());
      const conflicts = await writing(worktrees.bringConflictsInto(subject.id, caller.env));
      const purpose = `Conflicts: ${subjects.describe(subject).title}`;
      const prompting = await send(promptForConflicts(conflicts), purpose).catch((error) => {
        throw new HandbellError(
          "failed",
          `The conflicts are marked in the worktree, but its agent was not told. Mend this, then hand them back again: ${messageOf(error)}`,
        );
      });
      return { ...prompting, conflicts };
    },
    discardWorktree: async (wish) => worktrees.discard(await worktreeFor(wish), caller.env, wish),
    restoreWorktree: async (target) => worktrees.restore(await worktreeFor(target), caller.env),
    race: ({ id, figures = "counted" }) => compareEntrants(services, id, figures, caller.env),
    keepEntrant: async (wish) =>
      withUnsent(await writing(keepEntrant(services, await worktreeFor(wish), wish, caller.env))),
    replacements: () => worktrees.replacements,
    restoreReplaced: ({ id, force }) => writing(worktrees.restoreReplaced(id, caller.env, force)),
  };
}

/** A workspace may be one folder of its repository. */
function isAbove(checkout: string, folders: string[]): boolean {
  return folders.some((folder) => isInside(checkout, realPath(folder)));
}
