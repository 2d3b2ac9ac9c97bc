import { resolve } from "node:path";
import type { Command } from "commander";
import {
  APPROVAL_WARNING,
  awaitsApproval,
  describeListed,
  describeResults,
  isFailure,
  NO_CHECKS,
} from "../../protocol/turns/check";
import { request } from "../hub-access";
import { EXIT_CODES, print, tell } from "../output";

export function addCheckCommands(program: Command): void {
  const checks = program
    .command("checks")
    .description("list this project's checks, which an agent's work must pass")
    .action(async (_, command: Command) => {
      const { checks: listed, problems, warnings } = await request("checks", { cwd: resolve(".") });
      [...problems, ...warnings].forEach(tell);
      print(command, listed, () => listed.map(describeListed).join("\n") || NO_CHECKS);
      if (listed.some(awaitsApproval)) tell("To approve them as they are written now: handbell checks approve");
    });

  checks
    .command("approve")
    .description("approve all of them, as they are written now")
    .action(async (_, command: Command) => {
      const { checks: listed, warnings } = await request("approveChecks", { cwd: resolve(".") });
      warnings.forEach(tell);
      print(command, listed, () => listed.map(describeListed).join("\n") || NO_CHECKS);
      if (listed.some(({ run }) => run)) tell(APPROVAL_WARNING);
    });

  checks
    .command("run")
    .description("run those that are in force now; exit 1 if one fails")
    .action(async (_, command: Command) => {
      const results = await request("runChecks", { cwd: resolve(".") });
      print(command, results, () => describeResults(results) || NO_CHECKS);
      if (results.some(({ outcome }) => outcome === "not approved")) process.exitCode = EXIT_CODES.refused;
      if (results.some(isFailure)) process.exitCode = EXIT_CODES.failed;
    });
}
