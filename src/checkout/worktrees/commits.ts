// The commits that only a worktree knows of, which git's garbage collection would take once it is gone.
import { existsSync, readFileSync, rmSync } from "node:fs";
import { cp } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import type { Environment } from "../../platform/environment";
import { entriesOf, isFolder } from "../../platform/files";
import { Git } from "../../platform/git";
import { oneLine } from "../../platform/text";
import type { WorktreeRecord } from "./records";

/** Where git notes commits in a worktree's own folder: its logs and refs, and a merge or rebase that is under way. */
const NOTES_OF_COMMITS = /HEAD$|AUTOSTASH$|^(logs|refs|rebase-merge|rebase-apply|sequencer)$/;
const OBJECT_ID = /\b[0-9a-f]{40}(?:[0-9a-f]{24})?\b/g;
/** In a reflog. An amend or a rebase also leaves a commit, but puts another in its place. */
const MOVING_AWAY = /^(checkout|reset): /;

export type Reflog = { commit: string; deed: string }[];

export function repositoryOf({ gitFolder }: WorktreeRecord): string {
  return dirname(dirname(gitFolder));
}

/** Points one ref at a commit that has the base and all of the worktree's commits as parents, and what it staged as files. */
export async function keepCommits(record: WorktreeRecord, env: Environment, scratch: string): Promise<void> {
  const git = repositoryGit(record, env);
  const notes = entriesOf(record.gitFolder).filter(({ name }) => NOTES_OF_COMMITS.test(name));
  const names = new Set([
    record.base,
    ...[record.landed ?? {}, ...(record.given ?? [])].flatMap(({ from, to }) => [from ?? [], to ?? []].flat()),
    refOf(record),
    headOf(record),
    ...(await reflogOf(git, record)).map(({ commit }) => commit),
    ...notes.flatMap(({ name }) => idsIn(join(record.gitFolder, name))),
  ]);
  const found = await git.run(["cat-file", "--batch-check"], { input: `${[...names].join("\n")}\n` });
  const commits = new Set(found.match(/^\w+(?= commit )/gm));
  const tree = await stagedTree(record, env, scratch);
  await updateRef(record, env, [
    refOf(record),
    await git.commit(tree, [...commits], `Saved from the worktree ${record.id}`),
  ]);
}

export async function releaseCommits(record: WorktreeRecord, env: Environment): Promise<void> {
  if (isFolder(repositoryOf(record))) await updateRef(record, env, ["-d", refOf(record)]);
}

export async function isAncestor(git: Git, earlier: string, later: string): Promise<boolean> {
  return (await git.line(["rev-list", "--ignore-missing", "-1", earlier, "--not", later])) === "";
}

/** Nothing, on a branch that has no commit. */
export async function commitAtHead(record: WorktreeRecord, env: Environment): Promise<string | undefined> {
  return (
    (await repositoryGit(record, env).line(["rev-parse", "--verify", "--quiet", headOf(record)], { tolerate: 1 })) ||
    undefined
  );
}

/** The branch that a restored worktree was on may have been moved or deleted since. It is then on none. */
export async function returnToCommit(record: WorktreeRecord, env: Environment): Promise<void> {
  const { headAtRemoval, gitFolder } = record;
  if (!headAtRemoval || headAtRemoval === (await commitAtHead(record, env))) return;
  await repositoryGit(record, env)
    .with({ GIT_DIR: gitFolder })
    .run(["update-ref", "--no-deref", "HEAD", headAtRemoval]);
}

/** Those that the worktree moved away from, which are on no branch, and whose changes `snapshot` lacks. */
export async function abandonedCommits(git: Git, record: WorktreeRecord, snapshot: string): Promise<string[]> {
  const reflog = await reflogOf(git, record);
  const left = new Set(
    reflog.filter((_, index) => MOVING_AWAY.test(reflog[index - 1]?.deed ?? "")).map(({ commit }) => commit),
  );
  if (left.size === 0) return [];
  const elsewhere = ["--not", "HEAD", record.base, "--branches", "--tags", "--remotes"];
  const unreachable = await git.run(
    ["rev-list", "--ignore-missing", "--no-commit-header", "--format=%H %h %s", "--stdin", ...elsewhere],
    {
      input: `${[...left].join("\n")}\n`,
    },
  );
  const abandoned: string[] = [];
  for (const [, commit = "", title = ""] of unreachable.matchAll(/^(\w+) (.*)$/gm)) {
    if (!left.has(commit)) continue;
    const merged = await git.line(["merge-tree", "--write-tree", "--allow-unrelated-histories", snapshot, commit], {
      tolerate: 1,
    });
    if (merged !== (await git.line(["rev-parse", `${snapshot}^{tree}`])))
      abandoned.push(`commit ${oneLine(title, 80)}`);
  }
  return abandoned;
}

