import { join, relative } from "node:path";
import type { Environment } from "../../platform/environment";
import { statOf } from "../../platform/files";
import { KeyedQueue } from "../../platform/scheduling";
import { type CheckReport, notAmong, type ProjectCheck } from "../../protocol/check";
import type { ProblemsSeen } from "../../protocol/requests/checks";
import { remember } from "../recent";
import { keyOfCheck } from "./check-approvals";
import { FILES_PLACEHOLDER, runCheckCommand } from "./check-command";
import { errorsIn, findingsIn } from "./check-output";
import type { DueCheck } from "./project-checks";

const MAX_REMEMBERED_CHECKS = 200;
const MAX_RUNS_OF_A_CHECK = 20;
const OLD_ERRORS = "[Errors that were there before this turn are left out.]";

export type Result = CheckReport["results"][number] & {
  /** The output without the errors that were there before. */
  news?: string;
};

/** Where and for whom checks run. */
export interface Occasion {
  root: string;
  env: Environment;
  cancelled: AbortSignal;
  /** Errors that a check had before this time are not the agent's. */
  turnStartedAt?: number;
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
  private readonly runs = new Map<string, { at: number; errors: string[] }[]>();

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
        ? this.command(check, present, occasion)
        : this.problems(check, present, occasion));
      return [isWanted ? result : this.withHistory(key, result, occasion)];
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
    const { findings, unseen } = await this.lookForProblems(files, check.problems ?? "error", occasion);
    const lines = [
      ...findings.map(({ path, line, message }) => `${relative(occasion.root, path)}:${line}: ${message}`),
      ...unseen.map(({ path, reason }) => `${relative(occasion.root, path)} was not checked. ${reason}`),
    ];
    const outcome = findings.length > 0 ? "failed" : unseen.length > 0 ? "not checked" : "passed";
    return { ...resultOf(check, outcome, lines.join("\n")), findings };
  }

  private withHistory(key: string, result: Result, { turnStartedAt = 0 }: Occasion): Result {
    if (result.outcome !== "passed" && result.outcome !== "failed") return result;
    const runs = this.runs.get(key) ?? [];
    const earlier = runs.findLast(({ at }) => at < turnStartedAt)?.errors ?? [];
    const errors = result.passed ? [] : errorsIn(result.output);
    remember(this.runs, key, [...runs, { at: Date.now(), errors }].slice(-MAX_RUNS_OF_A_CHECK), MAX_REMEMBERED_CHECKS);
    const fresh = notAmong(errors, earlier, (error) => error);
    if (fresh.length === errors.length) return result;
    if (fresh.length === 0) return { ...result, outcome: "failed before" };
    const rest = notAmong(result.output.split("\n"), earlier, (line) => errorsIn(line)[0] ?? "\0");
    return { ...result, news: [...rest, OLD_ERRORS].join("\n") };
  }
}

export function resultOf({ name }: ProjectCheck, outcome: Result["outcome"], output: string): Result {
  return { name, passed: outcome === "passed", output, outcome, findings: [] };
}
