import { HandbellError } from "../../platform/errors";
import { describeDenials, hasEnded, type Task } from "../../protocol/task";
import { askInDialog, type CommandTable, chosen, running } from "../commands";
import type { EditorServices } from "../editor-services";
import { askText, NO_TASK, type Target, taskFor } from "../pickers";

const AFTER_ALLOWING = "You may now use the tools that you were denied. Go on with the task.";

/** The commands on a task that exists. */
export function taskCommands(services: EditorServices): CommandTable {
  const { hub, documents } = services;
  const any = (target: Target) => taskFor(services, target, () => true, NO_TASK);
  const isResumable = ({ state, sessionId }: Task) => hasEnded(state) && sessionId;
  const open = (task: Task) => (hasEnded(task.state) ? documents.showResult(task) : documents.showLog(task));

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
      const { id, description } = await taskFor(services, target, isResumable, none);
      const prompt = typeof text === "string" ? text : await askText(`What should "${description}" do next?`);
      return hub.request("resumeTask", { id, prompt, background: true });
    },
    allowAndResume: async (target: Target) => {
      const wasDenied = (task: Task) => isResumable(task) && task.allowable?.length;
      const task = await taskFor(services, target, wasDenied, "No task was denied a tool.");
      const allow = task.allowable ?? [];
      if (allow.length === 0)
        throw new HandbellError("usage", "This task was denied no tool that you could allow. Use Resume Task instead.");
      const detail = `${describeDenials(task)}\n\nThe resumed task may make any call of these tools, not just those. Edits stay inside ${task.cwd}.`;
      await chosen(askInDialog(`Let "${task.description}" use ${allow.join(", ")}?`, detail, "Allow and Resume"));
      return hub.request("resumeTask", { id: task.id, prompt: AFTER_ALLOWING, allow, background: true });
    },
    adoptTask: async (target: Target) => {
      const { id } = await taskFor(services, target, isResumable, "No task has ended with a conversation to continue.");
      return running("adopt", await hub.request("sessionOfTask", { id }))();
    },
  };
}
