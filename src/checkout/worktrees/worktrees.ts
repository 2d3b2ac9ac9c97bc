import { createHash, randomBytes } from "node:crypto";
import { mkdirSync } from "node:fs";
import { cp, rm } from "node:fs/promises";
import { basename, join, relative } from "node:path";
import type { Environment } from "../../platform/environment";
import { HandbellError } from "../../platform/errors";
import { Emitter } from "../../platform/events";
import { isFolder, makePrivateFolder, realPath } from "../../platform/files";
import { Git } from "../../platform/git";
import { checkoutOf } from "../../platform/repository";
import { KeyedQueue } from "../../platform/scheduling";
import { oneLine } from "../../platform/text";
import { compareVersions } from "../../platform/versions";
import {
  type Application,
  describeLoss,
  listFiles,
  type Worktree,
  type WorktreeChanges,
} from "../../protocol/worktree";
import { mergeInto } from "../merge";
import type { WorktreeRecord, WorktreeRecords } from "./records";

/** The first with `merge-tree --write-tree`. */
const OLDEST_GIT = "2.38";
const NESTED_REPOSITORY_MODE = "160000";

/** A task or session that runs in a worktree. */
export interface Occupant {
  description: string;
  isWorking: boolean;
}

/** Gives a task or session a git worktree of its own, and brings what it did there back. */
export class Worktrees {
  readonly removals = new Emitter<string>();
  private readonly queue = new KeyedQueue();

  constructor(
    readonly records: WorktreeRecords,
    private readonly occupantOf: (id: string) => Promise<Occupant | undefined>,
  ) {}

  /** Makes a worktree at the checkout's last commit and launches something in its twin of `folder`. If that fails, it goes again. */
  async launchIn<Result>(
    folder: string,
    { label, env }: { label: string; env: Environment },
    launch: (cwd: string, note: string) => Promise<Result>,
  ): Promise<Result> {
    if (!isFolder(folder)) throw new HandbellError("usage", `There is no folder ${folder}.`);
    const checkout = checkoutOf(realPath(folder));
    if (!checkout)
      throw new HandbellError(
        "usage",
        `${folder} is not in a git repository, so it can have no worktree. Run "git init" there, or work without a worktree.`,
      );
    const git = Git.in(checkout, env);
    const version = /\d[\d.]*/.exec(await git.line(["version"]))?.[0] ?? "";
    if (compareVersions(version, OLDEST_GIT) < 0)
      throw new HandbellError(
        "usage",
        `Worktrees need git ${OLDEST_GIT} or later, and this is ${version}. Update git.`,
      );
    const base = await git.line(["rev-parse", "--verify", "--quiet", "HEAD^{commit}"], { tolerate: 1 });
    if (!base)
      throw new HandbellError(
        "usage",
        `${checkout} has no commit yet, which a worktree would start from. Make a commit first.`,
      );

    const id = `w-${randomBytes(4).toString("hex")}`;
    const path = this.records.file(id, basename(checkout));
    makePrivateFolder(this.records.file(id));
    await this.queue.run(checkout, () => git.run(["worktree", "add", "--quiet", "--detach", path, base]));
    const gitFolder = await Git.in(path, env).line(["rev-parse", "--absolute-git-dir"]);
    const createdAt = new Date().toISOString();
    const record: WorktreeRecord = {
      format: 1,
      id,
      label: oneLine(label, 80),
      path,
      checkout,
      createdAt,
      gitFolder,
      base,
    };
    this.records.save(record);
    try {
      const cwd = join(path, relative(checkout, realPath(folder)));
      mkdirSync(cwd, { recursive: true });
      const note = `It runs in the worktree ${id}, made from the last commit, without uncommitted changes. To bring its work back, a person runs: handbell worktree apply ${id}`;
      return await launch(cwd, note);
    } catch (error) {
      await this.remove(record, env);
      throw error;
    }
  }

  changes(id: string, env: Environment): Promise<WorktreeChanges> {
    return this.oneAtATime(id, async (record) => (await this.survey(record, env)).changes);
  }

  diff(id: string, env: Environment): Promise<string> {
    return this.oneAtATime(id, async (record) => {
      const { git, snapshot } = await this.snapshot(record, env);
      return git.run(["diff-tree", "-r", "-p", "-M", record.base, snapshot], { settings: ["core.quotePath=false"] });
    });
  }

  apply(id: string, env: Environment, wish: { digest?: string; withConflicts?: boolean }): Promise<Application> {
    return this.oneAtATime(id, async (record) => {
      const occupant = await this.occupantOf(id);
      if (occupant?.isWorking)
        throw new HandbellError(
          "refused",
          `${occupant.description} is still at work in this worktree. Wait for it, or stop it.`,
        );
      const { changes, git, snapshot, nested, merge } = await this.survey(record, env, wish.digest);
      if (nested.length > 0)
        throw new HandbellError(
          "refused",
          `Nothing was applied. These are repositories of their own, which you must move out of ${record.path} by hand:\n${listFiles(nested)}`,
        );
      if (changes.conflicts.length > 0 && !wish.withConflicts)
        throw new HandbellError(
          "refused",
          `Nothing was applied. These conflict with changes in ${record.checkout}:\n${listFiles(changes.conflicts)}\nTo apply with conflict markers, add --conflicts.`,
        );
      await merge?.write();

      // A binary file has no markers, so the worktree's side of a conflict may exist only there.
      if (changes.conflicts.length > 0) return { ...changes, kept: "it holds one side of the conflicts" };
      const kept = occupant
        ? `${occupant.description} is open in it`
        : changes.ignored[0] && `it holds files that git ignores, such as ${oneLine(changes.ignored[0])}`;
      if (kept) {
        await git.run(["update-ref", baseRefOf(record), snapshot]);
        this.records.save({ ...record, base: snapshot });
      } else await this.remove(record, env);
      return { ...changes, kept };
    });
  }

