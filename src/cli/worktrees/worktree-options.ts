import type { Command } from "commander";

export function withStartOptions(command: Command): Command {
  return command
    .option("--base <ref>", "work in a worktree made from this branch, tag or commit")
    .option("--with-changes", "work in a worktree made from your files as they are now");
}

export function withLandingOptions(command: Command): Command {
  return command
    .option("--commit", "commit its changes alone, as you and with your hooks")
    .option("--branch <name>", "put its work on a new branch instead, and leave your files alone")
    .option("-m, --message <text>", "the message of that commit (default: what the worktree was made for)")
    .option("--conflicts", "apply even if some conflict, and leave markers in those files")
    .option("--again", "also what was applied before, and which you have taken out since");
}

export function landingWishOf(command: Command) {
  const { commit, branch, message, again, conflicts: withConflicts } = command.opts();
  return { commit, branch, message, again, withConflicts };
}
