// What a project's rule files give its worktrees: themselves, and a command that sets each one up.
import { dirname, join, relative, sep } from "node:path";
import type { ProjectSetup } from "../checkout/worktrees/preparation";
import { isInside } from "../platform/files";
import { describeFinding } from "../protocol/context";
import { runCheckCommand } from "./checks/check-command";
import { usefulPartOf } from "./checks/check-output";
import type { ProjectChecks } from "./checks/project-checks";
import { placeOf, placesDownTo } from "./rules/rule-places";

const SHOWN_OUTPUT_CHARACTERS = 4000;
const HOW_TO_APPROVE = "A person approves it in the editor, or with: handbell checks approve";

export function setupOfProjects(projectChecks: ProjectChecks): ProjectSetup {
  return {
    ruleFilesAmong,
    commandOf(checkout) {
      const { setup, problems } = projectChecks.setupOf(checkout);
      const mistake = problems.find(({ severity }) => severity === "error");
      if (!setup) return { note: mistake && `No set-up was run. ${describeFinding(mistake)}` };
      const { inForce, standing } = setup;
      const command = inForce?.run ? { run: inForce.run, seconds: inForce.seconds } : undefined;
      if (standing === "approved") return { command };
      const note = command
        ? `The project's set-up has changed since its approval, so the approved one runs. ${HOW_TO_APPROVE}`
        : `The project's set-up is not approved, so it does not run. ${HOW_TO_APPROVE}`;
      return { command, note, awaitsApproval: true };
    },
    async run(command, cancelled) {
      const { outcome, output } = await runCheckCommand({ ...command, files: [command.cwd] }, cancelled);
      return outcome === "passed" ? undefined : usefulPartOf(output, SHOWN_OUTPUT_CHARACTERS);
    },
  };
}

function ruleFilesAmong(checkout: string, entries: string[]): string[] {
  const sources = entries.flatMap((entry) => {
    const path = join(checkout, entry.replace(/\/$/, ""));
    if (!entry.endsWith("/")) return placeOf(path) ?? [];
    // Only a hidden folder, or one in it, can be where rule files are gathered.
    const places = /(^|\/)\./.test(entry) ? placesDownTo(dirname(path), checkout) : [];
    return places.filter(({ source }) => isInside(path, source));
  });
  return sources
    .filter(({ obstacle }) => !obstacle)
    .map(({ source }) => relative(checkout, source).replaceAll(sep, "/"));
}
