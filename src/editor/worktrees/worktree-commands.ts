import { basename } from "node:path";
import * as vscode from "vscode";
import { messageOf } from "../../platform/errors";
import { age, count } from "../../platform/text";
import {
  describeApplication,
  describeLoss,
  describeReversal,
  listFiles,
  SAVED_DAYS,
  type Worktree,
} from "../../protocol/worktree";
import { type CommandTable, chosen, offer, running } from "../commands";
import type { EditorServices } from "../editor-services";
import { nothingToChoose, pick } from "../pickers";

/** A row of either tree, or an id. */
type Target = string | { worktree?: string } | undefined;

const SHOW_DIFF = "Show Diff";

export function worktreeCommands({ hub, documents }: EditorServices): CommandTable {
  const idOf = async (target: Target): Promise<string> => {
    const given = typeof target === "string" ? target : target?.worktree;
    if (given) return given;
    const worktrees = await hub.request("worktrees", {});
    if (worktrees.length === 0)
      throw nothingToChoose(
        "There is no worktree yet. Spawn a subagent or start a session, and choose a worktree of its own.",
      );
    return pick(
      "Choose a worktree",
      worktrees.map((worktree) => choiceOf(worktree, worktree.createdAt)),
    );
  };

  const pickRemoved = async (): Promise<string> => {
    const removed = await hub.request("removedWorktrees", {});
    if (removed.length === 0)
      throw nothingToChoose(`No worktree was applied or discarded in the last ${SAVED_DAYS} days.`);
    return pick(
      "Choose a worktree to restore",
      removed.map((worktree) => choiceOf(worktree, worktree.removedAt)),
    );
  };

  const showDiff = async (id: string) => {
    const { diff } = await hub.request("worktreeDiff", { id });
    await documents.showText(id, diff || "Nothing has changed in this worktree.", ".diff");
  };

  /** Ends the command unless the user chooses the deed. */
  const confirm = async (id: string, question: string, detail: string, deed: string) => {
    if ((await chosen(vscode.window.showWarningMessage(question, { modal: true, detail }, deed, SHOW_DIFF))) === deed)
      return;
    await showDiff(id);
    throw new vscode.CancellationError();
  };

  return {
    newSessionInWorktree: running("newSession", { worktree: true }),
    showWorktreeDiff: async (target: Target) => showDiff(await idOf(target)),

    applyWorktree: async (target: Target) => {
      const changes = await hub.request("worktreeChanges", { id: await idOf(target) });
      const { worktree, digest, files, conflicts, leftBehind } = changes;
      const { id, label, checkout } = worktree;
      if (files.length === 0 && leftBehind.length > 0)
        return void offer("warning", describeApplication({ ...changes, kept: "it holds work that cannot be applied" }));
      if (files.length === 0)
        return void offer("info", `"${label}" has no changes to apply.`, {
          "Discard Worktree": running("discardWorktree", id),
        });
      const withConflicts = conflicts.length > 0;
      if (withConflicts) {
        const detail = `${listFiles(conflicts)}\n\nThese have also changed in ${checkout}. Applying leaves both sides in them between conflict markers, except that a binary file stays as yours is. The worktree is kept.`;
        await confirm(
          id,
          `"${label}" conflicts in ${count(conflicts.length, "file")}. Apply it anyway?`,
          detail,
          "Apply with Conflicts",
        );
      } else {
        const detail = `${listFiles(files)}\n\nThe changes are merged with your own in ${checkout}. Nothing is staged or committed.`;
        await confirm(id, `Apply ${count(files.length, "file")} from "${label}"?`, detail, "Apply");
      }
      const application = await hub.request("applyWorktree", { id, digest, withConflicts });
      const { replaced } = application;
      const undo = (id: string) =>
        hub.request("restoreReplaced", { id }).then(
          (done) => offer("info", describeReversal(done)),
          (error) => offer("error", messageOf(error)),
        );
      void offer(
        withConflicts || leftBehind.length > 0 ? "warning" : "info",
        describeApplication(application),
        replaced ? { Undo: () => undo(replaced) } : {},
      );
      return application;
    },

    discardWorktree: async (target: Target) => {
      const changes = await hub.request("worktreeChanges", { id: await idOf(target) });
      const { id, label } = changes.worktree;
      const loss = describeLoss(changes);
      if (loss)
        await confirm(
          id,
          `Discard the work of "${label}"?`,
          `${loss}\n\nYou can restore it for ${SAVED_DAYS} days.`,
          "Discard",
        );
      await hub.request("discardWorktree", { id, digest: changes.digest, force: true });
      void offer("info", `Discarded the worktree of "${label}".`, { Restore: running("restoreWorktree", id) });
    },

    restoreWorktree: async (given?: string) => {
      const worktree = await hub.request("restoreWorktree", { id: given ?? (await pickRemoved()) });
      void offer("info", `Restored the worktree of "${worktree.label}".`, {
        [SHOW_DIFF]: running("showWorktreeDiff", worktree.id),
      });
      return worktree;
    },
  };
}

function choiceOf({ id, label, checkout }: Worktree, time: string) {
  return { value: id, label, icon: "git-branch", description: [age(time), basename(checkout), id].join(" · ") };
}
