import { jobTitleOf } from "../../agents/job-title";
import type { Start } from "../../checkout/worktrees/preparation";
import type { WorktreeRecord } from "../../checkout/worktrees/records";
import type { Worktrees } from "../../checkout/worktrees/worktrees";
import { HandbellError } from "../../platform/errors";
import { foldersUpFrom, isFolder } from "../../platform/files";
import type { StateFolder } from "../../platform/state-folder";
import type { ResumeRequest } from "../../protocol/requests/tasks";
import type { Task } from "../../protocol/task";
import type { StartWish } from "../../protocol/worktrees/worktree";
import type { Authority } from "../delegation/authority";
import type { Delegator } from "../delegation/delegator";
import { type Draft, siteForDraft } from "../draft";
import { requireTrust } from "./trust";

interface Dependencies {
  worktrees: Worktrees;
  authority: Authority;
  queue(by: Delegator, draft: Draft): Promise<Task>;
}

/** Makes the worktree, and queues the draft in it. `promptIn` words its prompt for the folder that it gets. */
type Enter = (draft: Draft, promptIn?: (cwd: string) => string) => Promise<Task>;

/** Queues tasks in new worktrees. All that can be refused is refused before one is made. */
export class WorktreeLauncher {
  constructor(
    private readonly state: StateFolder,
    private readonly dependencies: Dependencies,
  ) {}

  launch(by: Delegator, draft: Draft, wish: StartWish): Promise<Task> {
    return this.launchAlike(by, [draft], wish, (enter) => enter(draft));
  }

  /** The drafts are all for one folder, and `job` enters those that it wants to. */
  async launchAlike<Result>(by: Delegator, drafts: Draft[], wish: StartWish, job: (enter: Enter) => Promise<Result>) {
    const { worktrees, authority } = this.dependencies;
    if (by.parent)
      throw new HandbellError("refused", "A task may delegate only inside its own folder, so not into a worktree.");
    // A resumed task's folder may have existed only in its worktree.
    const folder = foldersUpFrom(drafts[0]?.cwd ?? "").find(isFolder) ?? "";
    for (const draft of drafts)
      requireTrust(draft.agent, await siteForDraft(this.state, by, draft), { root: worktrees.records.root, folder });
    return worktrees.preparation.withStart(folder, wish, by.env, async (start) => {
      if (start.setup.command) await authority.permitSetup(by);
      return job((draft, promptIn) => this.enter(by, draft, { start, wish, promptIn }));
    });
  }

  /** Where a resumed task works. `former` is the worktree that it leaves. */
  placeToGoOn(task: Task, { cwd, inCheckout }: ResumeRequest) {
    const { records } = this.dependencies.worktrees;
    const former = records.holding(task.cwd);
    if (inCheckout && cwd) throw new HandbellError("usage", "Leave out --cwd or --in-checkout.");
    if (inCheckout && !former)
      throw new HandbellError("usage", `Task ${task.id} did not run in a worktree. Leave out --in-checkout.`);
    if (cwd || !former || !(former.isRemoved || inCheckout)) return { cwd: cwd ?? task.cwd, needsWorktree: false };
    if (!isFolder(former.checkout))
      throw new HandbellError(
        "usage",
        `${former.checkout} is gone. If the project was renamed or moved, name its new folder with --cwd.`,
      );
    return { cwd: records.twinInCheckout(task.cwd), former, needsWorktree: !inCheckout };
  }

  /** A new worktree starts from wherever the work of the former one has gone. */
  goOnAfter(former: WorktreeRecord, by: Delegator, draft: Draft, needsWorktree: boolean): Promise<Task> {
    const { branch } = former.landed ?? {};
    const hasWork = former.landed && (needsWorktree || !branch);
    const promptIn = (cwd: string) =>
      `${draft.prompt}\n\nYou now work in ${cwd}, and no longer in ${former.path}. ${hasWork ? "Your earlier changes were applied there, and the user may have made more." : "Your earlier changes may not be there."} Read a file again before you change it.`;
    const lacking = `The worktree ${former.id} was ${former.isRemoved ? "removed" : "left"} without its work being applied to your files, so the task goes on without that work.`;
    const moved = { ...draft, notes: hasWork ? draft.notes : [...draft.notes, lacking] };
    if (!needsWorktree)
      return this.dependencies.queue(by, { ...moved, prompt: promptIn(draft.cwd), description: titleOf(draft) });
    const wish = branch ? { base: `refs/heads/${branch}` } : { withChanges: true };
    return this.launchAlike(by, [moved], wish, (enter) => enter(moved, promptIn));
  }

  private enter(
    by: Delegator,
    draft: Draft,
    { start, wish, promptIn }: { start: Start; wish: StartWish; promptIn?: (cwd: string) => string },
  ): Promise<Task> {
    const { worktrees, queue } = this.dependencies;
    const description = titleOf(draft);
    const place = { folder: draft.cwd, job: description, entrant: draft.entrant, env: by.env };
    return worktrees.preparation.launchIn(start, place, ({ id, cwd, notes }) =>
      queue(by, {
        ...draft,
        cwd,
        description,
        prompt: promptIn?.(cwd) ?? draft.prompt,
        notes: [...draft.notes, ...notes],
        plan: { ...draft.plan, worktreeOf: draft.cwd, worktreeStart: wish, setsUp: id },
      }),
    );
  }
}

function titleOf({ description, prompt }: Draft): string {
  return jobTitleOf(description ?? prompt, 80) ?? prompt;
}
