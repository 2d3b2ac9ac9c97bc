import * as vscode from "vscode";
import { idOnHost, partsOfId } from "../../protocol/hosts/remote-ids";
import type { Task } from "../../protocol/task";
import { describeLeftOut } from "../../protocol/worktrees/worktree";
import { offer } from "../commands";
import type { EditorServices } from "../editor-services";
import { nothingToChoose, pick, pickWorkspaceFolder, worktreeChoices } from "../pickers";

/** A row of any tree, or an id. */
export type WorktreeTarget =
  | string
  | ({ id: string; checkout?: string } & Partial<Pick<Task, "worktree" | "remoteWorktree" | "host" | "madeIn">>)
  | undefined;

export async function worktreeIdOf(services: EditorServices, target: WorktreeTarget): Promise<string> {
  const given = typeof target === "string" ? target : target?.checkout ? target.id : target?.worktree;
  if (given) return given;
  if (typeof target === "object" && target.host && target.remoteWorktree)
    return idOnHost(target.remoteWorktree, target.host);
  const choices = await worktreeChoices(services);
  if (choices.length === 0)
    throw nothingToChoose(
      "There is no worktree yet. Spawn a subagent or start a session, and choose a worktree of its own.",
    );
  return (await pick("Choose a worktree", choices)).id;
}

/** The same, but of one on another machine it gives a copy in the project here. */
export async function localWorktreeIdOf(services: EditorServices, target: WorktreeTarget): Promise<string> {
  const id = await worktreeIdOf(services, target);
  const { host } = partsOfId(id);
  if (!host) return id;
  const cwd = (typeof target === "object" && target.madeIn) || (await pickWorkspaceFolder());
  const patch = await whileShowing(`Fetching from ${host}`, services.hub.request("worktreePatch", { id }));
  const leftOut = describeLeftOut(patch, host);
  if (leftOut) void offer("warning", leftOut);
  return (await whileShowing("Making a worktree here", services.hub.request("worktreeFromPatch", { ...patch, cwd })))
    .id;
}

/** For what takes git a while in a large project. */
export function whileShowing<Result>(title: string, job: Promise<Result>): Thenable<Result> {
  return vscode.window.withProgress({ location: vscode.ProgressLocation.Window, title }, () => job);
}
