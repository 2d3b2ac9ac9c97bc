import type { Command } from "commander";
import { age } from "../platform/text";
import { describeApplication } from "../protocol/worktree";
import { withHub } from "./hub-access";
import { print, shortPath, table } from "./output";

export function addWorktreeCommands(program: Command): void {
  const worktree = program.command("worktree").description("review the work done under --worktree");
  const targeted = (name: string, description: string) =>
    worktree.command(name).description(description).argument("<id>", "of the worktree, or of its task or session");

  worktree
    .command("list")
    .description("list those that have been neither applied nor discarded, newest first")
    .action(async (_, command: Command) => {
      const worktrees = await withHub((hub) => hub.request("worktrees", {}));
      const rows = worktrees.map(({ id, createdAt, checkout, label }) => [
        id,
        age(createdAt),
        shortPath(checkout),
        label,
      ]);
      print(command, worktrees, () =>
        rows.length > 0 ? table(["ID", "AGE", "FROM", "MADE FOR"], rows) : "No worktrees.",
      );
    });

  targeted("diff", "print what has changed in it").action(async (id: string, _, command: Command) =>
    print(command, await withHub((hub) => hub.request("worktreeDiff", { id })), ({ diff }) => diff.replace(/\n$/, "")),
  );

  targeted("apply", "merge its changes into the files of the checkout that it was made from")
    .option("--conflicts", "apply even if some conflict, and leave markers in those files")
    .action(async (id: string, { conflicts: withConflicts }, command: Command) =>
      print(command, await withHub((hub) => hub.request("applyWorktree", { id, withConflicts })), describeApplication),
    );

  targeted("discard", "delete it")
    .option("--force", "even if it holds work that has not been applied")
    .action(async (id: string, { force }, command: Command) =>
      print(
        command,
        await withHub((hub) => hub.request("discardWorktree", { id, force })),
        (gone) => `Discarded ${gone.id}.`,
      ),
    );
}
