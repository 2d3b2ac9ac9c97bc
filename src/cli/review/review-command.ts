import { type Command, InvalidArgumentError } from "commander";
import { describeVerdict } from "../../protocol/review/review";
import { describeEnd } from "../../protocol/task";
import { EXIT_CODES, print, tell } from "../output";
import { queueAndWait } from "../tasks/following";

export function addReviewCommand(program: Command): void {
  program
    .command("review")
    .description("have another agent review some work; exit 1 unless it approves")
    .argument("<id>", "of a worktree, a task or a session")
    .option("--agent <agent>", "the reviewer (default: another agent than the author)")
    .option("--model <model>", "the reviewer's model")
    .option("--turn <number>", "only this turn of a session", turnNumber)
    .option("--background", "print the reviewer's task at once rather than wait for it")
    .action(async (id: string, { agent: reviewer, ...options }, command: Command) => {
      const { task, hasWaited } = await queueAndWait((hub) =>
        hub.request("requestReview", { id, reviewer, ...options }),
      );
      if (!hasWaited) return print(command, task, () => task.id);
      const { verdict = null, findings = [] } = task.review ?? {};
      const result = { verdict, findings, answer: task.response, agent: task.agent, task: task.id, error: task.error };
      print(command, result, () => task.response ?? "");
      tell(task.review?.verdict ? `The reviewer ${describeVerdict(task.review)}.` : describeEnd(task));
      if (findings.length > 0) tell(`To keep, drop or send them: handbell comments list ${id}`);
      if (verdict !== "approved") process.exitCode = EXIT_CODES.failed;
    });
}

function turnNumber(text: string): number {
  if (!/^[1-9]\d{0,8}$/.test(text)) throw new InvalidArgumentError('It must be a number that "handbell turns" lists.');
  return Number(text);
}
