import { join, relative } from "node:path";
import type { Environment } from "../../platform/environment";
import { statOf } from "../../platform/files";
import { KeyedQueue } from "../../platform/scheduling";
import type { ProblemsSeen } from "../../protocol/requests/checks";
import { type CheckReport, FILES_PLACEHOLDER, type ProjectCheck } from "../../protocol/turns/check";
import { keyOfCheck } from "./check-approvals";
import { runCheckCommand } from "./check-command";
import { findingsIn } from "./check-output";
import { type Excuses, OldErrors } from "./old-errors";
import type { DueCheck } from "./project-checks";

export type Result = CheckReport["results"][number] & {
  /** The output without the errors that are not from the turn. */
  news?: string;
};

/** Where and for whom checks run. */
export interface Occasion extends Excuses {
  root: string;
  env: Environment;
  cancelled: AbortSignal;
}

/** Asks a window what its language services say of these files, beyond what they said at that time. */
export type LookForProblems = (
  paths: string[],
  level: NonNullable<ProjectCheck["problems"]>,
  occasion: Occasion,
) => Promise<ProblemsSeen>;

/** Runs checks, and remembers what each has found. */
export class CheckRunner {
  private readonly queue = new KeyedQueue();
  private readonly oldErrors = new OldErrors();

  constructor(private readonly lookForProblems: LookForProblems) {}

  /** One after another, since they may share a build folder. */
  async runAll(due: DueCheck[], occasion: Occasion): Promise<Result[]> {
    const results: Result[] = [];
    for (const one of due) results.push(...(await this.inItsTurn(one, occasion)));
    return results;
  }

  private inItsTurn({ check, files, isWanted }: DueCheck, occasion: Occasion): Promise<Result[]> {
    const key = `${occasion.root}\0${keyOfCheck(check)}\0${check.run}`;
    const { cancelled } = occasion;
    const { promise, resolve, reject } = Promise.withResolvers<Result[]>();
    // An interruption does not wait for another agent's run.
    const giveUp = () => resolve([resultOf(check, "not checked", "It was interrupted.")]);
    cancelled.addEventListener("abort", giveUp);
    if (cancelled.aborted) giveUp();
    const run = async () => {
      cancelled.removeEventListener("abort", giveUp);
      const present = files?.filter((path) => statOf(path)?.isFile());
      const needsFiles = check.problems || check.run?.match(FILES_PLACEHOLDER);
      if (cancelled.aborted || (needsFiles && present?.length === 0)) return [];
      const result = await (check.run
        ? this.command(check, needsFiles ? present : files, occasion)
        : this.problems(check, present, occasion));
      const cwd = check.run ? join(occasion.root, check.folder) : occasion.root;
      return [isWanted ? result : this.judged(key, result, { cwd, onlyOf: needsFiles ? files : undefined }, occasion)];
    };
    this.queue.run(key, run).then(resolve, reject);
    return promise;
  }

  private async command(check: ProjectCheck, files: string[] | undefined, { root, env, cancelled }: Occasion) {
    const cwd = join(root, check.folder);
    const command = { run: check.run ?? "", cwd, files: files ?? [cwd], env, seconds: check.seconds };
    const { outcome, output } = await runCheckCommand(command, cancelled);
    return { ...resultOf(check, outcome, output), findings: outcome === "failed" ? findingsIn(output, cwd) : [] };
  }

  private async problems(check: ProjectCheck, files: string[] | undefined, occasion: Occasion): Promise<Result> {
    if (!files)
      return resultOf(check, "not checked", "It looks at the files that a turn has changed, and none are known.");
    const seen = await this.lookForProblems(files, check.problems ?? "error", occasion);
    const { unmended = [], unseen } = seen;
    const findings = seen.findings.length > 0 ? seen.findings : unmended;
    const lines = [
      ...findings.map(({ path, line, message }) => `${relative(occasion.root, path)}:${line}: ${message}`),
      ...unseen.map(({ path, reason }) => `${relative(occasion.root, path)} was not checked. ${reason}`),
    ];
    const failure = findings === unmended ? "failed before" : "failed";
    const outcome = findings.length > 0 ? failure : unseen.length > 0 ? "not checked" : "passed";
    return { ...resultOf(check, outcome, lines.join("\n")), findings };
  }

  private judged(key: string, result: Result, run: { cwd: string; onlyOf?: string[] }, occasion: Occasion): Result {
    if (result.outcome !== "passed" && result.outcome !== "failed") return result;
    const news = this.oldErrors.newsIn(key, { ...run, output: result.passed ? "" : result.output }, occasion);
    if (result.passed) return result;
    return news === undefined ? { ...result, outcome: "failed before" } : { ...result, news };
  }
}

export function resultOf({ name }: ProjectCheck, outcome: Result["outcome"], output: string): Result {
  return { name, passed: outcome === "passed", output, outcome, findings: [] };
}
