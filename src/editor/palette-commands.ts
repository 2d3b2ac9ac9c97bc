import { HandbellError } from "../platform/errors";
import { type CommandTable, running } from "./commands";
import type { EditorServices } from "./editor-services";
import { JOBS_WITH_TARGETS, JOBS_WITH_VARIANTS } from "./palette-jobs";
import { pick, sessionChoices, taskChoices } from "./pickers";

export function paletteCommands(services: EditorServices): CommandTable {
  const withVariants = Object.entries(JOBS_WITH_VARIANTS).map(([id, variants]) => {
    const choices = Object.entries(variants).map(([label, value]) => ({ label, value }));
    return [id, async () => running(await pick("Choose what to do", choices))()];
  });

  const withTargets = Object.entries(JOBS_WITH_TARGETS).map(([id, { session, task }]) => {
    const run = async () => {
      const [sessions, tasks] = await Promise.all([
        sessionChoices(services, session.fits),
        taskChoices(services, task.fits),
      ]);
      const choices = [
        ...sessions.map((choice) => ({ ...choice, value: running(session.command, choice.value) })),
        ...tasks.map((choice) => ({
          ...choice,
          description: `task · ${choice.description}`,
          value: running(task.command, choice.value),
        })),
      ];
      if (choices.length === 0)
        throw new HandbellError("usage", "There is no such session or task yet. Start one first.");
      return (await pick("Choose a session or a task", choices))();
    };
    return [id, run];
  });

  return Object.fromEntries([...withVariants, ...withTargets]);
}
