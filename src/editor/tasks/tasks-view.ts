import * as vscode from "vscode";
import { oneLine } from "../../platform/text";
import { hasEnded, type Task } from "../../protocol/task";
import { describeProgress, latestOfEntrants } from "../../protocol/worktrees/race";
import { running } from "../commands";
import type { EditorServices } from "../editor-services";
import { PagedView } from "../paged-view";
import { factSheet } from "../plain-text";
import { STATE_LOOKS } from "../session-look";
import { captionOfTask, factsOfTask, TASK_LOOKS } from "../task-look";

const CLOCK_MS = 5000;

/** Its `id` is the race's. */
interface RaceRow {
  id: string;
  race: string;
  description: string;
  tasks: Task[];
}

type Row = Task | RaceRow;

const isRace = (row: Row): row is RaceRow => "tasks" in row;

export class TasksView extends PagedView<Row> {
  constructor(services: EditorServices) {
    super(services, "tasks", CLOCK_MS);
  }

  protected async fetch(query: { folders?: string[]; limit: number }) {
    const { hub } = this.services;
    const { tasks, total, totalEverywhere, problems } = await hub.request("tasks", { ...query, brief: true });
    return { rows: withRaces(tasks), remaining: total - tasks.length, elsewhere: totalEverywhere - total, problems };
  }

  protected idOf(row: Row): string {
    return row.id;
  }

  protected childrenOf(parent: Row | undefined): Row[] {
    const { rows } = this.page;
    const parentOf = (row: Row) => (isRace(row) ? "" : (row.race ?? row.parentId ?? ""));
    if (parent) return rows.filter((row) => parentOf(row) === parent.id);
    const ids = new Set(rows.map(({ id }) => id));
    return rows.filter((row) => !ids.has(parentOf(row)));
  }

  protected itemFor(task: Row): vscode.TreeItem {
    if (isRace(task)) return itemForRace(task);
    const { icon, color } = task.questions ? STATE_LOOKS["needs-input"] : TASK_LOOKS[task.state];
    const isOver = hasEnded(task.state);
    const wasDenied = task.state === "completed" && task.denied.length > 0;
    const flags = [
      "task",
      isOver ? "ended" : "unfinished",
      task.state,
      isOver && task.sessionId && "resumable",
      task.allowable?.length && "denied",
      (task.worktree || task.remoteWorktree) && "worktree",
      task.questions && "asking",
      task.failure === "check" && "checksFailed",
      task.checks && "checked",
      task.race && "entrant",
    ];
    return {
      label: oneLine(labelOf(task), 40),
      description: captionOfTask(task),
      iconPath: new vscode.ThemeIcon(icon, new vscode.ThemeColor(wasDenied ? "list.warningForeground" : color)),
      contextValue: `:${flags.filter(Boolean).join(":")}:`,
      collapsibleState: this.childrenOf(task).length > 0 ? vscode.TreeItemCollapsibleState.Expanded : undefined,
      accessibilityInformation: {
        label: `${labelOf(task)}, ${task.questions ? "needs you" : task.state}, ${task.subagent}`,
      },
    };
  }

  protected show(task: Row) {
    if (isRace(task)) return running("compareRace", task, { preserveFocus: true })();
    return running(hasEnded(task.state) ? "readTask" : "openLog", task, { preserveFocus: true })();
  }

  protected tooltipFor(task: Row): vscode.MarkdownString {
    if (isRace(task)) return factSheet(task.description, { Race: describeProgress(task.tasks), Id: task.id });
    return factSheet(task.description, {
      ...factsOfTask(task),
      Error: task.error?.slice(0, 500),
      Answer: task.response,
    });
  }
}

/** A race stands where its newest task would, with its tasks in the order of their entry. */
function withRaces(tasks: Task[]): Row[] {
  return [...Map.groupBy(tasks, ({ id, race }) => race ?? id)].flatMap(([id, its]): Row[] => {
    const inOrder = its.toReversed();
    const [first] = inOrder;
    return first?.race ? [{ id, race: id, description: first.description, tasks: inOrder }, ...inOrder] : its;
  });
}

function labelOf({ entrant, resumedFrom, description }: Task): string {
  if (!entrant) return description;
  return resumedFrom ? `${entrant}: ${description.replace(` (${entrant})`, "")}` : entrant;
}

function itemForRace({ description, tasks }: RaceRow): vscode.TreeItem {
  const entrants = latestOfEntrants(tasks);
  const isOver = entrants.every(({ state }) => hasEnded(state));
  const isOpen = !isOver || entrants.some(({ worktree }) => worktree);
  const hasWinner = entrants.some(({ state }) => state === "completed");
  const { icon, color } = TASK_LOOKS[isOver ? (hasWinner ? "completed" : "failed") : "running"];
  const { Collapsed, Expanded } = vscode.TreeItemCollapsibleState;
  return {
    label: oneLine(description, 40),
    description: `race · ${describeProgress(tasks)}`,
    iconPath: new vscode.ThemeIcon(isOver ? "rocket" : icon, new vscode.ThemeColor(color)),
    contextValue: `:race:${isOver ? "over" : "underway"}:`,
    collapsibleState: isOpen ? Expanded : Collapsed,
    accessibilityInformation: { label: `${description}, race, ${describeProgress(tasks)}` },
  };
}
