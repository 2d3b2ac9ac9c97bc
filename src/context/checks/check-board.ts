import { randomUUID } from "node:crypto";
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
    const ran = new Map(
      report.results.flatMap((result) => (result.outcome.startsWith("not") ? [] : [[result.name, result]])),
    );
    // A person's run is of the whole project, so what passes there fails for no session either.
    const isWhole = !report.session && !report.task;
    for (const earlier of this.all.filter(({ root }) => root === report.root))
      earlier.results = earlier.results.map((result) => {
        const later = ran.get(result.name);
        if (!later) return result;
        return isWhole && later.passed ? later : { ...result, findings: [] };
      });
    remember(this.reports, owner, report, MAX_REPORTS);
    this.changes.fire();
  }

  /** Takes the verdict from its owner. The places that it has named stay until their check runs again. */
  clear(owner: string): void {
    const { root, results = [] } = this.reports.get(owner) ?? {};
    if (!root) return;
    this.reports.delete(owner);
    if (results.some(({ findings }) => findings.length > 0))
      remember(this.reports, randomUUID(), { root, results }, MAX_REPORTS);
    this.changes.fire();
  }

  /** What was found in these files, by their absolute paths, no longer holds. Nor does their owner's verdict. */
  noteUndone(owner: string, paths: string[]): void {
    const undone = new Set(paths);
    for (const result of this.all.flatMap(({ results }) => results))
      result.findings = result.findings.filter(({ path }) => !undone.has(path));
    this.clear(owner);
    this.changes.fire();
  }
}
