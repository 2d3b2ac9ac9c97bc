import type { Command } from "commander";
import { age } from "../../platform/text";
import { describeReversal, SAVED_DAYS } from "../../protocol/worktrees/worktree";
import { withHub } from "../hub-access";
import { print, shortPath, table } from "../output";

export function addReplacedCommands(program: Command): void {
  const replaced = program.command("replaced").description("your earlier versions of the files that Handbell changed");

  replaced
    .command("list")
    .description(`list the changes of the last ${SAVED_DAYS} days that can be taken back, newest first`)
    .action(async (_, command: Command) => {
      const all = await withHub((hub) => hub.request("replacements", {}));
      const rows = all.map(({ id, replacedAt, files, worktree, checkout }) => [
        id,
        age(replacedAt),
        String(files.length),
        worktree ?? "",
        shortPath(checkout),
      ]);
      print(command, all, () =>
        rows.length > 0 ? table(["ID", "AGE", "FILES", "WORKTREE", "IN"], rows) : "No replaced files to restore.",
      );
    });

  replaced
    .command("restore")
    .description("put the files back as they were before one such change")
    .argument("<id>", "from the list")
    .option("--force", "even those that have been changed again since")
    .action(async (id: string, { force }, command: Command) =>
      print(
        command,
        await withHub((hub) => hub.request("restoreReplaced", { id, force })),
        (reversal) => describeReversal(reversal) + howToTakeBack(reversal.id),
      ),
    );
}

export function howToTakeBack(id: string | undefined): string {
  return id ? `\nTo take this back: handbell replaced restore ${id}` : "";
}
