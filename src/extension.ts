import * as vscode from "vscode";
import type { HandbellApi } from "../api/handbell";
import { registerCommands } from "./editor/commands";
import { offerToConnect } from "./editor/connect-offers";
import { showContextFeatures } from "./editor/context/context-features";
import { Documents } from "./editor/documents";
import { HubLink } from "./editor/hub-link";
import { Attention } from "./editor/live-sessions";
import { readingCommands } from "./editor/reading/reading-commands";
import { startBell } from "./editor/sessions/bell";
import { launchCommands } from "./editor/sessions/launch-commands";
import { tidyCommands } from "./editor/sessions/mark-commands";
import { requestCommands } from "./editor/sessions/permission-commands";
import { sendCommands } from "./editor/sessions/send-commands";
import { sessionCommands } from "./editor/sessions/session-commands";
import { SessionsView } from "./editor/sessions/sessions-view";
import { Terminals } from "./editor/sessions/terminals";
import { writeSettingsThrough } from "./editor/setup/settings";
import { setupCommands } from "./editor/setup/setup-commands";
import { welcomeCommands } from "./editor/setup/welcome-commands";
import { StatusBar } from "./editor/status-bar";
import { createApi } from "./editor/tasks/api";
import { showDefinitionProblems } from "./editor/tasks/definition-diagnostics";
import { spawnCommands } from "./editor/tasks/spawn-commands";
import { taskCommands } from "./editor/tasks/task-commands";
import { TasksView } from "./editor/tasks/tasks-view";
import { UnfinishedTasks } from "./editor/unfinished-tasks";
import { worktreeCommands } from "./editor/worktrees/worktree-commands";

export function activate(context: vscode.ExtensionContext): HandbellApi {
  const log = vscode.window.createOutputChannel("Handbell", { log: true });
  const hub = new HubLink(context.asAbsolutePath("dist"), log);
  const attention = new Attention(hub);
  const unfinishedTasks = new UnfinishedTasks(hub);
  const documents = new Documents(hub);
  const parts = { context, log, hub, attention, unfinishedTasks, documents };
  const terminals = new Terminals(hub, attention, context.workspaceState);
  const sessionsView = new SessionsView(hub, attention, context.workspaceState);
  const tasksView = new TasksView(hub, context.workspaceState);
  const tables = [
    launchCommands(parts, terminals),
    sessionCommands(parts, terminals, sessionsView),
    tidyCommands(parts, sessionsView),
    taskCommands(parts, tasksView),
    ...[
      requestCommands,
      sendCommands,
      spawnCommands,
      readingCommands,
      worktreeCommands,
      setupCommands,
      welcomeCommands,
    ].map((table) => table(parts)),
  ];

  context.subscriptions.push(
    ...[hub, terminals, sessionsView, tasksView, documents, log],
    new StatusBar(attention, unfinishedTasks),
    showContextFeatures(parts),
    showDefinitionProblems(hub),
    writeSettingsThrough(hub, context),
    ...tables.map((table) => registerCommands(table, log)),
  );
  startBell(parts);
  // Activation does not wait for the hub, which may have to be installed and started.
  setImmediate(() => offerToConnect(parts).catch((error) => log.error(error)));
  return createApi(hub);
}
