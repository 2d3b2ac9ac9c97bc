import { count } from "../../platform/text";
import { hasEnded, type Task } from "../task";
import type { ListedWorktree } from "./overview";
import type { Application } from "./worktree";

export const MAX_ENTRANTS = 8;

/** One agent's attempt. `task` is the latest, if the attempt has been resumed. */
export interface Entrant {
  name: string;
  task: Task;
  /** Absent once it has been applied or discarded. */
  worktree?: ListedWorktree;
  /** What has become of a worktree that is gone. */
  fate?: "kept" | "discarded";
  worktreeId?: string;
  /** Of all its tasks, without the set-up. */
  seconds?: number;
  tokens?: number;
  costUsd?: number;
  isCostEstimated?: boolean;
}

export interface Race {
  id: string;
  description: string;
  entrants: Entrant[];
}

export interface Keeping extends Application {
  /** The other entrants' worktrees. */
  discarded: string[];
  /** Why some of those are still there. */
  problems: string[];
}

/** No task's id can begin so. */
export const isRaceId = (id: string) => id.startsWith("r-");

/** From `agent` or `agent:model`. A model's own name may hold colons. */
export function entrantNamed(name: string): { agent: string; model?: string } {
  const [agent = "", ...model] = name.split(":");
  return { agent, model: model.length > 0 ? model.join(":") : undefined };
}

/** Of the tasks of one race, each entrant's latest, in the order of entry. */
export function latestOfEntrants(tasks: Task[]): Task[] {
  const inOrder = tasks.toSorted((a, b) => a.createdAt.localeCompare(b.createdAt));
  return [...new Map(inOrder.map((task) => [task.entrant, task])).values()];
}

export function describeProgress(tasks: Task[]): string {
  const entrants = latestOfEntrants(tasks);
  const unfinished = entrants.filter(({ state }) => !hasEnded(state)).length;
  const completed = entrants.filter(({ state }) => state === "completed").length;
  return unfinished > 0
    ? `${unfinished} of ${entrants.length} at work`
    : `${completed} of ${entrants.length} completed`;
}

export function describeCostOf({ costUsd, isCostEstimated }: Entrant): string {
  if (costUsd === undefined) return "unknown";
  return `${isCostEstimated ? "~" : ""}$${costUsd.toFixed(costUsd > 0 && costUsd < 0.01 ? 4 : 2)}`;
}

export function describeTimeOf({ seconds }: Entrant): string | undefined {
  if (seconds === undefined) return undefined;
  return seconds < 60 ? `${seconds}s` : `${Math.floor(seconds / 60)}m ${seconds % 60}s`;
}

export function describeDiscarding({ discarded, problems }: Keeping): string {
  const gone =
    discarded.length > 0 ? [`Discarded ${count(discarded.length, "other worktree")}, which can be restored.`] : [];
  return [...gone, ...problems].join(" ");
}
