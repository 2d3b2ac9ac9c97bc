import * as vscode from "vscode";
import { count } from "../platform/text";
import { describeFailure } from "../protocol/session";
import type { EditorServices } from "./editor-services";

const NAMED_IN_TOOLTIP = 8;

export function showStatusBar({ context, liveSessions, unfinishedTasks, questions }: EditorServices): void {
  const item = vscode.window.createStatusBarItem("handbell.status", vscode.StatusBarAlignment.Left);
  item.name = "Handbell";
  context.subscriptions.push(item);

  const draw = () => {
    const { all: live } = liveSessions;
    const finished = liveSessions.finished.filter(({ failure }) => !failure);
    const failed = live.flatMap(({ title, failure }) =>
      failure ? `Failed: ${title} (${describeFailure(failure)})` : [],
    );
    const asking = questions.firstOfEachAsker;
    const working = live.filter(({ state }) => state === "working").length;
    const tasks = unfinishedTasks.all.filter((task) => !task.questions).length;
    const parts = [
      working > 0 && `${working} working`,
      asking.length > 0 && `${asking.length} ${asking.length === 1 ? "needs" : "need"} you`,
      failed.length > 0 && `${failed.length} failed`,
      finished.length > 0 && `${finished.length} finished`,
      tasks > 0 && count(tasks, "task"),
    ];
    const summary = parts.filter(Boolean).join(" · ") || (live.length > 0 ? `${live.length} ready` : "");
    const waiting = [
      ...asking.map(({ asker, host }) => `Needs you: ${asker}${host ? ` on ${host}` : ""}`),
      ...failed,
      ...finished.map(({ title }) => `Finished: ${title}`),
    ];
    item.text = `$(${asking.length > 0 ? "bell-dot" : "bell"}) ${summary}`;
    item.tooltip = waiting.slice(0, NAMED_IN_TOOLTIP).join("\n") || "Show agent sessions";
    item.accessibilityInformation = { label: `Handbell: ${summary}` };
    item.backgroundColor = asking.length > 0 ? new vscode.ThemeColor("statusBarItem.warningBackground") : undefined;
    item.command = asking.length + liveSessions.finished.length > 0 ? "handbell.goToNext" : "handbell.sessions.focus";
    if (summary) item.show();
    else item.hide();
  };
  liveSessions.changes.on(draw);
  unfinishedTasks.changes.on(draw);
  questions.changes.on(draw);
}
