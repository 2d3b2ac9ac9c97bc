import * as vscode from "vscode";
import type { HandbellApi } from "../api/handbell";
import { checkCommands } from "./editor/checks/check-commands";
import { registerCommands } from "./editor/command-registration";
import { offerToConnect } from "./editor/connect-offers";
import { contextCommands } from "./editor/context/context-commands";
import { Documents } from "./editor/documents";
import { Drafts } from "./editor/drafts";
import { machineCommands } from "./editor/hosts/machine-commands";
import { HubLink } from "./editor/hub-link";
import { LiveSessions } from "./editor/live-sessions";
import { OpenQuestions } from "./editor/open-questions";
import { paletteCommands } from "./editor/palette/palette-commands";
import { grantCommands } from "./editor/questions/grant-commands";
import { permissionCommands } from "./editor/questions/permission-commands";
import { questionCommands } from "./editor/questions/question-commands";
import { readingCommands } from "./editor/reading/reading-commands";
import { RemoteSessions } from "./editor/remote-sessions";
import { ChangesView } from "./editor/review/changes-view";
import { commentCommands } from "./editor/review/comment-commands";
import { reviewCommands } from "./editor/review/review-commands";
import { startBell } from "./editor/sessions/bell";
import { launchCommands } from "./editor/sessions/launch-commands";
import { markCommands } from "./editor/sessions/mark-commands";
import { sendCommands } from "./editor/sessions/send-commands";
import { sessionCommands } from "./editor/sessions/session-commands";
import { SessionsView } from "./editor/sessions/sessions-view";
import { Terminals } from "./editor/sessions/terminals";
import { writeSettingsThrough } from "./editor/setup/settings";
import { setupCommands } from "./editor/setup/setup-commands";
import { welcomeCommands } from "./editor/setup/welcome-commands";
import { showStatusBar } from "./editor/status-bar";
import { createApi } from "./editor/tasks/api";
import { showDefinitionProblems } from "./editor/tasks/definition-diagnostics";
import { raceCommands } from "./editor/tasks/race-commands";
import { spawnCommands } from "./editor/tasks/spawn-commands";
import { taskCommands } from "./editor/tasks/task-commands";
import { TasksView } from "./editor/tasks/tasks-view";
import { undoCommands } from "./editor/turns/undo-commands";
import { reportUserWrites } from "./editor/turns/user-writes";
import { UnfinishedTasks } from "./editor/unfinished-tasks";
import { landingCommands } from "./editor/worktrees/landing-commands";
import { worktreeCommands } from "./editor/worktrees/worktree-commands";
import { WorktreesView } from "./editor/worktrees/worktrees-view";

export function activate(context: vscode.ExtensionContext): HandbellApi {
  const log = vscode.window.createOutputChannel("Handbell", { log: true });
  const hub = new HubLink(context.asAbsolutePath("dist"), log);
  context.subscriptions.push(hub, log);
  const liveSessions = new LiveSessions(hub);
  const unfinishedTasks = new UnfinishedTasks(hub);
  const documents = new Documents(hub, context);
  const questions = new OpenQuestions(hub);
  const drafts = new Drafts(context.workspaceState);
  const diffs = new ChangesView({ context, hub, documents });
  const remoteSessions = new RemoteSessions(hub);
  const services = {
    context,
    log,
    hub,
    liveSessions,
    remoteSessions,
    unfinishedTasks,
    questions,
    documents,
    diffs,
    drafts,
  };
  const terminals = new Terminals(services);
  const sessionsView = new SessionsView(services);
  const commands = {
    ...sessionsView.commands,
    ...new TasksView(services).commands,
    ...paletteCommands(services),
    ...launchCommands(services, terminals),
    ...sessionCommands(services, terminals, sessionsView),
    ...markCommands(services, sessionsView),
    ...taskCommands(services),
    ...questionCommands(services),
    ...grantCommands(services),
    ...permissionCommands(services),
    ...sendCommands(services),
    ...spawnCommands(services),
    ...raceCommands(services),
    ...readingCommands(services),
    ...new WorktreesView(services).commands,
    ...worktreeCommands(services),
    ...landingCommands(services),
    ...commentCommands(services),
    ...reviewCommands(services),
    ...machineCommands(services),
    ...setupCommands(services),
    ...welcomeCommands(services),
    ...contextCommands(services),
    ...undoCommands(services),
    ...checkCommands(services),
  };
  context.subscriptions.push(registerCommands(commands, services));
  showStatusBar(services);
  showDefinitionProblems(services);
  writeSettingsThrough(services);
  reportUserWrites(services);
  startBell(services);
  // Activation does not wait for the hub, which may have to be installed and started.
  setImmediate(() => offerToConnect(services).catch((error) => log.error(error)));
  return createApi(hub);
}