/** Git with a copy of the worktree's index, so that its own stays as the agent has it. */
export async function withCopyOfIndex(git: Git, record: WorktreeRecord, copy: string): Promise<Git> {
  await copyIndex(record.gitFolder, copy);
  return git.with({ ...foldersOf(record), GIT_INDEX_FILE: copy });
}

export async function copyIndex(gitFolder: string, copy: string): Promise<void> {
  const index = join(gitFolder, "index");
  // Git tells by the index's own time which of its entries it cannot trust.
  if (existsSync(index)) await cp(index, copy, { preserveTimestamps: true });
}

export function gitInWorktree(record: WorktreeRecord, env: Environment): Git {
  return Git.in(record.path, env).with({ ...foldersOf(record), GIT_WORK_TREE: record.path });
}

/** What a commit in the worktree writes to, outside its folder. No branch, hook or setting is among it. */
export function foldersForCommitting(record: WorktreeRecord): string[] {
  return [record.gitFolder, ...["objects", "lfs"].map((name) => join(repositoryOf(record), name))].filter(isFolder);
}

/** A sandboxed agent may write in its git folder, so what that says of the repository is not followed. */
function foldersOf(record: WorktreeRecord): Environment {
  return { GIT_DIR: record.gitFolder, GIT_COMMON_DIR: repositoryOf(record) };
}

async function stagedTree(record: WorktreeRecord, env: Environment, scratch: string): Promise<string> {
  const elsewhere = Git.in(scratch, env).with({ GIT_WORK_TREE: scratch });
  const git = await withCopyOfIndex(elsewhere, record, join(scratch, "staged.index"));
  // A tree cannot hold a conflict, so each of its sides gets a name of its own.
  const sides = (await git.list(["ls-files", "-z", "--unmerged"])).flatMap((entry, index) => {
    const [, mode, id, path] = /^(\d+) (\w+) \d\t(.*)$/s.exec(entry) ?? [];
    return [`0 ${id}\t${path}`, `${mode} ${id}\t.conflict-${index}`];
  });
  await git.feed(["update-index", "-z", "--index-info"], sides);
  return git.line(["write-tree"]);
}

/** Newest first. */
export async function reflogOf(git: Git, record: WorktreeRecord): Promise<Reflog> {
  const log = await git.run([
    "log",
    "--walk-reflogs",
    "--ignore-missing",
    "--no-show-signature",
    "--format=%H %gs",
    headOf(record),
    "--",
  ]);
  return [...log.matchAll(/^(\w+) (.*)$/gm)].map(([, commit = "", deed = ""]) => ({ commit, deed }));
}

function idsIn(path: string): string[] {
  if (isFolder(path)) return entriesOf(path).flatMap(({ name }) => idsIn(join(path, name)));
  // What was fetched can be fetched again.
  return basename(path) === "FETCH_HEAD" ? [] : (readFileSync(path, "latin1").match(OBJECT_ID) ?? []);
}

async function updateRef(record: WorktreeRecord, env: Environment, args: string[]): Promise<void> {
  // Only Handbell writes this ref, and one step at a time, so a lock on it is from a step that was killed.
  rmSync(join(repositoryOf(record), `${refOf(record)}.lock`), { force: true });
  await repositoryGit(record, env).run(["update-ref", ...args]);
}

function repositoryGit(record: WorktreeRecord, env: Environment): Git {
  return Git.in(repositoryOf(record), env).with({ GIT_DIR: repositoryOf(record) });
}

function refOf({ id }: WorktreeRecord): string {
  return `refs/handbell/${id}`;
}

function headOf({ gitFolder }: WorktreeRecord): string {
  return `worktrees/${basename(gitFolder)}/HEAD`;
}
