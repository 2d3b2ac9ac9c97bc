import type { WorktreeRecords } from "../../checkout/worktrees/records";
import { rootOf } from "../../context/rules/rulebook";
import { HandbellError, unlessItFails } from "../../platform/errors";
import { oneLine } from "../../platform/text";
import type { Subject } from "../../protocol/review/comment";
import type { Listing } from "../../sessions/listing";
import type { Tracker } from "../../sessions/tracker";
import type { Tasks } from "../../tasks/tasks";
import type { Worker } from "../worktrees/workers";

interface Dependencies {
  tracker: Tracker;
  listing: Listing;
  tasks: Tasks;
  worktreeRecords: WorktreeRecords;
  workers(): Map<string, Worker>;
}

export interface Target {
  id: string;
  agent?: string;
}

/** Finds what an id stands for, where it may be that of a worktree, a task or a session. */
export class Subjects {
  constructor(private readonly dependencies: Dependencies) {}

  /** What the id itself names. */
  async named({ id, agent }: Target): Promise<Subject> {
    const { worktreeRecords, tasks, tracker, listing } = this.dependencies;
    if (worktreeRecords.get(id)) return { kind: "worktree", id };
    if (tasks.records.all.has(id)) return { kind: "task", id };
    await tracker.refresh();
    const [task, name] = [unlessItFails(() => tasks.find(id).task), unlessItFails(() => listing.find({ id, agent }))];
    if (name && (!task || name.id === id)) return { kind: "session", id: name.id, agent: name.agent.id };
    if (task && !name) return { kind: "task", id: task.id };
    throw new HandbellError(
      "usage",
      task
        ? `"${oneLine(id)}" fits a task and a session. Give more of it.`
        : `"${oneLine(id)}" is no worktree, task or session, or it is the start of more than one id. "handbell worktree list", "handbell task list" and "handbell sessions" list them.`,
    );
  }

  /** The worktree that it works in, if that is still there, so that all comments for one agent are in one batch. */
  async find(target: Target): Promise<Subject> {
    const subject = await this.named(target);
    const id = this.dependencies.worktreeRecords.openIdAt(this.describe(subject).folder);
    return id ? { kind: "worktree", id } : subject;
  }

  /** `top` is the folder that its diff's paths are from. Throws if it is gone. */
  describe(subject: Subject): { title: string; folder: string; top: string } {
    const record = subject.kind === "worktree" ? this.dependencies.worktreeRecords.get(subject.id) : undefined;
    if (record) return { title: record.label, folder: record.path, top: record.path };
    const { task, session } = this.workerOf(subject);
    const { cwd } = task ?? session;
    return { title: task?.description ?? session?.title ?? "", folder: cwd, top: rootOf(cwd) };
  }

  workerOf({ kind, id, agent }: Subject): Worker {
    const { tasks, listing, workers } = this.dependencies;
    if (kind === "task") return { task: tasks.find(id).task };
    if (kind === "session") return { session: listing.describe(listing.find({ id, agent })) };
    const worker = workers().get(id);
    if (worker) return worker;
    throw new HandbellError(
      "refused",
      `No task or session has worked in the worktree ${id}, so there is no agent to tell.`,
    );
  }
}
