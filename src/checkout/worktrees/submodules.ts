// A worktree's submodules are clones of the checkout's, so no network is used, and each moves with its folder.
import { existsSync } from "node:fs";
import { join } from "node:path";
import type { Environment } from "../../platform/environment";
import { Git } from "../../platform/git";
import { ownGitFolder } from "../../platform/repository";
import { copyKeys } from "./furnishing";
import type { WorktreeRecord } from "./records";

interface Filling {
  /** The commit of each, by its path. */
  filled: Record<string, string>;
  /** Those that the checkout has, but without the commit that is wanted. */
  lacking: string[];
}

/** Fills those that `source` has checked out: at their recorded commits, or with `asNow` at those that `source` is at. */
export async function fillSubmodules(source: string, target: string, env: Environment, asNow = false) {
  const filling: Filling = { filled: {}, lacking: [] };
  if (!existsSync(join(target, ".gitmodules"))) return filling;
  const git = Git.in(target, env);
  const index = await git.run(["ls-files", "-z", "--stage"]);
  for (const [, recorded = "", path = ""] of index.matchAll(/(?<=^|\0)160000 (\w+) 0\t([^\0]*)/g)) {
    const [from, to] = [join(source, path), join(target, path)];
    if (!existsSync(join(from, ".git"))) continue;
    const [original, clone] = [Git.in(from, env), Git.in(to, env)];
    const commit = await original.commitNamed(asNow ? "HEAD" : recorded);
    if (!commit) {
      filling.lacking.push(path);
      continue;
    }
    const settings = ["protocol.file.allow=always"];
    await git.run(["clone", "--quiet", "--no-checkout", "--origin=origin", "--", from, to], { settings });
    await copyKeys(ownGitFolder(from), join(to, ".git"));
    // Its filters, such as git-crypt's, are in its own settings, which a clone lacks.
    const filters = await original.list(["config", "--local", "-z", "--get-regexp", "^filter\\."], { tolerate: 1 });
    for (const [, key = "", value = "true"] of filters.map((entry) => /^([^\n]*)(?:\n(.*))?$/s.exec(entry) ?? []))
      await clone.run(["config", "--", key, value]);
    await clone.run(["checkout", "--quiet", "--force", "--detach", commit]);
    const address = await original.line(["config", "remote.origin.url"], { tolerate: 1 });
    // So that nothing is ever pushed into the checkout.
    await clone.run(["config", "--", "remote.origin.url", address]);
    const inner = await fillSubmodules(from, to, env, asNow);
    filling.filled[path] = commit;
    filling.lacking.push(...inner.lacking.map((below) => `${path}/${below}`));
  }
  return filling;
}

/** Of those that were filled: which are still at their commit, and which hold nothing that exists only there. */
export async function lookAtSubmodules({ path: top, submodules = {} }: WorktreeRecord, env: Environment) {
  const [unmoved, withoutWork]: [string[], string[]] = [[], []];
  for (const [path, commit] of Object.entries(submodules)) {
    if (!existsSync(join(top, path, ".git"))) continue;
    const git = Git.in(join(top, path), env);
    const [head, changes, ownCommit] = await Promise.all([
      git.commitNamed("HEAD"),
      git.run(["status", "--porcelain", "--untracked-files=normal", "--ignore-submodules=none"]),
      git.run(["rev-list", "--ignore-missing", "-1", "--all", "--not", "--remotes", "--tags", commit]),
    ]);
    if (head === commit) unmoved.push(path);
    if (!changes && !ownCommit) withoutWork.push(path);
  }
  return { unmoved, withoutWork };
}
