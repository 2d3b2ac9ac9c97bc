import { Emitter } from "../../platform/events";
import { type CheckReport, type CheckState, stateOfChecks } from "../../protocol/turns/check";
import { remember } from "../recent";

const MAX_REPORTS = 50;

/** Whose checks are running, and how the last ones went. An owner is a session or a task, as in the log of turns. */
export class CheckBoard {
  readonly changes = new Emitter();
  private readonly running = new Map<string, Set<AbortController>>();
  private readonly reports = new Map<string, CheckReport>();

  get all(): CheckReport[] {
    return [...this.reports.values()];
  }

  isChecking(owner: string): boolean {
    return this.running.has(owner);
  }

  stateOf(owner: string): CheckState | undefined {
    return this.isChecking(owner) ? "checking" : stateOfChecks(this.reports.get(owner)?.results);
  }

  async whileChecking<Result>(owner: string, gone: AbortSignal, job: (cancelled: AbortSignal) => Promise<Result>) {
    const controller = new AbortController();
    const all = (this.running.get(owner) ?? new Set()).add(controller);
    this.running.set(owner, all);
    this.changes.fire();
    try {
      return await job(AbortSignal.any([gone, controller.signal]));
    } finally {
      all.delete(controller);
      if (all.size === 0) this.running.delete(owner);
      this.changes.fire();
    }
  }

  cancel(owner: string): void {
    for (const controller of this.running.get(owner) ?? []) controller.abort();
  }

  /** A later run of a check in the same project outdates the places that an earlier one has named. */
  post(owner: string, report: CheckReport): void {
    const ran = report.results.filter(({ outcome }) => !outcome.startsWith("not")).map(({ name }) => name);
    for (const { root, results } of this.reports.values())
      for (const result of results) if (root === report.root && ran.includes(result.name)) result.findings = [];
    remember(this.reports, owner, report, MAX_REPORTS);
    this.changes.fire();
  }

  clear(owner: string): void {
    if (this.reports.delete(owner)) this.changes.fire();
  }
}
