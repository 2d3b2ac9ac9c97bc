import * as vscode from "vscode";
import type { WriteActivity } from "../../protocol/context";
import { registerCommands } from "../commands";
import type { EditorServices } from "../editor-services";
import { workspaceFolders } from "../hub-link";
import { ChangedFiles, reportUnsavedFiles } from "./changed-files";
import { contextCommands } from "./context-commands";
import { FileContexts } from "./file-contexts";
import { RuleDiagnostics } from "./rule-diagnostics";
import { WriteReviews } from "./write-reviews";

const NO_ACTIVITY: WriteActivity = { upcoming: [], changed: [], collisions: [], reviews: [] };

/** All that the editor shows of rules, holds, reviews and collisions. */
export function showContextFeatures(services: EditorServices): vscode.Disposable {
  const { hub, log } = services;
  const contexts = new FileContexts(hub);
  const surfaces = [new RuleDiagnostics(hub, contexts), new ChangedFiles(), new WriteReviews(hub)] as const;
  hub.follow("writes", async () => {
    const activity = await hub.request("writeActivity", { folders: workspaceFolders() }).catch(() => NO_ACTIVITY);
    await Promise.all(surfaces.map((surface) => surface.show(activity)));
  });
  return vscode.Disposable.from(
    contexts,
    ...surfaces,
    reportUnsavedFiles(hub),
    registerCommands({ ...contextCommands(services, contexts), ...surfaces[2].commands }, log),
  );
}
