import type * as vscode from "vscode";
import type { Attention } from "./attention";
import type { Documents } from "./documents";
import type { HubLink } from "./hub-link";
import type { SessionsView } from "./sessions-view";
import type { TasksView } from "./tasks-view";
import type { Terminals } from "./terminals";

/** What commands work with. */
export interface Parts {
  context: vscode.ExtensionContext;
  log: vscode.LogOutputChannel;
  hub: HubLink;
  attention: Attention;
  terminals: Terminals;
  sessionsView: SessionsView;
  tasksView: TasksView;
  documents: Documents;
}
