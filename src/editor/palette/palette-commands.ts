import { type CommandTable, running } from "../commands";
import type { EditorServices } from "../editor-services";
import { nothingToChoose, pick, sessionChoices, taskChoices } from "../pickers";
import { JOBS_WITH_TARGETS, JOBS_WITH_VARIANTS } from "./palette-jobs";

export function paletteCommands(services: EditorServices): CommandTable {
  const commands: { command: string; title: string }[] = services.context.extension.packageJSON.contributes.commands;
  const titleOf = (id: string) => commands.find(({ command }) => command === `handbell.${id}`)?.title.replace("…", "");

  const withVariants = Object.entries(JOBS_WITH_VARIANTS).map(([id, variants]) => {
    const choices = Object.entries(variants).map(([label, value]) => ({ label, value }));
    return [id, async () => running(await pick("Choose what to do", choices, titleOf(id)))()];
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
        throw nothingToChoose(
          "There is no session or task for this yet. Start one, or click a closed session in the Sessions view.",
        );
      return (await pick("Choose a session or a task", choices))();
    };
    return [id, run];
  });

  return Object.fromEntries([...withVariants, ...withTargets]);
}