  discard(id: string, env: Environment, wish: { digest?: string; force?: boolean }): Promise<Worktree> {
    return this.oneAtATime(id, async (record) => {
      const occupant = await this.occupantOf(id);
      if (occupant)
        throw new HandbellError("refused", `${occupant.description} still runs in this worktree. End it first.`);
      const isUnconditional = wish.force && wish.digest === undefined;
      const loss = !isUnconditional && describeLoss((await this.survey(record, env, wish.digest)).changes);
      if (loss && !wish.force)
        throw new HandbellError(
          "refused",
          `This worktree holds work that has not been applied.\n${loss}\nTo delete it for good, add --force.`,
        );
      await this.remove(record, env);
      return summaryOf(record);
    });
  }

  private oneAtATime<Result>(id: string, job: (record: WorktreeRecord) => Promise<Result>): Promise<Result> {
    return this.queue.run(this.records.get(id)?.checkout ?? "", () => {
      const record = this.records.get(id);
      if (!record || record.isRemoved)
        throw new HandbellError("usage", `The worktree ${id} has been applied or discarded.`);
      return job(record);
    });
  }

  /** All that the worktree holds, as one commit after its base. Its own index is left as the agent has it. */
  private async snapshot({ id, path, checkout, gitFolder, base }: WorktreeRecord, env: Environment) {
    const missing = [path, checkout, gitFolder].find((folder) => !isFolder(folder));
    if (missing)
      throw new HandbellError(
        "failed",
        `${missing} is gone. To forget the worktree: handbell worktree discard ${id} --force`,
      );
    const index = this.records.file(id, "snapshot.index");
    // Git tells by the index's own time which of its entries it cannot trust.
    await cp(join(gitFolder, "index"), index, { preserveTimestamps: true });
    const git = Git.in(path, env).with({ GIT_DIR: gitFolder, GIT_WORK_TREE: path, GIT_INDEX_FILE: index });
    await git.run(["add", "--all", "--sparse"]);
    return { git, snapshot: await git.commit(await git.line(["write-tree"]), base) };
  }

  private async survey(record: WorktreeRecord, env: Environment, shownDigest?: string) {
    const { git, snapshot } = await this.snapshot(record, env);
    const raw = await git.list([
      "diff-tree",
      "-r",
      "-z",
      "--raw",
      "--no-renames",
      "--ignore-submodules=none",
      record.base,
      snapshot,
    ]);
    const files = raw.filter((_, index) => index % 2 === 1);
    const nested = files.filter((_, index) => raw[index * 2]?.slice(1).split(" ", 2).includes(NESTED_REPOSITORY_MODE));
    const ignored = await git.list([
      "ls-files",
      "-z",
      "--others",
      "--ignored",
      "--exclude-standard",
      "--directory",
      "--no-empty-directory",
    ]);
    const checkout = Git.in(record.checkout, env).with({ GIT_INDEX_FILE: this.records.file(record.id, "merge.index") });
    const merge = files.length > 0 ? await mergeInto(checkout, record.base, snapshot, files) : undefined;
    const conflicts = merge?.conflicts ?? [];
    const digest = createHash("sha256")
      .update(JSON.stringify([snapshot, conflicts, ignored]))
      .digest("hex");
    if (shownDigest !== undefined && shownDigest !== digest)
      throw new HandbellError("refused", "Files have changed meanwhile, so nothing was done. Look at them again.");
    return {
      changes: { worktree: summaryOf(record), digest, files, conflicts, ignored },
      git,
      snapshot,
      nested,
      merge,
    };
  }

  /** `git worktree remove` would refuse one whose `.git` file or folder is gone. */
  private async remove(record: WorktreeRecord, env: Environment): Promise<void> {
    if (isFolder(record.gitFolder))
      await Git.in(record.gitFolder, env)
        .with({ GIT_DIR: record.gitFolder })
        .run(["update-ref", "-d", baseRefOf(record)]);
    const indexes = ["snapshot.index", "merge.index"].map((name) => this.records.file(record.id, name));
    for (const path of [record.path, record.gitFolder, ...indexes])
      await rm(path, { recursive: true, force: true, maxRetries: 3 });
    this.records.save({ ...record, isRemoved: true });
    this.removals.fire(record.id);
  }
}

export function summaryOf({ id, label, path, checkout, createdAt }: WorktreeRecord): Worktree {
  return { id, label, path, checkout, createdAt };
}

/** Keeps an applied snapshot from git's garbage collection. */
function baseRefOf({ id }: WorktreeRecord): string {
  return `refs/handbell/${id}`;
}
