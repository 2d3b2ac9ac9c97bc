import * as vscode from "vscode";
import type { EditorServices } from "../editor-services";
import { nothingToChoose, pick, worktreeChoices } from "../pickers";

/** A row of any tree, or an id. */
export type WorktreeTarget = string | { id: string; worktree?: string; checkout?: string } | undefined;

export async function worktreeIdOf(services: EditorServices, target: WorktreeTarget): Promise<string> {
  const given = typeof target === "string" ? target : target?.checkout ? target.id : target?.worktree;
  if (given) return given;
  const choices = await worktreeChoices(services);
  if (choices.length === 0)
    throw nothingToChoose(
      "There is no worktree yet. Spawn a subagent or start a session, and choose a worktree of its own.",
    );
  return (await pick("Choose a worktree", choices)).id;
}

/** For what takes git a while in a large project. */
export function whileShowing<Result>(title: string, job: Promise<Result>): Thenable<Result> {
  return vscode.window.withProgress({ location: vscode.ProgressLocation.Window, title }, () => job);
}
