import { askedForAllowable, describeDenials, type Task } from "../../protocol/task";
import { describeResults } from "../../protocol/turns/check";

export function describeAllowing(task: Task): string | undefined {
  const { id, sessionId, allowable = [] } = task;
  if (!sessionId || allowable.length === 0) return undefined;
  const resume = `handbell task resume ${id} "Go on" --allow`;
  return askedForAllowable(task)
    ? `To allow and resume: ${resume} ${allowable.join(" ")}`
    : `It ran without ${allowable.join(", ")}. To allow some and resume: ${resume} ${allowable[0]}`;
}

export function describeTask(task: Task): string {
  const attempts = task.attempts.map(
    ({ model = "default", state = "running", failure }) => `${model}: ${failure ?? state}`,
  );
  const facts = {
    Task: `${task.id} (${task.description})`,
    State: [task.state, task.activity].filter(Boolean).join(": "),
    Asks: task.questions?.map(({ id, summary }) => `${summary} (handbell questions ${id})`).join("; "),
    Runs: [task.subagent, task.agent, task.model, task.executionMode, task.pid && `pid ${task.pid}`]
      .filter(Boolean)
      .join(" · "),
    Folder: task.host ? `${task.host}:${task.cwd}` : task.cwd,
    Worktree: task.worktree,
    Race: task.race,
    Delivery: task.delivery,
    Session: task.sessionId,
    Tokens: task.tokens?.toLocaleString("en"),
    Attempts: attempts.length > 1 ? attempts.join(", ") : undefined,
    Log: task.log,
  };
  const lines = Object.entries(facts).flatMap(([label, value]) => (value ? `${label.padEnd(9)} ${value}` : []));
  return [
    lines.join("\n"),
    ...task.notes,
    describeResults(task.checks ?? []),
    describeDenials(task),
    describeAllowing(task),
    task.error,
    task.response,
  ]
    .filter(Boolean)
    .join("\n\n");
}
