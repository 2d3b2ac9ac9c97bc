import type { Command } from "commander";
import { age, localTime } from "../platform/text";
import { type Application, describeApplication, howToRestore, SAVED_DAYS, type Worktree } from "../protocol/worktree";
import { request } from "./hub-access";
import { print, shortPath, table } from "./output";
import { howToTakeBack } from "./replaced-commands";

export function addWorktreeCommands(program: Command): void {
  const worktree = program.command("worktree").description("review the work done under --worktree");
  const targeted = (name: string, description: string) =>
    worktree.command(name).description(description).argument("<id>", "of the worktree, or of its task or session");

  worktree
    .command("list")
    .description("list those that have been neither applied nor discarded, newest first")
    .option("--removed", "list those that can be restored instead")
    .action(({ removed }, command: Command) => (removed ? listRemoved(command) : listOpen(command)));

  targeted("diff", "print what has changed in it").action(async (id: string, _, command: Command) =>
    print(command, await request("worktreeDiff", { id }), ({ diff }) => diff.replace(/\n$/, "")),
  );

  targeted("apply", "merge its changes into the files of the checkout that it was made from")
    .option("--conflicts", "apply even if some conflict, and leave markers in those files")
    .action(async (id: string, { conflicts: withConflicts }, command: Command) =>
      print(command, await request("applyWorktree", { id, withConflicts }), describeApplied),
    );

  targeted("discard", "remove it without applying it")
    .option("--force", "even if it holds work that has not been applied")
    .action(async (id: string, { force }, command: Command) =>
      print(command, await request("discardWorktree", { id, force }), describeDiscarded),
    );

  targeted("restore", `bring it back, up to ${SAVED_DAYS} days after it was applied or discarded`).action(
    async (id: string, _, command: Command) =>
      print(command, await request("restoreWorktree", { id }), describeRestored),
  );
}

const describeApplied = (done: Application) => describeApplication(done) + howToTakeBack(done.replaced);
const describeDiscarded = ({ id }: Worktree) => `Discarded ${id}. ${howToRestore(id)}`;
const describeRestored = ({ id, path }: Worktree) => `The worktree ${id} is in ${path}.`;

async function listOpen(command: Command): Promise<void> {
  const worktrees = await request("worktrees", {});
  const rows = worktrees.map(({ id, createdAt, checkout, label }) => [id, age(createdAt), shortPath(checkout), label]);
  print(command, worktrees, () => (rows.length > 0 ? table(["ID", "AGE", "FROM", "MADE FOR"], rows) : "No worktrees."));
}

async function listRemoved(command: Command): Promise<void> {
  const worktrees = await request("removedWorktrees", {});
  const rows = worktrees.map((one) => [one.id, localTime(one.restorableUntil), shortPath(one.checkout), one.label]);
  print(command, worktrees, () =>
    rows.length > 0 ? table(["ID", "SAVED UNTIL", "FROM", "MADE FOR"], rows) : "No worktrees to restore.",
  );
}
