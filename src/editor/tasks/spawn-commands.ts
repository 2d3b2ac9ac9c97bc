import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import * as vscode from "vscode";
import { HandbellError } from "../../platform/errors";
import { oneLine } from "../../platform/text";
import type { TaskRequest } from "../../protocol/requests/tasks";
import { caveatsOf, type SubagentSummary, type Task } from "../../protocol/task";
import { CommandRun } from "../command-run";
import {
  askInDialog,
  type CommandTable,
  chosen,
  completeWalkthroughStep,
  offer,
  running,
  whileNotifying,
} from "../commands";
import { askToConnect } from "../connect-offers";
import type { EditorServices } from "../editor-services";
import { askText, pick, pickAgent, pickWorkspaceFolder } from "../pickers";
import { withoutLinks } from "../plain-text";
import { quote } from "../quoting";
import { editorWithSelection } from "../workspace";
import { askForStart } from "../worktree-start";

const LAST_AGENT = "lastTaskAgent";
const TEMPLATE = `---
description: Say here when to use this subagent
background: true

# Without an agent, you are asked for one.
# agent: claude

# Each is tried if the one before it fails.
# models: [first, second]

# You then apply or discard its work.
# worktree: true

# Give each tool allow, deny or ask.
# Once one is allowed, the rest are denied.
tools:
  read: allow
  grep: allow
  find: allow
  ls: allow
  # bash: {"git log *": allow}
---
Write the subagent's instructions here.
`;

