import { randomBytes } from "node:crypto";
import { existsSync, lstatSync, mkdirSync, renameSync, rmdirSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import type { Environment } from "../../platform/environment";
import { HandbellError, messageOf } from "../../platform/errors";
import { Emitter } from "../../platform/events";
import { entriesOf, isFolder, makePrivateFolder, writeIfChanged } from "../../platform/files";
import { Git } from "../../platform/git";
import type { Log } from "../../platform/log";
import { ownGitFolder } from "../../platform/repository";
import { despiteReaders } from "../../platform/windows/contention";
import { SAVED_DAYS, SAVED_MS } from "../../protocol/worktrees/worktree";
import { deleteExpiredFolder, deleteOwnFolder } from "../deleting";
import { commitAtHead, keepCommits, releaseCommits, repositoryOf, returnToCommit, withCopyOfIndex } from "./commits";
import { copyKeys } from "./furnishing";
import type { WorktreeRecord, WorktreeRecords } from "./records";
import { copyRegistration, isRegistered, register, unregister } from "./registration";
import type { StartingPoint } from "./starting-point";

/**
 * The one way in which a worktree is made, removed and restored. Removing deletes no file of it: the whole folder is
 * moved to `ID.saved/files`. Each of the three takes effect by one such move, and `settle` goes by where the folder
 * is, so any of them may be killed at any point. The caller runs one at a time for each checkout.
 */
export class WorktreeLifecycle {
  /** A worktree that was removed, or that is back. */
  readonly changes = new Emitter<WorktreeRecord>();

  constructor(
    private readonly records: WorktreeRecords,
    private readonly log: Log,
  ) {}

  async make(
    point: StartingPoint,
    { label, job }: Pick<WorktreeRecord, "label" | "job">,
    env: Environment,
  ): Promise<WorktreeRecord> {
    const { checkout, commit: base, name, ref, branch, hasChanges } = point;
    const git = Git.in(checkout, env);
    const id = `w-${randomBytes(4).toString("hex")}`;
    const repository = await git.line(["rev-parse", "--path-format=absolute", "--git-common-dir"]);
    const record: WorktreeRecord = {
      format: 1,
      id,
      label,
      job,
      path: this.records.file(id, basename(checkout)),
      checkout,
      createdAt: new Date().toISOString(),
      gitFolder: join(repository, "worktrees", id),
      base,
      start: { commit: base, name, ref, branch, hasChanges },
    };
    const unmade = this.records.save({ ...record, isRemoved: true });
    try {
      // Git names its own folder after this one. Under the id, that name is still free when the worktree is restored.
      const draft = this.records.file(id, id);
      await git.run(["worktree", "add", "--quiet", "--no-checkout", "--detach", draft, base], {
        settings: ["core.logAllRefUpdates=true"],
      });
      await copyKeys(ownGitFolder(checkout), record.gitFolder);
      // Unless the user has chosen otherwise, each core writes files.
      const workers = await git.line(["config", "--default=0", "checkout.workers"]);
      const settings = [`checkout.workers=${workers}`];
      await Git.in(draft, env).run(["reset", "--hard", "--quiet", "--no-recurse-submodules"], { settings });
      await git.run(["worktree", "move", draft, record.path]);
      return this.records.save(record);
    } catch (error) {
      await this.unmake(unmade, env);
      throw error;
    }
  }

  /** For one in which nothing has run, so that there is nothing to save. */
  async unmake(record: WorktreeRecord, env: Environment): Promise<void> {
    try {
      unregister(record);
      this.records.forget(record.id);
      await releaseCommits(record, env);
    } catch (error) {
      this.log(`Could not tidy up the worktree ${record.id}`, error);
    }
  }

  /** Keeps the worktree, and throws, unless all of it could be saved. `lastCheck` may throw too. */
  async remove(
    record: WorktreeRecord,
    env: Environment,
    scratch: string,
    lastCheck?: () => Promise<void>,
  ): Promise<void> {
    const { saved, files, gitCopy } = this.placesOf(record);
    try {
      makePrivateFolder(saved);
      let latest = record;
      if (isRegistered(record)) {
        await keepCommits(record, env, scratch);
        latest = this.records.save({ ...record, headAtRemoval: await commitAtHead(record, env) });
        await copyRegistration(record.gitFolder, gitCopy);
      }
      await lastCheck?.();
      this.moveAndSave(existsSync(record.path) ? [record.path, files] : undefined, asRemoved(latest));
    } catch (error) {
      if (error instanceof HandbellError && error.kind === "refused") throw error;
      throw new HandbellError("failed", `it could not be saved: ${messageOf(error)}`);
    }
  }

  /** If its repository is gone, its files still come back. */
  async restore(removed: WorktreeRecord, env: Environment, scratch: string): Promise<void> {
    const { id, path } = removed;
    const { files, gitCopy } = this.placesOf(removed);
    const canRegister = isFolder(gitCopy) && isFolder(repositoryOf(removed));
    if (!this.isRestorable(removed) || !(canRegister || existsSync(files)))
      throw new HandbellError(
        "usage",
        `Nothing is saved of the worktree ${id}. One is saved for ${SAVED_DAYS} days after it is removed.`,
      );
    if (entriesOf(path).length > 0)
      throw new HandbellError("refused", `Something else is now in ${path}. Move it away, then try again.`);

    const isTaken = canRegister && existsSync(removed.gitFolder);
    const record = isTaken
      ? this.records.save({ ...removed, gitFolder: join(dirname(removed.gitFolder), id) })
      : removed;
    try {
      if (canRegister) {
        await register(record, gitCopy);
        await returnToCommit(record, env);
        if (!existsSync(files)) renameSync(await checkOutIndex(record, env, scratch), files);
        pointAtRegistration(files, record);
      }
      if (existsSync(path)) rmdirSync(path);
      this.moveAndSave([files, path], asOpen(record));
    } catch (error) {
      this.settleOrLog(record);
      throw new HandbellError(
        "failed",
        `The worktree ${id} is still saved, but could not be restored. Mend this, then try again: ${messageOf(error)}`,
      );
    }
  }

  isRestorable(record: WorktreeRecord): boolean {
    return Date.now() < savedUntil(record) && entriesOf(this.placesOf(record).saved).length > 0;
  }

  /** Makes the record true, and clears away what a step left that failed or was killed. */
  settle(known: WorktreeRecord): WorktreeRecord {
    // Only its record is left, and its repository may be on a disk that no longer answers.
    if (known.isRemoved && !known.removedAt && entriesOf(this.records.file(known.id)).length <= 1) return known;
    const { saved, files, gitCopy } = this.placesOf(known);
    const isAway = existsSync(files);
    const hasArrived = known.isRemoved && !isAway && isFolder(known.path) && (isRegistered(known) || existsSync(saved));
    let record = known;
    if (isAway && !known.isRemoved) record = this.announce(this.records.save(asRemoved(known)));
    if (hasArrived) record = this.announce(this.records.save(asOpen(known)));

    if (record.isRemoved) {
      // If its repository was out of reach at the removal, nothing else knows of its commits.
      if (!record.removedAt || existsSync(gitCopy)) unregister(record);
      deleteOwnFolder(this.records.file(record.id, record.id));
    } else if (isRegistered(record) && existsSync(saved)) {
      deleteOwnFolder(gitCopy);
      if (entriesOf(saved).length === 0) rmdirSync(saved);
    }
    return record;
  }

  settleOrLog(record: WorktreeRecord): void {
    try {
      this.settle(record);
    } catch (error) {
      this.log(`Could not tidy up the worktree ${record.id}`, error);
    }
  }

  async deleteIfExpired(record: WorktreeRecord, env: Environment): Promise<void> {
    if (!record.isRemoved || !(Date.now() >= savedUntil(record))) return;
    await deleteExpiredFolder(this.placesOf(record).saved);
    await releaseCommits(record, env);
    this.records.save({ ...record, removedAt: undefined });
  }

  private moveAndSave(move: [from: string, to: string] | undefined, record: WorktreeRecord): void {
    if (move) despiteReaders(() => renameSync(...move));
    try {
      this.records.save(record);
    } catch (error) {
      if (move) despiteReaders(() => renameSync(move[1], move[0]));
      throw error;
    }
    this.settleOrLog(this.announce(record));
  }

  private announce(record: WorktreeRecord): WorktreeRecord {
    try {
      this.changes.fire(record);
    } catch (error) {
      this.log(`Could not tell the tasks of the worktree ${record.id}`, error);
    }
    return record;
  }

  private placesOf({ id }: WorktreeRecord) {
    const saved = this.records.beside(id, "saved");
    return { saved, files: join(saved, "files"), gitCopy: join(saved, "git") };
  }
}

/** Not a number if nothing is saved. */
export function savedUntil({ removedAt = "" }: WorktreeRecord): number {
  return Date.parse(removedAt) + SAVED_MS;
}

function asRemoved(record: WorktreeRecord): WorktreeRecord {
  return { ...record, isRemoved: true, removedAt: new Date().toISOString() };
}

function asOpen(record: WorktreeRecord): WorktreeRecord {
  return { ...record, isRemoved: undefined, removedAt: undefined };
}

/** For a worktree whose folder was already deleted when it was removed. */
async function checkOutIndex(record: WorktreeRecord, env: Environment, scratch: string): Promise<string> {
  const folder = join(scratch, "files");
  mkdirSync(folder);
  const git = await withCopyOfIndex(
    Git.in(folder, env).with({ GIT_WORK_TREE: folder }),
    record,
    join(scratch, "index"),
  );
  await git.run(["checkout-index", "--all"]);
  return folder;
}

/** Unless the agent has put a repository or a link in the pointer's place. */
export function pointAtRegistration(folder: string, { gitFolder }: WorktreeRecord): void {
  const pointer = join(folder, ".git");
  if (lstatSync(pointer, { throwIfNoEntry: false })?.isFile() ?? true)
    writeIfChanged(pointer, `gitdir: ${gitFolder}\n`, 0o644);
}
