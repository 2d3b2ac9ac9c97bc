// A conflict is moved into the worktree, where its agent can resolve it. The checkout does not change.
import type { Environment } from "../../platform/environment";
import { HandbellError } from "../../platform/errors";
import type { Git } from "../../platform/git";
import { oneLine } from "../../platform/text";
import { treeWithFiles } from "../files-on-disk";
import { mergeCommits, withLabelledMarkers } from "../merge";
import { changesBetween, isRepository, treeWithChanges } from "../tree-changes";
import { commitAtHead, gitInWorktree, isAncestor, keepCommits, reflogOf } from "./commits";
import { refuseIfUnderway } from "./committing";
import { labelsOf } from "./landing";
import type { WorktreeRecord } from "./records";
import type { WorktreeSteps } from "./steps";
import { gitInCheckout, YOURS } from "./survey";

/** Gives the files that conflict. The checkout's side becomes the base, so that what is resolved stays resolved. */
export function bringConflictsInto(steps: WorktreeSteps, id: string, env: Environment): Promise<string[]> {
  return steps.behindGate(id, async (record, scratch) => {
    await steps.requireAtRest(id);
    const { contents, changes, merge } = await steps.survey(record, env, scratch);
    await refuseIfUnderway(gitInWorktree(record, env));
    if (changes.conflicts.length === 0)
      throw new HandbellError("refused", "Nothing in this worktree conflicts, so it can be applied as it is.");
    if (!merge?.conflicts.length) return changes.conflicts;

    const git = gitInCheckout(record, env, scratch);
    const newer = await newerCommitOf(git, record, env);
    const committed = await treeWithChanges(git, contents.base, newer?.changes ?? []);
    const mergeWith = async (paths: string[]) => {
      const from = await treeWithFiles(git, committed, paths);
      return { from, ...(await mergeCommits(git, await git.commit(from, [contents.base]), contents.snapshot)) };
    };
    // No more of the user's uncommitted work than it takes.
    const narrow = await mergeWith(merge.conflicts);
    const merged = merge.conflicts.every((path) => narrow.conflicts.includes(path))
      ? narrow
      : await mergeWith(changes.files);
    const { from } = merged;
    const to = await withLabelledMarkers(git, merged, labelsOf(record, changes.destination.branch));
    const files = [...new Set([...changes.conflicts, ...merged.conflicts])];
    const base = await git.commit(from, [contents.base, ...(newer ? [newer.commit] : [])]);
    const handedBack = { files, commit: newer?.commit ?? record.handedBack?.commit };
    const reflogLength = (await reflogOf(git, record)).length;
    const given = [
      ...(record.given ?? []),
      { kind: "handed back" as const, from: contents.base, to: base, reflogLength },
    ];
    // What was applied before is in the base by now, together with the user's own changes.
    const landed = record.landed && { branch: record.landed.branch };
    const after = { ...steps.records.save({ ...record, handedBack }), base, given, landed };
    await keepCommits(after, env, scratch);
    const rewrite = { from: contents.snapshot, to, origin: { worktree: id, base: record.base } };
    await steps.dependencies.writer.write(gitInWorktree(record, env), rewrite);
    steps.records.save(after);
    return files;
  });
}

/** What has been committed in the checkout since, which the agent needs in order to test. Nothing on another line of work. */
async function newerCommitOf(git: Git, record: WorktreeRecord, env: Environment) {
  const [commit, head] = await Promise.all([git.commitNamed("HEAD"), commitAtHead(record, env)]);
  if (!commit || !head || !(await isAncestor(git, record.start?.commit ?? record.base, commit))) return undefined;
  const shared = await git.line(["merge-base", commit, head], { tolerate: 1 });
  const changes = shared ? await changesBetween(git, shared, commit) : [];
  return changes.length > 0 && !changes.some(isRepository) ? { commit, changes } : undefined;
}

export function promptForConflicts(files: string[]): string {
  return [
    "Your work conflicts with changes that the user has made meanwhile. Their changes have been merged into the files of your worktree, and these files conflict:",
    files.map((path) => `- ${oneLine(path, 4096)}`).join("\n"),
    `In the conflict markers, the side named "${YOURS}" is the user's, and the other is your own. Resolve each conflict so that both changes keep their purpose, and leave no marker. A listed file with no markers is binary, or was deleted on one side: look at it, and make your change again if it is still needed. Only edit files: do not stash, reset, merge or rebase with git.`,
  ].join("\n\n");
}
