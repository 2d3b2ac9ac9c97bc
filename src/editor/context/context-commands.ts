import { basename, dirname, join, relative, sep } from "node:path";
import * as vscode from "vscode";
import { HandbellError } from "../../platform/errors";
import { foldersUpFrom, isFolder, isInside, readText, statOf } from "../../platform/files";
import type { WriteActivity } from "../../protocol/context";
import { idOnHost } from "../../protocol/hosts/remote-ids";
import { isLive, type Session } from "../../protocol/session";
import { type CommandTable, completeWalkthroughStep } from "../commands";
import type { EditorServices } from "../editor-services";
import { workspaceFolders } from "../hub-link";
import { askText, NO_SESSION, NO_TASK, sessionFor, type Target, taskFor } from "../pickers";
import { ChangedFiles, reportUnsavedFiles } from "./changed-files";
import { contextText, givenText } from "./context-text";
import { FileContexts } from "./file-contexts";
import { ruleInsertion, takesRules } from "./new-rule";
import { RuleDiagnostics } from "./rule-diagnostics";
import { StoppedWrites } from "./stopped-writes";
import { WriteReviews } from "./write-reviews";

const RULE_FILE_NAMES = ["AGENTS.yaml", "AGENTS.yml"];
const NO_ACTIVITY: WriteActivity = { upcoming: [], changed: [], collisions: [], reviews: [] };

/** The commands on rules, holds and reviews, with the views that they act on. */
export function contextCommands(services: EditorServices): CommandTable {
  const { hub, documents } = services;
  const contexts = new FileContexts(services);
  const reviews = new WriteReviews(services);
  const surfaces = [new RuleDiagnostics(services, contexts), new ChangedFiles(services), new StoppedWrites()];
  hub.follow("writes", async () => {
    const activity = await hub.request("writeActivity", { folders: workspaceFolders() }).catch(() => NO_ACTIVITY);
    await Promise.all(surfaces.map((surface) => surface.show(activity)));
  });
  reportUnsavedFiles(services);

  const showGiven = async (title: string, agent: string, id: string | undefined) => {
    const given = id ? await hub.request("givenRules", { agent, id }) : [];
    await documents.showText(`${title} (rules given)`, givenText(title, given));
  };
  const pause = (paused: boolean, fits: (session: Session) => unknown, none: string) => async (target: Target) => {
    const { id, agent } = await sessionFor(services, target, fits, none);
    await hub.request("pauseHolds", { id, agent, paused });
  };
  const isChecked = ({ state, holdsPaused }: Session) => isLive(state) && !holdsPaused;

  return {
    ...reviews.commands,
    showContext: async (target: unknown) => {
      const uri = fileFor(target);
      const { context } = await contexts.of(uri);
      await documents.showText(`${basename(uri.fsPath)} (context)`, contextText(uri.fsPath, context));
    },
    addRule: (target: unknown) => addRule(fileFor(target)),
    showGivenRules: async (target: Target) => {
      const { title, agent, id } = await sessionFor(services, target, () => true, NO_SESSION);
      await showGiven(title, agent, id);
    },
    showTaskRules: async (target: Target) => {
      const { description, agent, sessionId, host } = await taskFor(
        services,
        target,
        (task) => task.sessionId,
        NO_TASK,
      );
      await showGiven(description, agent, host && sessionId ? idOnHost(sessionId, host) : sessionId);
    },
    pauseHolds: pause(true, isChecked, "There is no session whose writes are checked."),
    resumeHolds: pause(false, ({ holdsPaused }) => holdsPaused, "Writes are already checked in every session."),
  };
}

function fileFor(target: unknown): vscode.Uri {
  const uri = target instanceof vscode.Uri ? target : vscode.window.activeTextEditor?.document.uri;
  if (uri?.scheme !== "file" || isFolder(uri.fsPath)) throw new HandbellError("usage", "Open a file first.");
  return uri;
}

/** Into the nearest `AGENTS.yaml`, or a new one at the top of the workspace folder. */
async function addRule(file: vscode.Uri): Promise<void> {
  const top = vscode.workspace.getWorkspaceFolder(file)?.uri.fsPath;
  if (!top)
    throw new HandbellError(
      "usage",
      "Rules are for the files of a workspace folder, and this is in none. Open its folder first.",
    );
  const candidates = [...foldersUpFrom(dirname(file.fsPath))]
    .filter((folder) => isInside(top, folder))
    .flatMap((folder) => RULE_FILE_NAMES.map((name) => join(folder, name)));
  const existing = candidates.find((path) => statOf(path)?.isFile() && takesRules(readText(path) ?? ""));
  const path = existing ?? RULE_FILE_NAMES.map((name) => join(top, name)).find((free) => !statOf(free));
  if (!path)
    throw new HandbellError(
      "usage",
      "AGENTS.yaml and AGENTS.yml both belong to another tool here. Put the rule in AGENTS.md instead.",
    );
  const content = await askText(`What must an agent know before it writes ${basename(file.fsPath)}?`);

  const uri = vscode.Uri.file(path);
  if (!statOf(path)) await vscode.workspace.fs.writeFile(uri, new Uint8Array());
  const editor = await vscode.window.showTextDocument(uri, { preview: false });
  const { document } = editor;
  const subject = relative(dirname(path), file.fsPath).replaceAll(sep, "/");
  const { start, end, text } = ruleInsertion(document.getText(), content, subject);
  const wasDirty = document.isDirty;
  const range = new vscode.Range(document.positionAt(start), document.positionAt(end));
  await editor.edit((edit) => edit.replace(range, text));
  const endOfRule = document.positionAt(start + text.trimEnd().length);
  editor.selection = new vscode.Selection(endOfRule, endOfRule);
  editor.revealRange(new vscode.Range(range.start, endOfRule));
  completeWalkthroughStep("rule");
  // Other unsaved changes are the user's to save.
  if (!wasDirty) await document.save();
}