/** The commands that make tasks and subagents. */
export function spawnCommands(services: EditorServices): CommandTable {
  const { hub, context, documents } = services;

  /** Asks for whatever is not given. `material` follows the prompt. */
  const spawn = async (given: Partial<TaskRequest>, about?: { uri: vscode.Uri; label: string; material: string }) => {
    const cwd = given.cwd ?? (await pickWorkspaceFolder(about?.uri));
    if (given.worktree && given.prompt === undefined) await hub.request("checkWorktree", { cwd });
    const prompt =
      given.prompt ??
      (await askText(about ? `What should the subagent do with ${about.label}?` : "What should the subagent do?"));
    const request = {
      ...given,
      cwd,
      description: given.description ?? prompt.slice(0, 200),
      prompt: [prompt, about?.material].filter(Boolean).join("\n\n"),
    };
    if (given.prompt === undefined) {
      const subagent = await pickSubagent(cwd);
      await settleApproval(subagent, cwd, "Run Without Approving");
      request.subagent = subagent.name;
      const agent = subagent.agent ?? (await pickAgent(hub, context.globalState.get(LAST_AGENT))).id;
      // Naming the definition's own agent would pass for the user's choice of it.
      request.agent = subagent.agent ? undefined : agent;
      await context.globalState.update(LAST_AGENT, agent);
      await askToConnect(services, agent);
      request.background ??= subagent.background;
      if (given.worktree) Object.assign(request, await askForStart(services, cwd, [agent]));
    }
    const task = await hub.request("runTask", { ...request, background: request.background ?? true });
    CommandRun.current?.noteUsed(prompt);
    completeWalkthroughStep("spawn");
    return task.background ? task : waitInForeground(task);
  };

  const pickSubagent = async (cwd: string, fits: (subagent: SubagentSummary) => unknown = () => true) => {
    const subagents = (await hub.request("subagents", { cwd })).subagents.filter(fits);
    if (subagents.length === 0) throw new HandbellError("usage", "No subagent of this project needs your approval.");
    const choices = subagents.map((value) => ({
      value,
      label: value.name,
      description: captionOf(value),
      detail: value.description,
    }));
    return pick("Choose a subagent", choices);
  };

  const settleApproval = async (subagent: SubagentSummary, cwd: string, ...otherwise: string[]) => {
    const { name, source, awaitsApproval: digest } = subagent;
    if (!digest || !source) return;
    await vscode.window.showTextDocument(vscode.Uri.file(source), { preview: true });
    const detail = `It comes with this project, in ${source}. If you approve it, its tasks may use the tools that it lists without asking, until the file changes. If not, it can take tools away but not allow any.`;
    const choice = askInDialog(`Approve the subagent "${name}"?`, detail, "Approve", ...otherwise);
    if ((await chosen(choice)) === "Approve") await hub.request("approveSubagent", { name, cwd, digest });
  };

  const waitInForeground = async ({ id, description }: Task) => {
    const task = await whileNotifying(description, (progress, token) => {
      token.onCancellationRequested(() => hub.request("cancelTask", { id }).catch(() => {}));
      const stop = services.unfinishedTasks.changes.on(() => {
        const now = services.unfinishedTasks.all.find((one) => one.id === id);
        if (now) progress.report({ message: withoutLinks(now.activity ?? now.state) });
      });
      return hub.untilEnded(id).finally(stop);
    });
    if (task.state === "cancelled") return task;
    // The user may have gone on working, so the result opens by itself only where it covers nothing.
    if (!vscode.window.tabGroups.activeTabGroup.activeTab) await documents.showResult(task, { preserveFocus: true });
    else {
      const how = task.state === "completed" || task.state === "failed" ? task.state : `was ${task.state}`;
      const news = `The task "${oneLine(description, 60)}" ${how}. ${oneLine(task.error ?? task.response ?? "", 200)}`;
      void offer(task.state === "completed" ? "info" : "warning", news.trim(), {
        "Open Result": running("openResult", task),
      });
    }
    return task;
  };

  return {
    spawn: (given?: Partial<TaskRequest>) => spawn(given && "prompt" in given && !("id" in given) ? given : {}),
    spawnAndWait: () => spawn({ background: false }),
    spawnInWorktree: () => spawn({ worktree: true }),
    spawnOnSelection: () => {
      const { document, selection } = editorWithSelection();
      const material = quote(document, selection, vscode.workspace.asRelativePath(document.uri, false));
      return spawn({}, { uri: document.uri, label: "the selection", material });
    },
    spawnOnFile: (clicked?: vscode.Uri, selected?: unknown) => {
      const uri = clicked ?? vscode.window.activeTextEditor?.document.uri;
      if (!uri) throw new HandbellError("usage", "Open a file first, or choose one in the Explorer.");
      const paths = (Array.isArray(selected) && selected.length > 0 ? selected : [uri]).map((one) =>
        vscode.workspace.asRelativePath(one, false),
      );
      const material = `This concerns:\n${paths.map((path) => `- ${path}`).join("\n")}`;
      return spawn({}, { uri, label: paths.join(", "), material });
    },
    approveSubagent: async () => {
      const cwd = await pickWorkspaceFolder();
      await settleApproval(await pickSubagent(cwd, ({ awaitsApproval }) => awaitsApproval), cwd);
    },
    newSubagent: async () => {
      const isShared = await pick("Where should it be kept?", [
        { value: true, label: "In this project", description: ".handbell/agents" },
        { value: false, label: "For me, in every project", description: hub.state.file("agents") },
      ]);
      const folder = isShared ? join(await pickWorkspaceFolder(), ".handbell", "agents") : hub.state.file("agents");
      const pathOf = (name: string) => join(folder, `${name}.md`);
      const validateInput = (name: string) => {
        if (!/^[\p{L}\d][\p{L}\d_-]*$/u.test(name)) return "Use letters, digits, - and _.";
        return existsSync(pathOf(name)) ? "There is one of that name already." : undefined;
      };
      const path = pathOf(await askText("The subagent's name", { validateInput }));
      mkdirSync(dirname(path), { recursive: true });
      writeFileSync(path, TEMPLATE, { flag: "wx" });
      await vscode.window.showTextDocument(vscode.Uri.file(path));
    },
  };
}

function captionOf(subagent: SubagentSummary): string {
  return [subagent.scope, subagent.agent, ...caveatsOf(subagent)].filter(Boolean).join(" · ");
}
