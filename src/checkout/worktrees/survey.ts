import { createHash } from "node:crypto";
import { readdir } from "node:fs/promises";
import { join } from "node:path";
import type { Environment } from "../../platform/environment";
import { HandbellError } from "../../platform/errors";
import { isFolder } from "../../platform/files";
import { Git } from "../../platform/git";
import type { WorktreeFigures } from "../../protocol/worktrees/overview";
import { listFiles, type WorktreeChanges } from "../../protocol/worktrees/worktree";
import { isFileIn, stepsTo } from "../files-on-disk";
import { type Merge, mergeWithCheckout } from "../merge";
import { changesBetween, isRepository, linesBetween, reversed, treeWithChanges } from "../tree-changes";
import { abandonedCommits, gitInWorktree, withCopyOfIndex } from "./commits";
import { ignoredWork, isFurnished } from "./furnishing";
import { realBaseOf } from "./real-base";
import { summaryOf, type WorktreeRecord } from "./records";
import { isRegistered } from "./registration";
import { lookAtSubmodules } from "./submodules";

const UNTRACKED = ["ls-files", "-z", "--others", "--exclude-standard"];

/** How markers name the two sides. */
export const [YOURS, THE_AGENTS] = ["yours", "the agent's"];
const MARKER = new RegExp(`^(<{7,} ${YOURS}|>{7,} ${THE_AGENTS})`, "m");

/** A worktree's work is `base`..`snapshot`. */
export interface Work {
  base: string;
  /** What git can carry, as one commit after the base. */
  snapshot: string;
}

/** All that a worktree holds. */
export interface Contents extends Work, Pick<WorktreeChanges, "ignored" | "leftBehind"> {
  /** Repositories that were made in it. */
  nested: string[];
  /** The files from which the agent has dropped changes of the user's that it was given. */
  spared: string[];
}

export interface Survey {
  contents: Contents;
  changes: WorktreeChanges;
  /** The repositories in it that are new or at another commit. */
  repositories: string[];
  merge?: Merge;
  /** The files that still have the markers of a conflict which was handed back. */
  unresolved: string[];
}

/** What the worktree holds, and what applying it would do. */
export async function surveyOf(record: WorktreeRecord, env: Environment, scratch: string): Promise<Survey> {
  const contents = await contentsOf(record, env, scratch);
  const { ignored, nested, leftBehind } = contents;
  const git = gitInCheckout(record, env, scratch);
  const { changed, files, merge, conflicts, unresolved } = await tryMerging(git, record, contents);
  const repositories = [...nested, ...changed.filter(isRepository).map(({ path }) => path)];
  const branch = await git.branch();
  const digest = createHash("sha256")
    .update(JSON.stringify([contents, conflicts, branch]))
    .digest("hex");
  const destination = { branch, madeOn: record.start && (record.start.branch ?? null) };
  const { ref, name } = record.start ?? {};
  const notes = [
    ref &&
      ref !== `refs/heads/${branch}` &&
      `It was made from ${name}. Only its own changes are applied, and not those of ${name}.`,
    contents.spared.length > 0 &&
      `The agent has dropped changes of yours from these, and you keep yours:\n${listFiles(contents.spared)}`,
  ].flatMap((note) => note || []);
  const wasApplied = Boolean(record.landed?.to) || undefined;
  const about = { worktree: summaryOf(record), job: record.job ?? record.label, destination, wasApplied, notes };
  const changes = { ...about, ...(record.fetched && { isCopy: true }), digest, files, conflicts, ignored, leftBehind };
  return { contents, changes, repositories, merge, unresolved };
}

/** For a list. It spares the walk through all of the worktree's folders. */
export async function figuresOf(record: WorktreeRecord, env: Environment, scratch: string): Promise<WorktreeFigures> {
  const work = await snapshotOf(record, env, scratch);
  const git = gitInCheckout(record, env, scratch);
  const { files, conflicts } = await tryMerging(git, record, work);
  return { files, conflicts, ...(await linesBetween(git, work.base, work.snapshot)) };
}

/** With an index of its own. */
export function gitInCheckout({ checkout }: WorktreeRecord, env: Environment, scratch: string): Git {
  return Git.in(checkout, env).with({ GIT_INDEX_FILE: join(scratch, "merge.index") });
}

