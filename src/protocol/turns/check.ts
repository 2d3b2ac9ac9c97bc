import { oneLine } from "../../platform/text";

/** How a text begins with which Handbell keeps a turn from ending. */
export const CONTINUATION_NOTICE = "Handbell: your turn is not over.";
export const APPROVAL_WARNING =
  "A check runs the project's code as the agent left it, with your permissions and outside the agent's sandbox.";

export const NO_CHECKS = 'This project has no checks. Add some under "checks:" in an AGENTS.yaml.';

/** People quote it, as they would a variable. */
export const FILES_PLACEHOLDER = /"\{files\}"|'\{files\}'|\{files\}/g;

export const USUAL_CHECK_SECONDS = 600;
export const MAX_CHECK_SECONDS = 1800;
/** For all the checks that one hook waits for. */
export const CHECKING_WAIT_SECONDS = 3600;
export const CHECK_HOOK_TIMEOUT_SECONDS = CHECKING_WAIT_SECONDS + 60;

export const SETUP_NAME = "worktree set-up";

export const PROBLEM_LEVELS = ["error", "warning"] as const;

/** A test of a turn's work. It has either `run` or `problems`. */
export interface ProjectCheck {
  name: string;
  run?: string;
  problems?: (typeof PROBLEM_LEVELS)[number];
  /** That of its `AGENTS.yaml`, from the project's root, with forward slashes. */
  folder: string;
  match: string[];
  /** `setup`: it is no check, but the command that makes a new worktree ready. */
  when: "end" | "write" | "setup";
  seconds: number;
}

export interface ListedCheck extends ProjectCheck {
  /** `changed` and `removed`: the file differs from what was approved, which stays in force. */
  standing: "approved" | "needs no approval" | "not approved" | "changed" | "removed";
  inForce?: ProjectCheck;
}

export interface CheckList {
  root: string;
  checks: ListedCheck[];
  /** Mistakes in the files that define them. */
  problems: string[];
  /** What is likely not meant, such as a pattern that never matches. */
  warnings: string[];
  /** Names what is listed, so that nothing else is approved. */
  digest: string;
}

/** A line such as `file:line: message`. */
export interface CheckFinding {
  path: string;
  line: number;
  message: string;
}

export interface CheckResult {
  name: string;
  passed: boolean;
  output: string;
  /** `failed before`: with nothing but errors that were there before the turn, or are in another agent's files. */
  outcome: "passed" | "failed" | "failed before" | "could not start" | "not checked" | "not approved";
}

/** The latest checks of one session or task. */
export interface CheckReport {
  session?: { agent: string; id: string };
  task?: string;
  root: string;
  results: (CheckResult & { findings: CheckFinding[] })[];
}

export type CheckState = "checking" | "passed" | "failed" | "not checked";

export const isSetup = ({ when }: Pick<ProjectCheck, "when">) => when === "setup";

export function isFailure({ outcome }: CheckResult): boolean {
  return outcome === "failed" || outcome === "failed before" || outcome === "could not start";
}

export function stateOfChecks(results: CheckResult[] = []): CheckState | undefined {
  if (results.length === 0) return undefined;
  return results.some(isFailure) ? "failed" : results.every(({ passed }) => passed) ? "passed" : "not checked";
}

export function describeCheckState(state: CheckState | undefined): string | undefined {
  return state === "passed" || state === "failed" ? `checks ${state}` : state;
}

export function describeResults(results: CheckResult[], { withOutputOfPassed = false } = {}): string {
  return results
    .map(({ name, outcome, output, passed }) =>
      `${name}: ${outcome}\n${passed && !withOutputOfPassed ? "" : output}`.trim(),
    )
    .join("\n\n");
}

/** All of the command, since a person approves by this. */
export function describeCheck({ name, run, problems, folder, match, when }: ProjectCheck): string {
  const deed = run
    ? `runs ${/[\p{Cc}\p{Cf}]/u.test(run) ? spelledOut(run) : run}`
    : `looks for the editor's ${problems}s`;
  if (when === "setup") return `${name}: in each new worktree, ${deed}`;
  const scope = match.length > 0 ? ` to ${oneLine(match.join(", "), 1000)}` : "";
  const moment = when === "write" ? "each write" : "a turn's changes";
  return `${oneLine(name)}: after ${moment}${scope}${folder ? `, in ${oneLine(folder)}` : ""}, ${deed}`;
}

function spelledOut(text: string): string {
  return JSON.stringify(text).replace(/[\p{Cc}\p{Cf}]/gu, (hidden) => `\\u{${hidden.codePointAt(0)?.toString(16)}}`);
}

export function awaitsApproval({ standing }: ListedCheck): boolean {
  return standing !== "approved" && standing !== "needs no approval";
}

export function describeListed(check: ListedCheck): string {
  const former =
    check.standing === "changed" && check.inForce ? `\n  Still in force: ${describeCheck(check.inForce)}` : "";
  const standing = check.standing === "removed" ? "removed, and still in force" : check.standing;
  return `[${standing}] ${describeCheck(check)}${former}`;
}

/** Those that `earlier` does not account for. The same error once more is a new one. */
export function notAmong<One>(all: One[], earlier: string[], keyOf: (one: One) => string): One[] {
  const left = new Map([...Map.groupBy(earlier, (key) => key)].map(([key, its]) => [key, its.length]));
  return all.filter((one) => {
    const times = left.get(keyOf(one)) ?? 0;
    left.set(keyOf(one), times - 1);
    return times <= 0;
  });
}
