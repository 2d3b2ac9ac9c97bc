import { existsSync } from "node:fs";
import { basename, dirname, join, relative, resolve } from "node:path";
import { entriesOf, foldersUpFrom, isFolder, readText, realPath } from "./files";

/** The top of the git checkout that holds `folder`. Git is not run: a repository's config can name programs. */
export function checkoutOf(folder: string): string | undefined {
  return foldersUpFrom(folder).find((candidate) => existsSync(join(candidate, ".git")));
}

/** The same place as `folder` in each worktree of its repository. */
export function twinsInWorktrees(folder: string): string[] {
  const checkout = checkoutOf(folder);
  const shared = checkout && sharedGitFolder(checkout);
  if (!checkout || !shared) return [];
  const linked = entriesOf(join(shared, "worktrees")).flatMap(({ name }) => {
    const registration = join(shared, "worktrees", name);
    const gitFile = readText(join(registration, "gitdir"))?.trim();
    return gitFile ? [dirname(resolve(registration, gitFile))] : [];
  });
  const main = basename(shared) === ".git" ? [dirname(shared)] : [];
  return [...main, ...linked].map((worktree) => realPath(join(worktree, relative(checkout, folder))));
}

/** What all the worktrees of a repository have in common, if `folder` is the top of one. */
export function repositoryAt(folder: string): string | undefined {
  const shared = sharedGitFolder(folder);
  return shared && realPath(shared);
}

export function ownGitFolder(checkout: string): string | undefined {
  const dotGit = join(checkout, ".git");
  if (isFolder(dotGit)) return dotGit;
  const pointer = readText(dotGit)?.match(/^gitdir: (.+?)\r?$/m)?.[1];
  return pointer && resolve(checkout, pointer);
}

function sharedGitFolder(checkout: string): string | undefined {
  const own = ownGitFolder(checkout);
  return own && resolve(own, readText(join(own, "commondir"))?.trim() ?? ".");
}