async function tryMerging(git: Git, { handedBack }: WorktreeRecord, { base, snapshot }: Work) {
  const changed = await changesBetween(git, base, snapshot);
  const files = changed.map(({ path }) => path);
  const merge = files.length > 0 ? await mergeWithCheckout(git, base, snapshot, files) : undefined;
  const wasHandedBack = new Set(handedBack?.files);
  const unresolved: string[] = [];
  for (const { path, newMode, newId = "" } of changed.filter((change) => wasHandedBack.has(change.path)))
    if (newMode && MARKER.test(await git.run(["cat-file", "blob", newId]))) unresolved.push(path);
  return { changed, files, merge, unresolved, conflicts: [...new Set([...(merge?.conflicts ?? []), ...unresolved])] };
}

export async function contentsOf(record: WorktreeRecord, env: Environment, scratch: string): Promise<Contents> {
  const { git, base, snapshot, nested, submodules, spared } = await snapshotOf(record, env, scratch);
  const ignored = await ignoredIn(git);
  const carried = await git.list(["ls-files", "-z"]);
  const given = [...submodules.withoutWork, ...Object.keys(record.furnished ?? {})].flatMap((path) => `${path}/`);
  const known = new Set([".git", ...carried, ...ignored, ...given].map((path) => path.normalize()));
  const unseen = (await unseenBelow(record.path, "", known)).filter((path) => !isFurnished(record, path));
  const unmerged = record.unmerged?.map((path) => `${path} (its side of a conflict)`) ?? [];
  const leftBehind = [...unseen, ...unmerged, ...(await abandonedCommits(git, record, snapshot))];
  return { base, snapshot, nested, spared, ignored: ignoredWork(record, ignored), leftBehind };
}

/** A folder is named only if it is ignored itself, and holds a file. */
export async function ignoredIn(git: Git): Promise<string[]> {
  const filled = new Set(await git.list([...UNTRACKED, "--ignored", "--directory", "--no-empty-directory"]));
  if (filled.size === 0) return [];
  const status = await git.list([
    "status",
    "--porcelain",
    "-z",
    "-unormal",
    "--ignored=matching",
    "--no-renames",
    "--ignore-submodules",
  ]);
  return status
    .flatMap((entry) => (entry.startsWith("!!") ? entry.slice(3) : []))
    .filter((path) => stepsTo(path).some((step) => filled.has(step) || filled.has(`${step}/`)));
}

/** Its `git` has an index that holds the snapshot. */
export async function snapshotOf(record: WorktreeRecord, env: Environment, scratch: string) {
  requireInPlace(record);
  const git = await withCopyOfIndex(gitInWorktree(record, env), record, join(scratch, "snapshot.index"));
  await lookAtEveryFile(git);
  const { unignored = [], untracked = [] } = Object.groupBy(await git.list(UNTRACKED), (path) =>
    isFurnished(record, path) ? "unignored" : "untracked",
  );
  // Of what is untracked, only a repository is listed as a folder. One with no commit would make `add` fail.
  const nested = untracked.filter((entry) => entry.endsWith("/"));
  const submodules = await lookAtSubmodules(record, env);
  // What was furnished, such as a secret, is no work even once the agent has rewritten `.gitignore`.
  const furnished = new Set(unignored.map((path) => stepsTo(path).find((step) => isFurnished(record, step))));
  // A rebase moves a submodule in the index alone, and that the folder stayed is no change.
  const passedOver = [...nested, ...furnished, ...(record.start?.hasChanges ? [] : submodules.unmoved)];
  await git.feed(
    ["add", "--all", "--sparse", "--pathspec-from-file=-", "--pathspec-file-nul"],
    [".", ...passedOver.map((folder) => `:(exclude,literal)${folder}`)],
  );
  const held = await git.line(["write-tree"]);
  const apart = git.with({ GIT_INDEX_FILE: join(scratch, "base.index") });
  const { base, spared } = await realBaseOf(apart, record, held, gitInCheckout(record, env, scratch));
  const changes = await changesBetween(git, base, held);
  const added = changes.filter(({ path, oldMode }) => !oldMode && isFurnished(record, path));
  const snapshot = await git.commit(await treeWithChanges(apart, held, added.map(reversed)), [base]);
  return { git, nested, submodules, base, spared, snapshot };
}

function requireInPlace(record: WorktreeRecord): void {
  const { id, path, checkout, gitFolder } = record;
  const missing =
    [path, checkout].find((folder) => !isFolder(folder)) ?? (isRegistered(record) ? undefined : gitFolder);
  if (!missing) return;
  const advice =
    missing === path
      ? "If it was moved, or its disk is unplugged, put it back."
      : `If the project was renamed or moved, open it in VS Code or run this from its new folder. If its disk is unplugged, plug it in. The worktree's files are in ${path}.`;
  throw new HandbellError(
    "failed",
    `${missing} is gone. ${advice} To forget the worktree: handbell worktree discard ${id} --force`,
  );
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
