import * as vscode from "vscode";
import { withoutLinks } from "./plain-text";

// biome-ignore lint/suspicious/noExplicitAny: VS Code passes whatever the caller of a command gave
export type CommandTable = Record<string, (...args: any[]) => unknown>;

/** The action that gives the user back a text which was not used. */
export function copying(text: string): Record<string, () => unknown> {
  return { "Copy Text": () => vscode.env.clipboard.writeText(text) };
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

/** Ticks a step of the walkthrough. Running its command is not enough, since that may be cancelled or refused. */
export function completeWalkthroughStep(step: "connect" | "adopt" | "spawn" | "rule" | "undo" | "checks"): void {
  setContext(`done.${step}`, true);
}

export function setContext(name: string, value: unknown): void {
  void vscode.commands.executeCommand("setContext", `handbell.${name}`, value);
}
