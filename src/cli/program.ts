import { Command } from "commander";
import { buildIn } from "../platform/installation/runtime";
import { addContextCommands } from "./context-commands";
import { addHostOption } from "./hosts/chosen-host";
import { addHostCommands } from "./hosts/host-commands";
import { warnOfRepeatedOptions } from "./input/repeated-options";
import { addQuestionCommands } from "./question-commands";
import { addCommentCommands } from "./review/comment-commands";
import { addReviewCommand } from "./review/review-command";
import { addSearchCommand } from "./search-command";
import { addDrivingCommands } from "./sessions/driving-commands";
import { addListingCommand } from "./sessions/listing-command";
import { addMarkCommands } from "./sessions/mark-commands";
import { addReadingCommands } from "./sessions/reading-commands";
import { addSetupCommands } from "./setup-commands";
import { addSubagentCommands } from "./subagent-commands";
import { addTaskCommands } from "./tasks/task-commands";
import { addCheckCommands } from "./turns/check-commands";
import { addTurnCommands } from "./turns/turn-commands";
import { addUninstallCommand } from "./uninstall-command";
import { addUsageCommand } from "./usage-command";
import { addWaitCommand } from "./waiting/wait-command";
import { addReplacedCommands } from "./worktrees/replaced-commands";
import { addWorktreeCommands } from "./worktrees/worktree-commands";

export function createProgram(): Command {
  const program = new Command("handbell")
    .description("See, adopt and direct your coding agents' sessions.")
    .version(buildIn(__dirname).version)
    .option("--json", "print the result as JSON")
    .configureHelp({ showGlobalOptions: true })
    .configureOutput({
      outputError: (text, write) =>
        write(/unknown option '[^']*\s/.test(text) ? `${text}Put -- before a text that begins with a dash.\n` : text),
    })
    .exitOverride();
  addListingCommand(program);
  addDrivingCommands(program);
  addWaitCommand(program);
  addReadingCommands(program);
  addTurnCommands(program);
  addCheckCommands(program);
  addMarkCommands(program);
  addQuestionCommands(program);
  addSearchCommand(program);
  addUsageCommand(program);
  addTaskCommands(program);
  addWorktreeCommands(program);
  addReviewCommand(program);
  addCommentCommands(program);
  addReplacedCommands(program);
  addSubagentCommands(program);
  addContextCommands(program);
  addHostCommands(program);
  addSetupCommands(program);
  addUninstallCommand(program);
  addHostOption(program);
  warnOfRepeatedOptions(program);

  return program;
}
