import { createHash } from "node:crypto";
import { readdir } from "node:fs/promises";
import { join } from "node:path";
import type { Environment } from "../../platform/environment";
import { HandbellError } from "../../platform/errors";
import { isFolder } from "../../platform/files";
import { Git } from "../../platform/git";
import type { WorktreeChanges } from "../../protocol/worktree";
import { isFileIn } from "../files-on-disk";
import { type Merge, mergeWithCheckout } from "../merge";
import { changesBetween, isRepository } from "../tree-changes";
import { abandonedCommits, withCopyOfIndex } from "./commits";
import { summaryOf, type WorktreeRecord } from "./records";
import { isRegistered } from "./registration";

const UNTRACKED = ["ls-files", "-z", "--others", "--exclude-standard"];

/** All that a worktree holds. */
export interface Contents extends Pick<WorktreeChanges, "ignored" | "leftBehind"> {
  /** What git can carry, as one commit after the base. */
  snapshot: string;
  /** Repositories that were made in it. */
  nested: string[];
}

export interface Survey {
  contents: Contents;
  changes: WorktreeChanges;
  /** The repositories in it that are new or at another commit. */
  repositories: string[];
  merge?: Merge;
}

/** What the worktree holds, and what applying it would do. */
export async function surveyOf(record: WorktreeRecord, env: Environment, scratch: string): Promise<Survey> {
  const contents = await contentsOf(record, env, scratch);
  const { snapshot, ignored, nested } = contents;
  const git = Git.in(record.checkout, env).with({ GIT_INDEX_FILE: join(scratch, "merge.index") });
  const changed = await changesBetween(git, record.base, snapshot);
  const files = changed.map(({ path }) => path);
  const repositories = [...nested, ...changed.filter(isRepository).map(({ path }) => path)];
  const merge = files.length > 0 ? await mergeWithCheckout(git, record.base, snapshot, files) : undefined;
  const conflicts = merge?.conflicts ?? [];
  const digest = createHash("sha256")
    .update(JSON.stringify([contents, conflicts]))
    .digest("hex");
  const { leftBehind } = contents;
  const changes = { worktree: summaryOf(record), digest, files, conflicts, ignored, leftBehind };
  return { contents, changes, repositories, merge };
}

export async function contentsOf(record: WorktreeRecord, env: Environment, scratch: string): Promise<Contents> {
  const { git, snapshot, nested } = await snapshotOf(record, env, scratch);
  const ignored = await git.list([...UNTRACKED, "--ignored", "--directory", "--no-empty-directory"]);
  const carried = await git.list(["ls-files", "-z"]);
  const known = new Set([".git", ...carried, ...ignored].map((path) => path.normalize()));
  const unseen = await unseenBelow(record.path, "", known);
  return { snapshot, nested, ignored, leftBehind: [...unseen, ...(await abandonedCommits(git, record, snapshot))] };
}

export async function snapshotOf(record: WorktreeRecord, env: Environment, scratch: string) {
  const { id, path, checkout, gitFolder, base } = record;
  const missing =
    [path, checkout].find((folder) => !isFolder(folder)) ?? (isRegistered(record) ? undefined : gitFolder);
  if (missing)
    throw new HandbellError(
      "failed",
      `${missing} is gone. If it was moved, or its disk is unplugged, put it back. To forget the worktree: handbell worktree discard ${id} --force`,
    );
  const inWorktree = Git.in(path, env).with({ GIT_WORK_TREE: path });
  const git = await withCopyOfIndex(inWorktree, record, join(scratch, "snapshot.index"));
  await lookAtEveryFile(git);
  // Of what is untracked, only a repository is listed as a folder. One with no commit would make `add` fail.
  const nested = (await git.list(UNTRACKED)).filter((entry) => entry.endsWith("/"));
  await git.feed(
    ["add", "--all", "--sparse", "--pathspec-from-file=-", "--pathspec-file-nul"],
    [".", ...nested.map((folder) => `:(exclude,literal)${folder}`)],
  );
  return { git, nested, snapshot: await git.commit(await git.line(["write-tree"]), [base]) };
}

/** Takes off the marks that tell git to overlook a file, except where a sparse checkout has left it out. */
async function lookAtEveryFile(git: Git): Promise<void> {
  const entries = await git.list(["ls-files", "-z", "-v"]);
  const marked = (tag: RegExp) => entries.filter((entry) => tag.test(entry)).map((entry) => entry.slice(2));
  await git.feed(["update-index", "--no-assume-unchanged", "-z", "--stdin"], marked(/^[hs]/));
  const skipped = marked(/^s/i).filter((path) => isFileIn(git.folder, path));
  await git.feed(["update-index", "--no-skip-worktree", "-z", "--stdin"], skipped);
}

/** What is on the disk and in none of git's lists. `folder` is empty, or ends in a slash. */
async function unseenBelow(top: string, folder: string, known: Set<string>): Promise<string[]> {
  const entries = await readdir(join(top, folder), { withFileTypes: true }).catch(() => undefined);
  if (!entries) return [folder];
  const holdsRepository = folder && entries.some(({ name }) => name === ".git");
  // A folder that git lists like a file is a submodule.
  const isSubmodule = known.has(folder.slice(0, -1).normalize());
  if (holdsRepository || (isSubmodule && entries.length > 0)) return [folder];
  const unseen: string[] = [];
  for (const entry of entries) {
    const path = `${folder}${entry.name}${entry.isDirectory() ? "/" : ""}`;
    if (known.has(path.normalize())) continue;
    if (entry.isDirectory()) unseen.push(...(await unseenBelow(top, path, known)));
    else if (entry.isFile() || entry.isSymbolicLink()) unseen.push(path);
  }
  return unseen;
}
