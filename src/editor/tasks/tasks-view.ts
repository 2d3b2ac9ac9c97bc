import * as vscode from "vscode";
import { oneLine } from "../../platform/text";
import { hasEnded, type Task } from "../../protocol/task";
import { running } from "../commands";
import type { EditorServices } from "../editor-services";
import { PagedView } from "../paged-view";
import { factSheet } from "../plain-text";
import { STATE_LOOKS } from "../session-look";
import { captionOfTask, factsOfTask, TASK_LOOKS } from "../task-look";

const CLOCK_MS = 5000;

export class TasksView extends PagedView<Task> {
  constructor(services: EditorServices) {
    super(services, "tasks", CLOCK_MS);
  }

  protected async fetch(query: { folders?: string[]; limit: number }) {
    const { hub } = this.services;
    const { tasks, total, totalEverywhere, problems } = await hub.request("tasks", { ...query, brief: true });
    return { rows: tasks, remaining: total - tasks.length, elsewhere: totalEverywhere - total, problems };
  }

  protected idOf(task: Task): string {
    return task.id;
  }

  protected childrenOf(parent: Task | undefined): Task[] {
    const { rows } = this.page;
    if (parent) return rows.filter(({ parentId }) => parentId === parent.id);
    const ids = new Set(rows.map(({ id }) => id));
    return rows.filter(({ parentId = "" }) => !ids.has(parentId));
  }

  protected itemFor(task: Task): vscode.TreeItem {
    const { icon, color } = task.questions ? STATE_LOOKS["needs-input"] : TASK_LOOKS[task.state];
    const isOver = hasEnded(task.state);
    const wasDenied = task.state === "completed" && task.denied.length > 0;
    const flags = [
      "task",
      isOver ? "ended" : "unfinished",
      task.state,
      isOver && task.sessionId && "resumable",
      task.allowable?.length && "denied",
      task.worktree && "worktree",
      task.questions && "asking",
      task.failure === "check" && "checksFailed",
      task.checks && "checked",
    ];
    return {
      label: oneLine(task.description, 40),
      description: captionOfTask(task),
      iconPath: new vscode.ThemeIcon(icon, new vscode.ThemeColor(wasDenied ? "list.warningForeground" : color)),
      contextValue: `:${flags.filter(Boolean).join(":")}:`,
      collapsibleState: this.childrenOf(task).length > 0 ? vscode.TreeItemCollapsibleState.Expanded : undefined,
      accessibilityInformation: {
        label: `${task.description}, ${task.questions ? "needs you" : task.state}, ${task.subagent}`,
      },
    };
  }

  protected show(task: Task) {
    return running(hasEnded(task.state) ? "readTask" : "openLog", task, { preserveFocus: true })();
  }

  protected tooltipFor(task: Task): vscode.MarkdownString {
    return factSheet(task.description, {
      ...factsOfTask(task),
      Error: task.error?.slice(0, 500),
      Answer: task.response,
    });
  }
}
