import { join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { summaryOf, type WorktreeRecord } from "../../checkout/worktrees/records";
import type { Worktrees } from "../../checkout/worktrees/worktrees";
import type { Environment } from "../../platform/environment";
import { messageOf } from "../../platform/errors";
import { Emitter } from "../../platform/events";
import { KeyedQueue } from "../../platform/scheduling";
import { stateOfChecks } from "../../protocol/turns/check";
import type { ListedWorktree, WorktreeFigures } from "../../protocol/worktrees/overview";
import type { Worker } from "./workers";

/** Figures are counted again after this time, and later where counting is slow, so that it takes little of a core. */
const FRESH = { ms: 5000, timesTheCounting: 100 };

type Counted = WorktreeFigures | { problem: string };

/** The list of worktrees. Their figures take git a look at every file, so they are counted one at a time and remembered. */
export class WorktreeOverview {
  /** Some figures have changed, or may have. */
  readonly changes = new Emitter();
  private readonly known = new Map<string, { counted: Counted; began: number; freshUntil: number }>();
  private readonly due = new Set<string>();
  private readonly queue = new KeyedQueue();
  /** Those that have been outdated since their counting began. */
  private readonly outdated = new Set<string>();

  constructor(
    private readonly worktrees: Worktrees,
    private readonly workers: () => Map<string, Worker>,
  ) {}

  /** Something has changed files in this worktree, or with no id anywhere. */
  outdate(id?: string): void {
    for (const its of id ? [id] : this.worktrees.records.open.map((record) => record.id)) this.outdated.add(its);
  }

  /** A change in a checkout matters only to the worktrees that have changed the same file. */
  noteChanged(paths: string[]): void {
    for (const { id, path: top, checkout } of this.worktrees.records.open) {
      const { counted } = this.known.get(id) ?? {};
      const files = new Set(counted && "files" in counted ? counted.files.map((file) => join(checkout, file)) : []);
      if (!paths.some((path) => files.has(path) || path.startsWith(top))) continue;
      this.outdate(id);
      this.changes.fire();
    }
  }

  async list(records: WorktreeRecord[], figures: "counted" | "known" | "followed", env: Environment) {
    for (const id of this.known.keys()) if (this.worktrees.records.get(id)?.isRemoved) this.known.delete(id);
    const ready = records.filter(({ id }) => !this.worktrees.preparation.isPreparing(id));
    for (const { id } of ready) {
      if (figures === "counted") await this.count(id, env);
      const isStale = this.outdated.has(id) || performance.now() >= (this.known.get(id)?.freshUntil ?? 0);
      if (figures !== "followed" || !isStale || this.due.has(id)) continue;
      this.due.add(id);
      void this.queue.run("", () => this.count(id, env)).finally(() => this.due.delete(id));
    }
    const workers = records.length > 0 ? this.workers() : undefined;
    // One may have gone while another was counted.
    return records.flatMap(({ id }) => {
      const record = this.worktrees.records.get(id);
      return record && !record.isRemoved ? this.rowOf(record, workers?.get(id)) : [];
    });
  }

  private async count(id: string, env: Environment): Promise<void> {
    const began = performance.now();
    this.outdated.delete(id);
    const counted = await this.worktrees.figures(id, env).catch((error) => ({ problem: messageOf(error) }));
    const now = performance.now();
    // A count that began later has finished first.
    if (began < (this.known.get(id)?.began ?? 0)) return;
    const hasChanged = !isDeepStrictEqual(counted, this.known.get(id)?.counted);
    this.known.set(id, { counted, began, freshUntil: now + FRESH.ms + (now - began) * FRESH.timesTheCounting });
    if (hasChanged || this.outdated.has(id)) this.changes.fire();
  }

  private rowOf(record: WorktreeRecord, { task, session }: Partial<Worker> = {}): ListedWorktree {
    const { id, start, base, setup } = record;
    const detail = this.worktrees.preparation.progress.get(id);
    const hasBegun = session ?? task?.attempts[0];
    const unready = detail
      ? "setting up"
      : setup?.state === "failed" && !hasBegun && task?.state !== "cancelled" && "set-up failed";
    return {
      ...summaryOf(record),
      state: unready || (task?.state ?? session?.state ?? "unused"),
      detail,
      agent: task?.agent ?? session?.agent,
      task: task?.id,
      session: session?.id,
      race: task?.race,
      base: `${start?.name ?? base.slice(0, 7)}${start?.hasChanges ? " with changes" : ""}`,
      baseCommit: start?.commit ?? base,
      checks: task ? stateOfChecks(task.checks) : session?.checkState,
      isApplied: record.landed?.to === base || undefined,
      ...this.known.get(id)?.counted,
    };
  }
}
