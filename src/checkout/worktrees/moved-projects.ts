// A project that is renamed or moved takes its git folder along, where its worktrees are still registered.
import { basename, join } from "node:path";
import type { Environment } from "../../platform/environment";
import { isFolder, realPath } from "../../platform/files";
import { Git } from "../../platform/git";
import { checkoutOf, repositoryAt } from "../../platform/repository";
import { repositoryOf } from "./commits";
import { pointAtRegistration } from "./lifecycle";
import type { WorktreeRecord } from "./records";
import { isRegistered } from "./registration";
import type { WorktreeSteps } from "./steps";

/** Gives worktrees whose repository is gone to the project of one of these folders, if it is the same repository. */
export async function followMovedProjects(steps: WorktreeSteps, folders: string[], env: Environment): Promise<void> {
  const { records, lifecycle } = steps;
  const orphans = records.all.filter(
    (record) => (!record.isRemoved || lifecycle.isRestorable(record)) && !isFolder(repositoryOf(record)),
  );
  if (orphans.length === 0) return;
  const checkouts = folders.flatMap((folder) =>
    records.reachedBy(folder) ? [] : (checkoutOf(realPath(folder)) ?? []),
  );
  for (const checkout of new Set(checkouts)) {
    const repository = repositoryAt(checkout);
    for (const { id, checkout: former } of repository ? orphans : [])
      await steps.queue.run(former, async () => {
        const record = steps.recordOf(id);
        const gitFolder = join(repository ?? "", "worktrees", basename(record.gitFolder));
        const moved = { ...record, gitFolder, checkout: isFolder(former) ? former : checkout };
        if (isFolder(repositoryOf(record)) || !(await isKnownThere(moved, Git.in(checkout, env)))) return;
        if (!record.isRemoved && isFolder(record.path)) pointAtRegistration(record.path, moved);
        records.save(moved);
      });
  }
}

async function isKnownThere(record: WorktreeRecord, git: Git): Promise<boolean> {
  return record.isRemoved ? (await git.commitNamed(`refs/handbell/${record.id}`)) !== undefined : isRegistered(record);
}
