import * as vscode from "vscode";
import { HandbellError } from "../../platform/errors";
import { isFolder } from "../../platform/files";
import { idWhereItRan } from "../../protocol/hosts/remote-ids";
import { type Tool, WRITING_TOOLS } from "../../protocol/policy";
import { askedForAllowable, describeDenials, hasEnded, type Task } from "../../protocol/task";
import { askInDialog, type CommandTable, chosen, running } from "../commands";
import type { EditorServices } from "../editor-services";
import { askText, NO_TASK, pick, type Target, taskFor } from "../pickers";

const AFTER_ALLOWING = "You may now use more tools. Go on with the task, and do what you could not do before.";

/** The commands on a task that exists. */
export function taskCommands(services: EditorServices): CommandTable {
  const { hub, documents } = services;
  const any = (target: Target) => taskFor(services, target, () => true, NO_TASK);
  const isResumable = ({ state, sessionId }: Task) => hasEnded(state) && sessionId;
  const open = (task: Task) => (hasEnded(task.state) ? documents.showResult(task) : documents.showLog(task));

  /** What can be told before a prompt is typed. The hub has the last word. */
  const refuseUnlessResumable = async ({ id, description, state, sessionId, model, host, cwd, madeIn }: Task) => {
    const refusal = (reason: string) => new HandbellError("refused", `"${description}" ${reason}`);
    if (!hasEnded(state)) throw refusal(`is still ${state}. Wait for it to end, or cancel it.`);
    if (host) return;
    if (!sessionId || !model) throw refusal("left no conversation to resume. Retry it instead.");
    if (!isFolder(cwd) && !madeIn)
      throw refusal(`cannot be resumed, since its folder ${cwd} is gone. Retry it instead.`);
    const session = await hub.request("sessionOfTask", { id });
    if (session.state !== "idle")
      throw refusal(
        `cannot be resumed while ${session.owner?.description ?? "another process"} has its conversation open. End that first.`,
      );
  };

  return {
    pickTask: async (target: Target) => open(await any(target)),
    taskStatus: async (id?: unknown) =>
      documents.showResult(await any(typeof id === "string" ? id : (await askText("The task's id")).trim())),
    openResult: async (target: Target) => documents.showResult(await any(target)),
    openLog: async (target: Target) => documents.showLog(await any(target)),
    cancelTask: async (target: Target) => {
      const { id } = await taskFor(services, target, ({ state }) => !hasEnded(state), "No task is running or queued.");
      return hub.request("cancelTask", { id });
    },
    retryTask: async (target: Target) => {
      const { id } = await taskFor(services, target, ({ state }) => hasEnded(state), "No task has ended yet.");
      return hub.request("retryTask", { id });
    },
    resumeTask: async (target: Target, text?: unknown) => {
      const none = "No task has ended with a conversation to resume.";
      const task = await taskFor(services, target, isResumable, none);
      const { id, description } = task;
      if (typeof text !== "string") await refuseUnlessResumable(task);
      const prompt = typeof text === "string" ? text : await askText(`What should "${description}" do next?`);
      const inCheckout = typeof text === "string" ? undefined : await askWhereToGoOn(task);
      return hub.request("resumeTask", { id, prompt, inCheckout, background: true });
    },
    allowAndResume: async (target: Target) => {
      const lackedTools = (task: Task) => isResumable(task) && task.allowable?.length;
      const task = await taskFor(services, target, lackedTools, "No task has ended that lacked a tool.");
      const { allowable = [] } = task;
      if (allowable.length === 0)
        throw new HandbellError("usage", "This task lacked no tool that you could allow. Use Resume Task instead.");
      const allow = askedForAllowable(task) ? allowable : await pickTools(task, allowable);
      const scope = `The resumed task may make any call of these tools. Its editing tools stay inside ${task.cwd}.`;
      const detail = [describeDenials(task), scope].filter(Boolean).join("\n\n");
      await chosen(askInDialog(`Let "${task.description}" use ${allow.join(", ")}?`, detail, "Allow and Resume"));
      return hub.request("resumeTask", { id: task.id, prompt: AFTER_ALLOWING, allow, background: true });
    },
    adoptTask: async (target: Target) => {
      const task = await taskFor(services, target, isResumable, "No task has ended with a conversation to continue.");
      return running("adopt", await hub.request("sessionOfTask", { id: idWhereItRan(task) }))();
    },
  };
}

/** Whether it is to go on in the checkout, if its worktree has gone. */
async function askWhereToGoOn({ host, madeIn, worktree, cwd }: Task): Promise<boolean | undefined> {
  if (host || !madeIn || worktree || isFolder(cwd)) return undefined;
  return pick("Its worktree has been applied or discarded. Where should it go on?", [
    { value: false, label: "In a new worktree", icon: "git-branch" },
    { value: true, label: "In my own files", description: madeIn, icon: "files" },
  ]);
}

/** Editing is chosen to begin with, since it is what a task that could only read most often needs. */
async function pickTools({ description }: Task, tools: Tool[]): Promise<Tool[]> {
  const items = tools.map((label) => ({ label, picked: WRITING_TOOLS.includes(label) }));
  const options = { title: description, placeHolder: "Choose the tools to allow", canPickMany: true } as const;
  const picked = await chosen(vscode.window.showQuickPick(items, options));
  if (picked.length === 0) throw new vscode.CancellationError();
  return picked.map(({ label }) => label);
}
