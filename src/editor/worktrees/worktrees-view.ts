import * as vscode from "vscode";
import { oneLine } from "../../platform/text";
import { describeCheckState } from "../../protocol/turns/check";
import { describeConflicts, describeWork, type ListedWorktree } from "../../protocol/worktrees/overview";
import { listFiles } from "../../protocol/worktrees/worktree";
import { running, setContext } from "../commands";
import type { EditorServices } from "../editor-services";
import { PagedView } from "../paged-view";
import { factSheet } from "../plain-text";
import { STATE_LOOKS } from "../session-look";
import { TASK_LOOKS } from "../task-look";

const CLOCK_MS = 10_000;

const LOOKS: Record<ListedWorktree["state"], { icon: string; color: string; word?: string }> = {
  ...STATE_LOOKS,
  ...TASK_LOOKS,
  "setting up": { icon: "gear~spin", color: "charts.blue" },
  "set-up failed": TASK_LOOKS.failed,
  unused: { icon: "git-branch", color: "descriptionForeground" },
};

/** It is there only while there is a worktree, and git looks at their files only while it can be seen. */
export class WorktreesView extends PagedView<ListedWorktree> {
  constructor(services: EditorServices) {
    super(services, "worktrees", CLOCK_MS);
    const reloadIfSeen = async () => void (this.view.visible && (await this.reload()));
    for (const topic of ["sessions", "tasks"] as const) services.hub.follow(topic, reloadIfSeen);
    // Nothing tells of a commit, or of what another program writes.
    const clock = setInterval(() => vscode.window.state.focused && reloadIfSeen(), CLOCK_MS);
    services.context.subscriptions.push(this.view.onDidChangeVisibility(reloadIfSeen), {
      dispose: () => clearInterval(clock),
    });
  }

  protected async fetch({ folders, limit }: { folders?: string[]; limit: number }) {
    const figures = this.view.visible ? "followed" : "known";
    const { worktrees, totalEverywhere } = await this.services.hub.request("listWorktrees", { folders, figures });
    setContext("hasWorktrees", worktrees.length > 0);
    const rows = worktrees.slice(0, limit);
    return {
      rows,
      remaining: worktrees.length - rows.length,
      elsewhere: totalEverywhere - worktrees.length,
      problems: [],
    };
  }

  protected idOf({ id }: ListedWorktree): string {
    return id;
  }

  protected childrenOf(parent: ListedWorktree | undefined): ListedWorktree[] {
    return parent ? [] : this.page.rows;
  }

  protected itemFor(worktree: ListedWorktree): vscode.TreeItem {
    const { label, state, detail, agent, base, checks, problem, race } = worktree;
    const conflicts = describeConflicts(worktree);
    const { word = state, ...look } = LOOKS[state];
    const { icon, color } = problem || conflicts ? { icon: "warning", color: "list.warningForeground" } : look;
    const words = [
      conflicts,
      problem && "cannot be read",
      detail ?? word,
      describeWork(worktree),
      describeCheckState(checks),
      agent,
      `from ${base}`,
    ];
    const description = oneLine(words.filter(Boolean).join(" · "));
    return {
      label: oneLine(label, 40),
      description,
      iconPath: new vscode.ThemeIcon(icon, new vscode.ThemeColor(color)),
      contextValue: `:${["listed", "worktree", conflicts && "conflicting", race && "entrant"].filter(Boolean).join(":")}:`,
      accessibilityInformation: { label: `${label}, ${description}` },
    };
  }

  protected show({ id }: ListedWorktree) {
    return running("showWorktreeDiff", id)();
  }

  protected tooltipFor(worktree: ListedWorktree): vscode.MarkdownString {
    const { label, state, agent, base, baseCommit, checks, conflicts = [], problem, path, checkout, id } = worktree;
    return factSheet(label, {
      State: LOOKS[state].word ?? state,
      Agent: agent,
      Base: `${base} (${baseCommit.slice(0, 7)})`,
      Changes: describeWork(worktree),
      Checks: checks,
      "Would conflict in": listFiles(conflicts).replaceAll("\n", ", "),
      Problem: problem,
      Folder: path,
      "Made from": checkout,
      Id: id,
    });
  }
}
