import { basename } from "node:path";
import * as vscode from "vscode";
import { HandbellError } from "../../platform/errors";
import { age, oneLine } from "../../platform/text";
import { partsOfId } from "../../protocol/hosts/remote-ids";
import { describeLoss, SAVED_DAYS } from "../../protocol/worktrees/worktree";
import { askInDialog, type CommandTable, chosen, offer, running } from "../commands";
import type { EditorServices } from "../editor-services";
import { nothingToChoose, pick, worktreeChoices } from "../pickers";
import { localWorktreeIdOf, type WorktreeTarget, whileShowing, worktreeIdOf } from "./worktree-targets";

/** The commands that look into a worktree, discard it or bring it back. */
export function worktreeCommands(services: EditorServices): CommandTable {
  const { hub, diffs } = services;

  /** By its own id, or by that of a task or session in it. Its path is one here, unless `idOf` gives a host's. */
  const worktreeOf = async (target: WorktreeTarget, idOf = localWorktreeIdOf) => {
    const id = await idOf(services, target);
    const listed = (await hub.request("worktrees", {})).find((worktree) => worktree.id === id);
    return listed ?? (await hub.request("worktreeChanges", { id })).worktree;
  };

  /** What a person changed in a copy would never reach the other machine. */
  const worktreeToOpen = async (target: WorktreeTarget) => {
    const worktree = await worktreeOf(target, worktreeIdOf);
    const { host } = partsOfId(worktree.id);
    if (host) throw new HandbellError("usage", `That worktree is on ${host}. Open ${worktree.path} there.`);
    return worktree;
  };

  const pickRemoved = async (): Promise<string> => {
    const removed = await hub.request("removedWorktrees", {});
    if (removed.length === 0)
      throw nothingToChoose(`No worktree was applied or discarded in the last ${SAVED_DAYS} days.`);
    const choices = removed.map(({ id, label, checkout, removedAt }) => ({
      value: id,
      label,
      icon: "git-branch",
      description: [age(removedAt), basename(checkout), id].join(" · "),
    }));
    return pick("Choose a worktree to restore", choices);
  };

  return {
    newSessionInWorktree: running("newSession", { worktree: true }),
    showWorktreeDiff: async (target: WorktreeTarget) => {
      const { id, label } = await worktreeOf(target, worktreeIdOf);
      await diffs.show(label, { worktree: id });
    },
    compareWorktrees: async (target: WorktreeTarget, other?: unknown) => {
      const { id, label, checkout } = await worktreeOf(target);
      const choices = await worktreeChoices(services, (one) => one.id !== id && one.checkout === checkout);
      if (choices.length === 0)
        throw new HandbellError("usage", "This project has no other worktree to compare it with.");
      const against =
        typeof other === "string" ? await worktreeOf(other) : await pick(`Compare "${label}" with`, choices);
      // The labels of a race's entrants differ only at their ends.
      const short = (text: string) => /\(([^()]+)\)$/.exec(text)?.[1] ?? oneLine(text, 18);
      await diffs.show(`${short(against.label)} → ${short(label)}`, { worktree: id, against: against.id });
    },
    openWorktreeInTerminal: async (target: WorktreeTarget) => {
      const { label, path } = await worktreeToOpen(target);
      vscode.window
        .createTerminal({ name: oneLine(label, 40), cwd: path, iconPath: new vscode.ThemeIcon("git-branch") })
        .show();
    },
    openWorktreeInWindow: async (target: WorktreeTarget) => {
      const { path } = await worktreeToOpen(target);
      await vscode.commands.executeCommand("vscode.openFolder", vscode.Uri.file(path), {
        forceNewWindow: true,
        noRecentEntry: true,
      });
    },

    discardWorktree: async (target: WorktreeTarget) => {
      const looking = hub.request("worktreeChanges", { id: await worktreeIdOf(services, target) });
      const changes = await whileShowing("Looking at the worktree", looking);
      const { id, label } = changes.worktree;
      const loss = describeLoss(changes);
      const detail = `${loss}\n\nYou can restore it for ${SAVED_DAYS} days.`;
      const choice =
        loss && (await chosen(askInDialog(`Discard the work of "${label}"?`, detail, "Discard", "Show Diff")));
      if (choice === "Show Diff") return void (await diffs.show(label, { worktree: id }));
      await hub.request("discardWorktree", { id, digest: changes.digest, force: true });
      void offer("info", `Discarded the worktree of "${label}".`, { Restore: running("restoreWorktree", id) });
      return changes.worktree;
    },

    restoreWorktree: async (given?: unknown) => {
      const worktree = await hub.request("restoreWorktree", {
        id: typeof given === "string" ? given : await pickRemoved(),
      });
      void offer("info", `Restored the worktree of "${worktree.label}".`, {
        "Show Diff": running("showWorktreeDiff", worktree.id),
      });
      return worktree;
    },
  };
}
