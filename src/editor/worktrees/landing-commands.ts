import { messageOf } from "../../platform/errors";
import { count } from "../../platform/text";
import { describeDiscarding } from "../../protocol/worktrees/race";
import {
  type Application,
  describeApplication,
  describeBranch,
  describeHandingBack,
  describeReversal,
  hasSwitchedBranch,
  type LandingWish,
  listFiles,
  SAVED_DAYS,
  type WorktreeChanges,
} from "../../protocol/worktrees/worktree";
import { askInDialog, type CommandTable, chosen, offer, running } from "../commands";
import type { EditorServices } from "../editor-services";
import { askText } from "../pickers";
import { localWorktreeIdOf, type WorktreeTarget, whileShowing } from "./worktree-targets";

const [APPLY, COMMIT, BRANCH, SHOW_DIFF] = ["Apply", "Commit…", "New Branch…", "Show Diff"];
const [HAND_BACK, WITH_CONFLICTS, AGAIN] = ["Hand Back to Agent", "Apply with Conflicts", "Apply Again…"];
const ABOUT_THE_REST = `The other entrants are cancelled and their worktrees discarded. You can restore those for ${SAVED_DAYS} days.`;

/** The commands that bring a worktree's work back. */
export function landingCommands(services: EditorServices): CommandTable {
  const { hub } = services;

  /** Nothing if the user has chosen another way, which is then under way. */
  const askHowToLand = async (changes: WorktreeChanges, remark?: string): Promise<LandingWish | undefined> => {
    const { worktree, job, digest, files, leftBehind, wasApplied } = changes;
    const { id, label } = worktree;
    if (files.length === 0 && wasApplied) {
      const detail =
        "If it is not committed yet, you can commit it or put it on a branch. If you have taken it out of your files since, apply it again.";
      const choice = await chosen(
        askInDialog(`All the work of "${label}" has been applied.`, detail, COMMIT, BRANCH, AGAIN),
      );
      if (choice !== AGAIN) return { digest, ...(await askForCommit(job, choice)) };
      const wish = await askHowToLand(await hub.request("worktreeChanges", { id, again: true }), remark);
      return wish && { ...wish, again: true };
    }
    if (files.length === 0 && leftBehind.length > 0)
      return void offer("warning", describeApplication({ ...changes, kept: "it holds work that cannot be applied" }));
    if (files.length === 0)
      return void offer("info", `"${label}" has no changes to apply.`, {
        "Discard Worktree": running("discardWorktree", id),
      });
    const { question, paragraphs, answers } = dialogFor(changes);
    const choice = await chosen(
      askInDialog(question, [...paragraphs, ...changes.notes, remark].filter(Boolean).join("\n\n"), ...answers),
    );
    if (choice === SHOW_DIFF) return void (await running("showWorktreeDiff", id)());
    if (choice === HAND_BACK) return void (await running("handBackConflicts", id)());
    if (choice !== COMMIT && choice !== BRANCH) return { digest, withConflicts: choice === WITH_CONFLICTS };
    return { digest, ...(await askForCommit(job, choice)) };
  };

  const changesOf = async (target: WorktreeTarget) =>
    whileShowing(
      "Looking at the worktree",
      hub.request("worktreeChanges", { id: await localWorktreeIdOf(services, target) }),
    );

  const report = (application: Application, more = "") => {
    const { replaced, commit, conflicts, leftBehind } = application;
    const undo = (id: string) =>
      hub.request("restoreReplaced", { id }).then(
        (done) =>
          offer("info", describeReversal(done), {
            "Restore Worktree": running("restoreWorktree", application.worktree.id),
          }),
        (error) => offer("error", messageOf(error)),
      );
    const level = conflicts.length + leftBehind.length > 0 ? "warning" : "info";
    void offer(
      level,
      `${describeApplication(application)} ${more}`.trim(),
      replaced && !commit ? { Undo: () => undo(replaced) } : {},
    );
    return application;
  };

  return {
    applyWorktree: async (target: WorktreeTarget) => {
      const changes = await changesOf(target);
      const wish = await askHowToLand(changes);
      return (
        wish &&
        report(await whileShowing("Applying", hub.request("applyWorktree", { id: changes.worktree.id, ...wish })))
      );
    },
    keepEntrant: async (target: WorktreeTarget) => {
      const changes = await changesOf(target);
      const wish = await askHowToLand(changes, ABOUT_THE_REST);
      const keeping =
        wish && (await whileShowing("Applying", hub.request("keepEntrant", { id: changes.worktree.id, ...wish })));
      return keeping && report(keeping, describeDiscarding(keeping));
    },
    handBackConflicts: async (target: WorktreeTarget) => {
      const handing = await hub.request("handBackConflicts", { id: await localWorktreeIdOf(services, target) });
      const { session } = handing;
      void offer("info", describeHandingBack(handing), session ? { Show: running("show", session) } : {});
      return handing;
    },
  };
}

async function askForCommit(job: string, choice: string): Promise<LandingWish> {
  const branch =
    choice === BRANCH ? (await askText("The new branch's name", { value: branchNameFor(job) })).trim() : undefined;
  return { branch, message: await askText("The commit's message", { value: job }), commit: choice === COMMIT };
}

function dialogFor(changes: WorktreeChanges) {
  const { worktree, files, conflicts, destination, isCopy } = changes;
  const { label, checkout } = worktree;
  const branch = describeBranch(destination.branch);
  const switched =
    hasSwitchedBranch(changes) &&
    `You have switched branches: the worktree was made on ${describeBranch(destination.madeOn)}, and you are now on ${branch}.`;
  if (conflicts.length > 0)
    return {
      question: `"${label}" conflicts in ${count(conflicts.length, "file")} on ${branch}. ${isCopy ? "Apply it all the same?" : "Who should resolve that?"}`,
      paragraphs: [
        switched,
        listFiles(conflicts),
        `${isCopy ? "If you apply it" : "The agent resolves it in its worktree, and your files stay as they are. If you apply it instead"}, the files in ${checkout} get both sides between conflict markers, except that a binary file stays as yours is.`,
      ],
      answers: [...(isCopy ? [] : [HAND_BACK]), WITH_CONFLICTS, BRANCH, SHOW_DIFF],
    };
  return {
    question: `Apply ${count(files.length, "file")} from "${label}" on ${branch}?`,
    paragraphs: [
      switched,
      listFiles(files),
      `Apply merges the changes with your own in ${checkout}, and stages nothing. Commit also commits them, and none of yours. New Branch leaves your files alone.`,
    ],
    answers: [APPLY, COMMIT, BRANCH, SHOW_DIFF],
  };
}

function branchNameFor(label: string): string {
  return (label.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? []).slice(0, 6).join("-");
}
