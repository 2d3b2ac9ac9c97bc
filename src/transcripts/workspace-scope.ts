import { isInside, realPath } from "../platform/files";
import { twinsInWorktrees } from "../platform/repository";

const REMEMBER_MS = 10_000;

/** `realPath` for the thousands of sessions that share a few folders. */
export function rememberedRealPaths(): (path: string) => string {
  let known = new Map<string, string>();
  let since = 0;
  return (path) => {
    if (performance.now() - since > REMEMBER_MS) [known, since] = [new Map(), performance.now()];
    const real = known.get(path) ?? realPath(path);
    known.set(path, real);
    return real;
  };
}

/** Whether a folder belongs to a workspace: below one of its folders, by any symlink, in any worktree. */
export function workspaceOf(folders: string[]): (cwd: string | undefined) => boolean {
  const roots = folders.map(realPath).flatMap((folder) => [folder, ...twinsInWorktrees(folder)]);
  const verdicts = new Map<string, boolean>();
  return (cwd) => {
    if (!cwd) return false;
    // A symlink inside the workspace counts, wherever it leads.
    const verdict =
      verdicts.get(cwd) ?? [...folders, ...roots].some((root) => isInside(root, cwd) || isInside(root, realPath(cwd)));
    verdicts.set(cwd, verdict);
    return verdict;
  };
}
