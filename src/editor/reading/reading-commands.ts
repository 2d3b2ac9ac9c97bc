import { writeFile } from "node:fs/promises";
import { homedir } from "node:os";
import { join } from "node:path";
import * as vscode from "vscode";
import { HandbellError } from "../../platform/errors";
import { isFolder } from "../../platform/files";
import { oneLine } from "../../platform/text";
import { idWhereItRan } from "../../protocol/hosts/remote-ids";
import { type CommandTable, chosen } from "../commands";
import type { EditorServices } from "../editor-services";
import { NO_SESSION, NO_TASK, sessionFor, type Target, taskFor } from "../pickers";
import { Conversations } from "./conversations";
import { HandOff } from "./hand-off";
import { comparisonCommands } from "./race-panel";
import { searchCommands } from "./search-commands";
import { usageCommands } from "./usage-panel";

/** A click in a tree leaves the focus there. */
interface OpenOptions {
  preserveFocus?: boolean;
}

/** The commands that read what a session said and did. None of them disturbs the session. */
export function readingCommands(services: EditorServices): CommandTable {
  const { hub, documents, diffs } = services;
  const conversations = new Conversations(services);
  const handOff = new HandOff(services);
  const written = (target: Target) => sessionFor(services, target, ({ transcript }) => transcript, NO_SESSION);
  const taskWithSession = (target: Target) => taskFor(services, target, ({ sessionId }) => sessionId, NO_TASK);
  const reading = <Result>(job: Promise<Result>) =>
    vscode.window.withProgress({ location: vscode.ProgressLocation.Window, title: "Reading the session" }, () => job);

  return {
    ...searchCommands(services, conversations),
    ...usageCommands(services),
    ...comparisonCommands(services),
    read: async (target: Target, options?: OpenOptions) => {
      const { id, agent, title } = await written(target);
      conversations.open({ id, agent }, oneLine(title, 40), { preserveFocus: options?.preserveFocus });
    },
    readTask: async (target: Target, options?: OpenOptions) => {
      const task = await taskWithSession(target);
      const session = await hub.request("sessionOfTask", { id: task.id }).catch((error) => {
        if (!(error instanceof HandbellError && error.kind === "usage")) throw error;
      });
      // One that failed as it started has no conversation, and its result says why.
      if (!session?.transcript) return documents.showResult(task);
      const subject = { id: session.id, agent: session.agent, task: task.id };
      conversations.open(subject, oneLine(task.description, 40), { preserveFocus: options?.preserveFocus });
    },
    export: async (target: Target) => {
      const { id, agent, title, cwd, host } = await written(target);
      const name = oneLine(title.replace(/[^\p{L}\p{N}]+/gu, " "), 60).replace("…", "") || "Session";
      const defaultUri = vscode.Uri.file(join(!host && isFolder(cwd) ? cwd : homedir(), `${name}.md`));
      const to = await chosen(
        vscode.window.showSaveDialog({ title: "Export as Markdown", defaultUri, filters: { Markdown: ["md"] } }),
      );
      if (to.scheme !== "file") throw new HandbellError("usage", "Choose a place on the machine that has the session.");
      const fetch = async (from: string) => {
        const { path } = await hub.request("exportForReading", { id, agent });
        await writeFile(to.fsPath, hub.hosts.named(from).connected.bridge.piecesOf(path));
      };
      await reading(host ? fetch(host) : hub.request("exportConversation", { id, agent, to: to.fsPath }));
      await vscode.commands.executeCommand("vscode.open", to);
    },
    showChanges: async (target: Target, options?: { turn?: string }) => {
      const { id, agent, title } = await written(target);
      const subject = { id, agent, turn: options?.turn };
      const turns = subject.turn ? await hub.request("turns", { id, agent, onlyRecorded: true }) : [];
      const prompt = turns.find((turn) => turn.id === subject.turn)?.prompt;
      await diffs.show(prompt || title, subject);
    },
    showTaskChanges: async (target: Target) => {
      const task = await taskWithSession(target);
      const { id, agent } = await hub.request("sessionOfTask", { id: idWhereItRan(task) });
      await diffs.show(task.description, { id, agent, task: idWhereItRan(task) });
    },
    handOff: async (target: Target) => handOff.draft(await written(target)),
    startHandOff: (uri?: vscode.Uri) => handOff.start(uri ?? vscode.window.activeTextEditor?.document.uri),
  };
}
