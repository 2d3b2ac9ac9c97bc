import { duration, oneLine } from "../platform/text";
import { describeVerdict } from "../protocol/review/review";
import { describeDenials, hasEnded, type Task, type TaskState } from "../protocol/task";
import { describeCheckState, stateOfChecks } from "../protocol/turns/check";
import { usageOf } from "./plain-text";
import { withCount } from "./session-look";

export const TASK_LOOKS: Record<TaskState, { icon: string; color: string }> = {
  queued: { icon: "clock", color: "descriptionForeground" },
  running: { icon: "loading~spin", color: "charts.blue" },
  retrying: { icon: "sync~spin", color: "list.warningForeground" },
  completed: { icon: "pass", color: "testing.iconPassed" },
  failed: { icon: "error", color: "testing.iconFailed" },
  cancelled: { icon: "circle-slash", color: "descriptionForeground" },
  killed: { icon: "zap", color: "testing.iconFailed" },
  lost: { icon: "question", color: "list.warningForeground" },
};

/** Seconds are not counted while it runs, since each would redraw its row and could take a click with it. */
function timeOf({ startedAt, endedAt }: Task): string | undefined {
  if (!startedAt) return undefined;
  const elapsed = (endedAt ? Date.parse(endedAt) : Date.now()) - Date.parse(startedAt);
  return endedAt || elapsed >= 60_000 ? duration(elapsed) : "<1m";
}

/** What it is doing or how it ended, then what it is. */
export function captionOfTask(task: Task): string {
  const { state, activity, error, review, denied, pid } = task;
  const answer = review?.verdict ? describeVerdict(review) : task.response;
  const ending = state === "completed" ? (denied.length > 0 ? "denied tools" : answer) : error && `${state}: ${error}`;
  const asked = task.questions && `needs you · ${withCount(task.questions[0]?.summary, task.questions.length)}`;
  const now = oneLine((hasEnded(state) ? ending : (asked ?? activity)) || state, 60);
  const facts = [
    task.delivery === "queued" && "answer queued",
    state === "completed" && describeCheckState(stateOfChecks(task.checks)),
    task.host && `on ${task.host}`,
    now,
    (task.worktree || task.remoteWorktree) && "worktree",
    timeOf(task),
    usageOf({ tokens: task.tokens }),
    task.subagent,
    task.agent,
    task.model,
    task.executionMode,
  ];
  return [...facts, pid && !hasEnded(state) && `pid ${pid}`, task.id].filter(Boolean).join(" · ");
}

export function factsOfTask(task: Task): Record<string, string | undefined> {
  const attempts = task.attempts.map(
    ({ model = "default model", state = "running", failure }) => `${model} (${failure ?? state})`,
  );
  return {
    State: [task.state, task.activity].filter(Boolean).join(" – "),
    Subagent: `${task.subagent} on ${[task.agent, task.model].filter(Boolean).join(", ")}`,
    Mode: [task.executionMode, task.pid && `pid ${task.pid}`].filter(Boolean).join(", "),
    Folder: task.host ? `${task.host}:${task.cwd}` : task.cwd,
    "Reports back":
      task.delivery &&
      { pending: "when it ends", queued: "queued, and not yet received", delivered: "delivered" }[task.delivery],
    Time: timeOf(task),
    Used: usageOf(task),
    Attempts: attempts.length > 1 ? attempts.join(", then ") : undefined,
    Checks: task.checks?.map(({ name, outcome }) => `${name} ${outcome}`).join(", "),
    Denied: describeDenials(task),
    Note: task.notes.join(" ") || undefined,
    "Resumed from": task.resumedFrom,
    Id: task.id,
  };
}
