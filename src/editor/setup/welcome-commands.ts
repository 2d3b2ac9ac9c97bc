import { delimiter, dirname } from "node:path";
import * as vscode from "vscode";
import { ownEnvironment, pathVariableOf } from "../../platform/environment";
import { realPath } from "../../platform/files";
import { installShellCommand } from "../../platform/installation/shell-command";
import { type CommandTable, chosen, offer, running } from "../commands";
import type { EditorServices } from "../editor-services";

/** The commands of a user's first minutes. */
export function welcomeCommands({ hub, context }: EditorServices): CommandTable {
  return {
    getStarted: () =>
      vscode.commands.executeCommand("workbench.action.openWalkthrough", `${context.extension.id}#start`),

    openManual: () => {
      const uri = vscode.Uri.joinPath(context.extensionUri, "dist/manual/README.md");
      // The preview belongs to a built-in extension, which may be disabled.
      return vscode.commands
        .executeCommand("markdown.showPreview", uri)
        .then(undefined, () => vscode.window.showTextDocument(uri));
    },

    // While the walkthrough is in front, there is no open file for a rule to be about.
    addRuleForFile: async () => {
      const defaultUri = vscode.workspace.workspaceFolders?.[0]?.uri;
      const dialog = vscode.window.showOpenDialog({ title: "Choose a file that the rule is about", defaultUri });
      await running("addRule", await chosen(dialog.then((uris) => uris?.[0])))();
    },

    installShellCommand: async () => {
      await hub.reconnect();
      const env = ownEnvironment();
      const path = installShellCommand(hub.state, env);
      const folder = dirname(path);
      const isOnPath = (env[pathVariableOf(env)] ?? "")
        .split(delimiter)
        .some((entry) => realPath(entry) === realPath(folder));
      void offer(
        "info",
        `Installed ${path}. ${isOnPath ? 'Try "handbell sessions" in a terminal.' : `Add ${folder} to your PATH to run it by name.`}`,
      );
    },
  };
}
