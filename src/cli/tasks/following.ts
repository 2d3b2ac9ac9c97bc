import { setTimeout as delay } from "node:timers/promises";
import { messageOf } from "../../platform/errors";
import type { HubClient } from "../../protocol/client";
import type { Task } from "../../protocol/task";
import { untilEnded } from "../../protocol/task-waiting";
import { withHub } from "../hub-access";
import { tell } from "../output";

const CANCEL_NOTICE_MS = 9500;
const SETUP_LOOK_MS = 1000;

/** Queues a task and, unless it is for the background, waits for its end. Ctrl+C cancels it. */
export async function queueAndWait(
  queue: (hub: HubClient) => Promise<Task>,
): Promise<{ task: Task; hasWaited: boolean }> {
  const queueing = withHub(queue);
  // Ctrl+C may come before the task is known here, when it is being made all the same.
  const cancel = () => queueing.then(({ id }) => cancelTask(id));
  process.once("SIGINT", () => cancel().catch((error) => tell(messageOf(error))));
  const queued = await queueing;
  queued.notes.forEach(tell);
  if (queued.background) return { task: queued, hasWaited: false };
  return { task: await whileTellingOfSetup([queued], waitForTask(queued.id)), hasWaited: true };
}

/** A set-up may take minutes, in which nothing else would be printed. */
export function whileTellingOfSetup<Result>(tasks: Task[], waiting: Promise<Result>): Promise<Result> {
  const over = new AbortController();
  const follow = async (hub: HubClient, { id, entrant }: Task) => {
    for (let told = ""; !over.signal.aborted; await delay(SETUP_LOOK_MS, undefined, { signal: over.signal })) {
      const { state, activity = told } = await hub.request("task", { id });
      if (state !== "queued") return;
      if (activity !== told) tell(entrant ? `${entrant}: ${activity}` : activity);
      told = activity;
    }
  };
  const inWorktrees = tasks.filter(({ worktree }) => worktree);
  if (inWorktrees.length > 0)
    withHub((hub) => Promise.all(inWorktrees.map((task) => follow(hub, task)))).catch(() => {});
  return waiting.finally(() => over.abort());
}

/** A hub that does not answer is waited for far longer than a person should go on thinking that the task has stopped. */
export function cancelTask(id: string): Promise<Task> {
  const notice = setTimeout(
    () => tell(`Task ${id} is not cancelled yet, and may still change files. Still trying.`),
    CANCEL_NOTICE_MS,
  );
  return withHub((hub) => hub.request("cancelTask", { id })).finally(() => clearTimeout(notice));
}

export function waitForTask(id: string): Promise<Task> {
  return untilEnded(() => withHub((hub) => hub.request("task", { id, wait: true })));
}
