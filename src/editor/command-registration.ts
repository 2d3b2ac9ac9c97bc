import * as vscode from "vscode";
import { HandbellError, messageOf } from "../platform/errors";
import { CommandRun } from "./command-run";
import { type CommandTable, copying, offer, running } from "./commands";
import type { EditorServices } from "./editor-services";
import { RepeatedStarts } from "./repeated-starts";
import { Slot } from "./tree-slots";

const ROW_IS_GONE = "That row changed as you chose it, so nothing was done. Choose it again.";

/** Registers each as `handbell.NAME`, and turns whatever it throws into one plain message. */
export function registerCommands(
  table: CommandTable,
  { context, drafts, documents, log }: EditorServices,
): vscode.Disposable {
  const starts = new RepeatedStarts();
  const menus: Record<string, { command?: string }[]> = context.extension.packageJSON.contributes.menus;
  const isIn = (menu: string, name: string) => menus[menu]?.some(({ command }) => command === `handbell.${name}`);
  // A row's menu passes the row and the selection, and VS Code turns a row that it no longer knows into nothing.
  const hasLostItsRow = (name: string, args: unknown[]) =>
    args.length === 2 && !args[0] && !args[1] && isIn("view/item/context", name) && !isIn("view/title", name);

  const report = (name: string, error: unknown, run: CommandRun) => {
    const typed = run.fail();
    if (error instanceof vscode.CancellationError) return;
    const isExpected = error instanceof HandbellError;
    log.error(`${name}:`, isExpected ? error.message : error);
    const setting = /\bhandbell\.\w+\.[\w.]*\w/.exec(messageOf(error))?.[0];
    const message = messageOf(error);
    void offer("error", `${message}${typed ? " Your text is kept." : ""}`, {
      // A notification runs all lines together, and a program's output needs its own.
      ...(message.includes("\n") && { "Show Details": () => documents.showText("Error", `${message}\n`, ".log") }),
      ...(typed && { "Try Again…": typed.run.repeat, ...copying(typed.text) }),
      ...(setting && {
        "Open Settings": () => vscode.commands.executeCommand("workbench.action.openSettings", setting),
      }),
      ...(!isExpected && { "Open Log": () => log.show() }),
    });
  };

  const register = ([name, command]: [string, CommandTable[string]]) =>
    vscode.commands.registerCommand(`handbell.${name}`, (...given: unknown[]) => {
      if (hasLostItsRow(name, given)) return void offer("info", ROW_IS_GONE);
      const args = given.map((arg) => (arg instanceof Slot ? arg.row : arg));
      const run = new CommandRun(drafts, running(name, ...given), given[0] instanceof Slot);
      return starts.run(name, args, run.isFromRow, () =>
        run.perform(() => command(...args)).catch((error) => report(name, error, run)),
      );
    });
  return vscode.Disposable.from(...Object.entries(table).map(register));
}
