import { Command, CommanderError } from "commander";
import { HandbellError, messageOf } from "../platform/errors";
import { buildIn } from "../platform/installation/runtime";
import { shellQuote } from "../platform/text";
import type { Alternative, Refusal } from "../protocol/session";
import { addContextCommands } from "./context-commands";
import { EXIT_CODES, tell } from "./output";
import { addSearchCommand } from "./search-command";
import { addSessionCommands } from "./session-commands";
import { addSetupCommands } from "./setup-commands";
import { addSubagentCommands } from "./subagent-commands";
import { addTaskCommands } from "./task-commands";
import { addWorktreeCommands } from "./worktree-commands";

const WAYS_OUT: Record<Alternative, (id: string, cwd?: string) => string> = {
  show: (id) => `Show its terminal here:      handbell attach ${id}`,
  attach: (id) => `Attach to it:                handbell attach ${id}`,
  fork: (id, cwd) =>
    `Continue a copy:             handbell adopt ${id} --fork${cwd ? ` --cwd ${shellQuote(cwd)}` : ""}`,
  wait: (id) => `Adopt it when it closes:     handbell adopt ${id} --wait`,
  force: (id) => `If you know that it is free: handbell adopt ${id} --force`,
  "choose-folder": (id) => `Choose a folder:             handbell adopt ${id} --cwd FOLDER`,
};

const program = new Command("handbell")
  .description("See, adopt and direct your coding agents' sessions.")
  .version(buildIn(__dirname).version)
  .option("--json", "print the result as JSON")
  .configureHelp({ showGlobalOptions: true })
  .exitOverride();
addSessionCommands(program);
addSearchCommand(program);
addTaskCommands(program);
addWorktreeCommands(program);
addSubagentCommands(program);
addContextCommands(program);
addSetupCommands(program);

// As when the output is piped to `head`.
process.stdout.on("error", () => process.exit());

// Left to guess, commander takes Electron for an application that has no script among its arguments.
program.parseAsync(process.argv, { from: "node" }).catch((error: unknown) => {
  if (error instanceof CommanderError) {
    process.exitCode = error.exitCode === 0 ? EXIT_CODES.done : EXIT_CODES.usage;
    return;
  }
  tell(messageOf(error));
  const refusal = error instanceof HandbellError ? (error.details as Refusal | undefined) : undefined;
  for (const alternative of refusal?.alternatives ?? [])
    tell(`  ${WAYS_OUT[alternative](refusal?.session.id ?? "", refusal?.cwd)}`);
  process.exitCode = EXIT_CODES[error instanceof HandbellError ? error.kind : "failed"];
});
