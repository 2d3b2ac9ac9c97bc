import { randomBytes } from "node:crypto";
import { HandbellError, messageOf } from "../../platform/errors";
import { KeyedQueue } from "../../platform/scheduling";
import { oneLine } from "../../platform/text";
import type { RaceRequest } from "../../protocol/requests/tasks";
import { hasEnded, type Task } from "../../protocol/task";
import { latestOfEntrants, MAX_ENTRANTS } from "../../protocol/worktrees/race";
import type { Delegator } from "../delegation/delegator";
import type { Draft } from "../draft";
import type { Launcher } from "../launcher";
import type { Tasks } from "../tasks";

/** Gives one job to several agents. A race is nothing but the tasks that carry its id, so it lasts as they do. */
export class Races {
  /** Those whose entrants are not all queued yet. */
  private readonly starting = new Map<string, AbortController>();
  private readonly queue = new KeyedQueue();

  constructor(
    private readonly tasks: Tasks,
    private readonly launcher: Launcher,
  ) {}

  async start({ entrants, base, withChanges, ...job }: RaceRequest, by: Delegator): Promise<Task[]> {
    if (entrants.length < 2 || entrants.length > MAX_ENTRANTS)
      throw new HandbellError(
        "usage",
        `A race has from 2 to ${MAX_ENTRANTS} entrants, as in --agent claude --agent pi. This one has ${entrants.length}.`,
      );
    const race = `r-${randomBytes(4).toString("hex")}`;
    const drafts: Draft[] = [];
    for (const { agent, model } of entrants) {
      const { draft } = await this.launcher.draftOf({ ...job, agent, models: model ? [model] : undefined }, by);
      const name = [draft.agent.id, model].filter(Boolean).join(":");
      const namesakes = drafts.filter(({ entrant }) => entrant?.replace(/ #\d+$/, "") === name).length;
      drafts.push({ ...draft, race, entrant: namesakes > 0 ? `${name} #${namesakes + 1}` : name });
    }
    const cancelling = new AbortController();
    this.starting.set(race, cancelling);
    try {
      return await this.launcher.inWorktrees.launchAlike(by, drafts, { base, withChanges }, async (enter) => {
        const [queued, failures]: [Task[], { draft: Draft; error: unknown }[]] = [[], []];
        for (const draft of drafts)
          if (!cancelling.signal.aborted)
            await enter(draft).then(
              (task) => queued.push(task),
              (error) => failures.push({ draft, error }),
            );
        const [first] = queued;
        if (!first) throw failures[0]?.error;
        const notes = failures.map(
          ({ draft, error }) => `${draft.entrant} could not enter the race: ${messageOf(error)}`,
        );
        if (notes.length > 0) this.tasks.amend(first.id, { notes: [...first.notes, ...notes] });
        return queued;
      });
    } finally {
      this.starting.delete(race);
      this.tasks.changes.fire();
    }
  }

  /** So that of two entrants that are kept at once, the second is found discarded. */
  oneAtATime<Result>(id: string, job: () => Promise<Result>): Promise<Result> {
    return this.queue.run(id, job);
  }

  /** Every task, also those that were resumed. */
  tasksOf(id: string): Task[] {
    const its = [...this.tasks.records.all.values()].map(({ task }) => task).filter(({ race }) => race === id);
    if (its.length > 0) return its;
    throw new HandbellError("usage", `There is no race "${oneLine(id)}". "handbell task list --all" lists them.`);
  }

  async waitFor(id: string, isAbandoned: () => boolean): Promise<void> {
    let its = this.tasksOf(id);
    const isOver = () => {
      // All tasks are gone through only when it seems to be over.
      if (this.starting.has(id) || its.some(({ state }) => !hasEnded(state))) return false;
      its = its.some((task) => this.tasks.records.all.has(task.id)) ? this.tasksOf(id) : its;
      return its.every(({ state }) => hasEnded(state));
    };
    await this.tasks.changes.until(() => isAbandoned() || isOver());
  }

  async cancel(id: string, permit: (task: Task) => void): Promise<Task[]> {
    const cancelAll = () => Promise.all(this.tasksOf(id).map((task) => this.tasks.cancel(task)));
    this.tasksOf(id).forEach(permit);
    this.starting.get(id)?.abort();
    await cancelAll();
    await this.tasks.changes.until(() => !this.starting.has(id));
    await cancelAll();
    return latestOfEntrants(this.tasksOf(id));
  }
}
