// How a worktree's work gets from one machine to another.
import { hash } from "node:crypto";
import type { Environment } from "../../platform/environment";
import { HandbellError, messageOf } from "../../platform/errors";
import { Git } from "../../platform/git";
import type { Worktree, WorktreePatch } from "../../protocol/worktrees/worktree";
import { gitInWorktree } from "./commits";
import type { WorktreePreparation } from "./preparation";
import { summaryOf } from "./records";
import { checkoutForWorktree } from "./starting-point";
import type { WorktreeSteps } from "./steps";
import { contentsOf } from "./survey";

const MAX_PATCH_BYTES = 16 * 1024 * 1024;

export function patchOf(steps: WorktreeSteps, id: string, env: Environment): Promise<WorktreePatch> {
  return steps.inOpen(id, async (record, scratch) => {
    const { base, snapshot, ignored, leftBehind } = await contentsOf(record, env, scratch);
    const patch = await Git.in(record.checkout, env).bytes([
      "diff-tree",
      "-r",
      "-p",
      "--binary",
      "--full-index",
      base,
      snapshot,
    ]);
    if (patch.length > MAX_PATCH_BYTES)
      throw new HandbellError(
        "usage",
        "Its changes are larger than the 16 MB that Handbell carries. Put them on a branch, and fetch that with git.",
      );
    return {
      source: record.id,
      label: record.job ?? record.label,
      baseCommit: record.start?.commit ?? base,
      patch: patch.toString("base64"),
      leftOut: [...ignored, ...leftBehind],
    };
  });
}

/** Makes a worktree here that holds the same work. Nothing of the project's is run for it. */
export async function worktreeFromPatch(
  { steps, preparation }: { steps: WorktreeSteps; preparation: WorktreePreparation },
  { cwd, source, label, baseCommit: commit, patch }: Omit<WorktreePatch, "leftOut"> & { cwd: string },
  env: Environment,
): Promise<Worktree> {
  const checkout = checkoutForWorktree(cwd);
  const fetched = hash("sha256", `${commit} ${patch}`);
  if (patch === "") throw new HandbellError("usage", "That worktree has no changes.");
  return steps.queue.run(fetched, async () => {
    const earlier = steps.records.open.find((record) => record.fetched === fetched && record.checkout === checkout);
    if (earlier) return summaryOf(earlier);
    if (!(await Git.in(checkout, env).commitNamed(commit)))
      throw new HandbellError(
        "usage",
        `${checkout} lacks the commit ${commit.slice(0, 12)}, on which that work is based. Fetch it with git, then try again.`,
      );
    return preparation.withStart(checkout, { base: commit }, env, (start) =>
      preparation.launchIn({ ...start, setup: {} }, { folder: checkout, job: label, env }, async ({ id }) => {
        const git = gitInWorktree(steps.recordOf(id), env);
        await git
          .run(["apply", "--index", "--whitespace=nowarn"], { input: Buffer.from(patch, "base64") })
          .catch((error) => {
            const cause = "It may build on changes that were not committed there. Apply it on that machine.";
            throw new HandbellError(
              "failed",
              `That work does not fit the commit ${commit.slice(0, 12)}. ${cause}\n${messageOf(error)}`,
            );
          });
        // Work that goes on from what an earlier copy brought must not conflict with that.
        const [{ landed } = {}] = steps.records.all
          .filter((record) => record.source === source && record.checkout === checkout && record.landed?.to)
          .sort((a, b) => b.createdAt.localeCompare(a.createdAt));
        const isKnown = landed?.to && (await git.commitNamed(landed.to));
        return summaryOf(steps.records.save({ ...steps.recordOf(id), fetched, source, ...(isKnown && { landed }) }));
      }),
    );
  });
}
