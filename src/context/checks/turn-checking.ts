import { Emitter } from "../../platform/events";
import { type CheckReport, CONTINUATION_NOTICE } from "../../protocol/turns/check";
import { listFiles } from "../../protocol/worktrees/worktree";
import type { CheckBoard } from "./check-board";
import { usefulPartOf } from "./check-output";
import { type CheckRunner, type Occasion, type Result, resultOf } from "./check-runner";
import type { DueCheck, Work } from "./project-checks";

/** Claude Code takes little more from a hook. */
const MAX_FEEDBACK_CHARACTERS = 8000;
const NOT_APPROVED = 'It runs once a person has approved it, in the editor or with "handbell checks approve".';
const ANSWER_AGAIN = "Then give your whole answer again, since only your last answer is passed on.";

/** The session or task whose work is checked. */
export interface Checked extends Pick<CheckReport, "session" | "task"> {
  owner: string;
}

/** Runs the checks of an agent's work, shows how they went, and words the failures for the agent. */
export class TurnChecking {
  /** Gives the root of a project whose checks are not approved as they are written now. */
  readonly wantsApproval = new Emitter<string>();

  constructor(
    private readonly runner: CheckRunner,
    private readonly board: CheckBoard,
  ) {}

  /** `occasion.cancelled` says that the agent waits no longer. */
  check({ owner, ...who }: Checked, { due, unapproved, hasOutdated }: Work, occasion: Occasion) {
    const { root } = occasion;
    if (unapproved.length > 0 || hasOutdated) this.wantsApproval.fire(root);
    const run = async (cancelled: AbortSignal) => {
      const ran = await this.runner.runAll(due, { ...occasion, cancelled });
      const results = [...ran, ...unapproved.map((check) => resultOf(check, "not approved", NOT_APPROVED))];
      this.board.post(owner, { ...who, root, results: results.map(({ news, ...result }) => result) });
      return { results, wasCancelled: cancelled.aborted };
    };
    return due.length > 0 ? this.board.whileChecking(owner, occasion.cancelled, run) : run(occasion.cancelled);
  }
}

/** Nothing unless there is something for the agent to mend. */
export function describeFailures(results: Result[], due: DueCheck[]): string | undefined {
  const failures = results.filter(({ outcome }) => outcome === "failed");
  const texts = failures.map(({ name, output, news = output }) => {
    const command = due.find(({ check }) => check.name === name)?.check.run;
    const useful = usefulPartOf(news, MAX_FEEDBACK_CHARACTERS / failures.length);
    return `The check "${name}"${command && command !== name ? ` (${command})` : ""} fails:\n${useful}`;
  });
  return texts.join("\n\n") || undefined;
}

interface Reasons {
  failures?: string;
  /** Changed files whose author is not known. */
  doubtful?: string[];
  rules?: string;
}

/** What keeps a turn from ending, if anything does. */
export function continuationFor({ failures, doubtful = [], rules }: Reasons): string | undefined {
  const parts = [
    failures && `${failures}\n\nMend the cause, and do not weaken the check. If you cannot, say so.`,
    failures &&
      doubtful.length > 0 &&
      `Someone else may have changed these files. If you did not, leave them alone and say so:\n${listFiles(doubtful)}`,
    rules &&
      `You have changed files that have rules which you were not shown. Adjust the files if need be.\n\n${rules}`,
  ].filter(Boolean);
  return parts.length > 0 ? [CONTINUATION_NOTICE, ...parts, ANSWER_AGAIN].join("\n\n") : undefined;
}
