import * as vscode from "vscode";
import type { RaceRequest } from "../../protocol/requests/tasks";
import { hasEnded } from "../../protocol/task";
import { entrantNamed } from "../../protocol/worktrees/race";
import { CommandRun } from "../command-run";
import { type CommandTable, chosen, offer, running } from "../commands";
import { askToConnect } from "../connect-offers";
import type { EditorServices } from "../editor-services";
import { askText, pickWorkspaceFolder, type RaceTarget, raceFor } from "../pickers";
import { askForStart } from "../worktree-start";

const OTHER_MODELS = "Name models…";

/** The commands that start and cancel a race. */
export function raceCommands(services: EditorServices): CommandTable {
  const { hub } = services;

  const pickEntrants = async (): Promise<RaceRequest["entrants"]> => {
    const installed = (await hub.request("agents", {})).filter((agent) => agent.installed);
    const items = [
      ...installed.map(({ id, label }) => ({ id, label })),
      { id: "", label: OTHER_MODELS, description: "to race one agent's models against each other" },
    ];
    const options = { placeHolder: "Choose the entrants", canPickMany: true, ignoreFocusOut: true } as const;
    const picked = (await chosen(vscode.window.showQuickPick(items, options))).map(({ id }) => id);
    const agents = picked.filter(Boolean);
    if (agents.length === picked.length && agents.length > 1) return agents.map((agent) => ({ agent }));
    const wordsOf = (text: string) => text.split(/[\s,]+/).filter(Boolean);
    const typed = await askText("Two or more entrants, each written as agent or agent:model, with spaces between", {
      value: agents.join(" "),
      validateInput: (text) =>
        wordsOf(text).length > 1 ? undefined : "Name at least two, as in claude:opus claude:sonnet.",
    });
    return wordsOf(typed).map(entrantNamed);
  };

  return {
    startRace: async () => {
      const cwd = await pickWorkspaceFolder();
      await hub.request("checkWorktree", { cwd });
      const prompt = await askText("What should each entrant do?");
      const entrants = await pickEntrants();
      const question = "A command that each one's work must pass, beside the project's checks. Leave it empty for none";
      const check = (await askText(question, { validateInput: () => undefined })).trim();
      const agents = [...new Set(entrants.map(({ agent }) => agent))];
      const start = await askForStart(services, cwd, agents);
      for (const agent of agents) await askToConnect(services, agent);
      const request = { cwd, prompt, entrants, checks: check ? [check] : undefined, background: true, ...start };
      const progress = { location: vscode.ProgressLocation.Notification, title: "Making the worktrees" };
      const tasks = await vscode.window.withProgress(progress, () => hub.request("runRace", request));
      CommandRun.current?.noteUsed(prompt);
      if (tasks.length < entrants.length) void offer("warning", tasks[0]?.notes.at(-1) ?? "");
      await running("compareRace", tasks[0]?.race)();
      return tasks;
    },
    cancelRace: async (target: RaceTarget) => {
      const id = await raceFor(services, target, ({ state }) => !hasEnded(state), "No race is running.");
      return hub.request("cancelRace", { id });
    },
  };
}
