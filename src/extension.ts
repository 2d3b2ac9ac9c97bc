import * as vscode from "vscode";
import type { HandbellApi } from "../api/handbell";
import { createApi } from "./editor/api";
import { Attention } from "./editor/attention";
import { startBell } from "./editor/bell";
import { registerCommands } from "./editor/commands";
import { offerToConnect } from "./editor/connect-offers";
import { showContextFeatures } from "./editor/context-features";
import { showDefinitionProblems } from "./editor/definition-diagnostics";
import { Documents } from "./editor/documents";
import { HubLink } from "./editor/hub-link";
import { launchCommands } from "./editor/launch-commands";
import { readingCommands } from "./editor/reading-commands";
import { requestCommands } from "./editor/request-commands";
import { sendCommands } from "./editor/send-commands";
import { sessionCommands } from "./editor/session-commands";
import { SessionsView } from "./editor/sessions-view";
import { writeSettingsThrough } from "./editor/settings";
import { setupCommands } from "./editor/setup-commands";
import { spawnCommands } from "./editor/spawn-commands";
import { StatusBar } from "./editor/status-bar";
import { taskCommands } from "./editor/task-commands";
import { TasksView } from "./editor/tasks-view";
import { Terminals } from "./editor/terminals";
import { tidyCommands } from "./editor/tidy-commands";
import { UnfinishedTasks } from "./editor/unfinished-tasks";
import { welcomeCommands } from "./editor/welcome-commands";
import { worktreeCommands } from "./editor/worktree-commands";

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
