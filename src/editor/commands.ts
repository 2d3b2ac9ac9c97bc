import * as vscode from "vscode";
import { HandbellError, messageOf } from "../platform/errors";
import { withoutLinks } from "./plain-text";
import { Slot } from "./tree-slots";

// biome-ignore lint/suspicious/noExplicitAny: VS Code passes whatever the caller of a command gave
export type CommandTable = Record<string, (...args: any[]) => unknown>;

/** Registers each as `handbell.NAME`, and turns whatever it throws into one plain message. */
export function registerCommands(table: CommandTable, log: vscode.LogOutputChannel): vscode.Disposable {
  const register = ([name, run]: [string, CommandTable[string]]) =>
    vscode.commands.registerCommand(`handbell.${name}`, async (...args) => {
      try {
        return await run(...args.map((arg) => (arg instanceof Slot ? arg.row : arg)));
      } catch (error) {
        if (error instanceof vscode.CancellationError) return undefined;
        const isExpected = error instanceof HandbellError;
        log.error(`${name}:`, isExpected ? error.message : error);
        const setting = /\bhandbell\.\w+\.[\w.]*\w/.exec(messageOf(error))?.[0];
        void offer("error", messageOf(error), {
          ...(setting && {
            "Open Settings": () => vscode.commands.executeCommand("workbench.action.openSettings", setting),
          }),
          ...(!isExpected && { "Open Log": () => log.show() }),
        });
        return undefined;
      }
    });
  return vscode.Disposable.from(...Object.entries(table).map(register));
}

/** What the user chose; backing out ends the command without a word. */
export async function chosen<Choice>(choice: Thenable<Choice | undefined>): Promise<Choice> {
  const value = await choice;
  if (value === undefined) throw new vscode.CancellationError();
  return value;
}

/** A notification with a button for each action. */
export async function offer(
  level: "info" | "warning" | "error",
  message: string,
  actions: Record<string, () => unknown> = {},
): Promise<void> {
  const { showInformationMessage: info, showWarningMessage: warning, showErrorMessage: error } = vscode.window;
  const choice = await { info, warning, error }[level](withoutLinks(message), ...Object.keys(actions));
  if (choice) await actions[choice]?.();
}

/** A dialog with a button for each answer. Gives the one that was pressed. */
export function askInDialog(question: string, detail: string, ...answers: string[]): Thenable<string | undefined> {
  return vscode.window.showWarningMessage(question, { modal: true, detail }, ...answers);
}

/** Shows a notification, with a button to cancel, for as long as the job runs. */
export function whileNotifying<Result>(title: string, job: Parameters<typeof vscode.window.withProgress<Result>>[1]) {
  const location = vscode.ProgressLocation.Notification;
  return vscode.window.withProgress({ location, title: withoutLinks(title), cancellable: true }, job);
}

/** An action that runs one of Handbell's commands, whose errors are then shown as usual. */
export function running(name: string, ...args: unknown[]): () => Thenable<unknown> {
  return () => vscode.commands.executeCommand(`handbell.${name}`, ...args);
}

export function setContext(name: string, value: unknown): void {
  void vscode.commands.executeCommand("setContext", `handbell.${name}`, value);
}
