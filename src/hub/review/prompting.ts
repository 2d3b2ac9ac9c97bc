import { HandbellError } from "../../platform/errors";
import type { Prompting } from "../../protocol/review/comment";
import { hasEnded } from "../../protocol/task";
import type { Delegator } from "../../tasks/delegation/delegator";
import type { Services } from "../services";
import type { Worker } from "../worktrees/workers";

export type PromptingServices = Pick<
  Services,
  "tasks" | "launcher" | "listing" | "tracker" | "promptDelivery" | "adoption"
>;

/** Refuses now if the worker could not be given a prompt. Otherwise it gives the function that does so, in the user's name. */
export async function routeTo(
  { tasks, launcher, listing, tracker, promptDelivery, adoption }: PromptingServices,
  { task, session }: Worker,
  by: Delegator,
): Promise<(prompt: string, purpose: string) => Promise<Prompting>> {
  await tracker.refresh();
  const { agent, id = "" } = task ? { agent: task.agent, id: task.sessionId } : session;
  const live = [...tracker.live.values()].find((one) => one.agent.id === agent && one.id === id);
  // A person may have taken a task's conversation into a terminal.
  if (task && (!live || live.owner.kind === "task")) {
    if (!hasEnded(task.state))
      throw new HandbellError(
        "refused",
        `Nothing was sent, since the task "${task.description}" (${task.id}) is still ${task.state}. Try again when it has ended.`,
      );
    if (!task.sessionId) throw new HandbellError("usage", `Task ${task.id} saved no session, so it cannot be resumed.`);
    return async (prompt, purpose) => {
      const resumed = await launcher.resume(tasks.find(task.id), { prompt, background: true }, by, purpose);
      return { task: resumed.id, message: `Task ${resumed.id} goes on with it.` };
    };
  }
  const name = listing.find({ agent, id });
  const { title } = listing.describe(name);
  if (!live)
    return async (prompt) => {
      await adoption.adopt(name, { prompt, env: by.env });
      return { session: { agent, id }, message: `"${title}" was adopted, and goes on with it.` };
    };
  await promptDelivery.checkSend(name);
  return async (prompt) => {
    const { waiting, note } = await promptDelivery.send(name, prompt);
    const message = note ?? (waiting ? `"${title}" gets it when its turn ends.` : `"${title}" goes on with it.`);
    return { session: { agent, id }, message };
  };
}
