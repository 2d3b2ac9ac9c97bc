import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import type { Environment } from "../../platform/environment";
import { HandbellError } from "../../platform/errors";
import { isFolder, realPath, statOf } from "../../platform/files";
import { Git } from "../../platform/git";
import { checkoutOf } from "../../platform/repository";
import { oneLine } from "../../platform/text";
import { plainCauseOf, readTypedText } from "../../platform/typed-files";
import { compareVersions } from "../../platform/versions";
import type { StartWish } from "../../protocol/worktrees/worktree";
import { isFileIn, stepsTo } from "../files-on-disk";
import { copyEntries, type Uncommitted } from "./furnishing";

/** The first with `merge-tree --write-tree`. */
const OLDEST_GIT = "2.38";
const INCLUDE_FILE = ".worktreeinclude";
const MAX_INCLUDE_FILE_BYTES = 1024 * 1024;
const MAX_NOTES = 5;
/** Git takes each of these for a part of a name. */
const SLIPS: [RegExp, advice: string][] = [
  [/^!?\.\//, 'Leave out "./".'],
  [/^\s+\S/, "Take away the spaces before it."],
  [/\s#/, "Put the comment on a line of its own."],
  [/\{.*,.*\}/, "Give each name in the braces a line of its own."],
  [/\w\\[\w.]/, "Write / between folders."],
  [/^["'].*["']$/, "Leave out the quotes."],
];

/** Of paths from the checkout's top, where a folder's ends in a slash: the rule files that they are, or hold. */
export type RuleFilesAmong = (checkout: string, entries: string[]) => string[];

/** All that worktrees begin with. It is found once, so that those of a race begin alike. */
export interface StartingPoint {
  checkout: string;
  commit: string;
  name: string;
  ref?: string;
  branch?: string;
  hasChanges?: boolean;
  uncommitted: Uncommitted;
  /** The ignored files and folders that `.worktreeinclude` names. */
  included: string[];
  notes: string[];
}

export function checkoutForWorktree(folder: string): string {
  if (!isFolder(folder)) throw new HandbellError("usage", `There is no folder ${folder}.`);
  const checkout = checkoutOf(realPath(folder));
  if (!checkout)
    throw new HandbellError(
      "usage",
      `${folder} is not in a git repository, so it can have no worktree. Run "git init" there, or work without a worktree.`,
    );
  return checkout;
}

export async function startingCommit(git: Git, { base, withChanges }: StartWish) {
  if (base && withChanges)
    throw new HandbellError(
      "usage",
      "A worktree starts from a commit, or from your files as they are now. Leave out --base or --with-changes.",
    );
  const version = /\d[\d.]*/.exec(await git.line(["version"]))?.[0] ?? "";
  if (compareVersions(version, OLDEST_GIT) < 0)
    throw new HandbellError("usage", `Worktrees need git ${OLDEST_GIT} or later, and this is ${version}. Update git.`);
  const [commit, branch] = await Promise.all([git.commitNamed(base ?? "HEAD"), git.branch()]);
  if (!commit)
    throw new HandbellError(
      "usage",
      base
        ? `"${oneLine(base)}" names no branch, tag or commit in ${git.folder}. Handbell does not fetch.`
        : `${git.folder} has no commit yet, which a worktree would start from. Make a commit first.`,
    );
  const ref = base && (await git.line(["rev-parse", "--verify", "--symbolic-full-name", "--end-of-options", base]));
  const name = base ? ref?.match(/^refs\/\w+\/(.+)/)?.[1] : branch;
  return { commit, branch, ref: ref || undefined, name: name ?? commit.slice(0, 7) };
}

export async function findStartingPoint(
  checkout: string,
  wish: StartWish,
  { env, scratch, ruleFilesAmong }: { env: Environment; scratch: string; ruleFilesAmong: RuleFilesAmong },
): Promise<StartingPoint> {
  const git = Git.in(checkout, env);
  const start = await startingCommit(git, wish);
  const untracked = `--untracked-files=${wish.withChanges ? "all" : "normal"}`;
  const [status, { named, notes }] = await Promise.all([
    git.list(["status", "--porcelain", "-z", untracked, "--ignored=matching", "--no-renames", "--ignore-submodules"]),
    namedForInclusion(git, scratch),
  ]);
  const pathsOf = (entries: string[] = []) => entries.map((entry) => entry.slice(3));
  const { ignored, changed } = Object.groupBy(status, (entry) => (entry.startsWith("!!") ? "ignored" : "changed"));
  const ruleFiles = ruleFilesAmong(checkout, pathsOf(status));
  // Of what is untracked, only a repository is then listed as a folder.
  const others = wish.withChanges ? pathsOf(changed).filter((path) => !path.endsWith("/")) : [];
  const { present = [], absent = [] } = Object.groupBy(new Set([...ruleFiles, ...others]), (path) =>
    isFileIn(checkout, path) ? "present" : "absent",
  );
  const folder = join(scratch, "uncommitted");
  await copyEntries(checkout, folder, present);
  const included = [...entriesWithin(named, pathsOf(ignored)), ...entriesWithin(pathsOf(ignored), named)];
  return {
    ...start,
    checkout,
    notes,
    hasChanges: wish.withChanges,
    uncommitted: { folder, present, absent },
    included: [...new Set(included)],
  };
}

/** The untracked files and folders that `.worktreeinclude` matches. Git reads the patterns, so they mean what its own do. */
async function namedForInclusion(git: Git, scratch: string): Promise<{ named: string[]; notes: string[] }> {
  const path = join(git.folder, INCLUDE_FILE);
  let patterns: string | undefined;
  try {
    if ((statOf(path)?.size ?? 0) > MAX_INCLUDE_FILE_BYTES) throw new Error("it may be 1 MB at most");
    patterns = readTypedText(path);
  } catch (error) {
    throw new HandbellError("usage", `${path} cannot be read: ${plainCauseOf(error)}.`);
  }
  if (!patterns) return { named: [], notes: [] };
  const [copy, lines] = [join(scratch, INCLUDE_FILE), patterns.split(/\r\n?|\n/)];
  await writeFile(copy, lines.join("\n"));
  const notes = lines.flatMap((line, index) => {
    const [, advice] = (line.startsWith("#") ? undefined : SLIPS.find(([slip]) => slip.test(line))) ?? [];
    return advice ? `${path}:${index + 1}: This line is likely to match nothing. ${advice}` : [];
  });
  const named = await git.list(["ls-files", "-z", "--others", "--ignored", "--directory", `--exclude-from=${copy}`]);
  return { named, notes: notes.slice(0, MAX_NOTES) };
}

/** Those that are one of `others`, or lie in a folder that is. */
function entriesWithin(entries: string[], others: string[]): string[] {
  const bare = (path: string) => path.replace(/\/$/, "");
  const known = new Set(others.map(bare));
  return entries.map(bare).filter((path) => stepsTo(path).some((step) => known.has(step)));
}
