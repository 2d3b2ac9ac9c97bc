import * as vscode from "vscode";
import { realPath } from "../../platform/files";
import type { WriteActivity } from "../../protocol/context";
import { offer } from "../commands";
import { unsavedUris } from "./changed-files";

/** Tells the user, in the window where they type, that their unsaved changes have stopped an agent. */
export class StoppedWrites {
  private told = new Set<string>();

  show({ collisions }: WriteActivity): void {
    const earlier = this.told;
    this.told = new Set();
    for (const { path, stopped } of collisions) {
      const uri = stopped && unsavedUris().find(({ fsPath }) => realPath(fsPath) === path);
      if (!uri) continue;
      const key = `${stopped.session}/${path}`;
      this.told.add(key);
      if (earlier.has(key)) continue;
      const file = vscode.workspace.asRelativePath(uri);
      const message = `${stopped.writer} cannot write ${file} while you have unsaved changes in it. Save or revert the file, and then tell the agent to go on.`;
      void offer("warning", message, { Save: () => vscode.workspace.save(uri) });
    }
  }
}
