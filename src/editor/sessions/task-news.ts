import { oneLine } from "../../platform/text";
import { describeVerdict } from "../../protocol/review/review";
import type { Task } from "../../protocol/task";
import { describeProgress } from "../../protocol/worktrees/race";
import { running } from "../commands";
import type { HubLink } from "../hub-link";
import type { LiveSessions } from "../live-sessions";

interface TaskNews {
  text: string;
  actions: Record<string, () => unknown>;
  isBad: boolean;
}

/** What the user is told, and offered, when a task has ended. The last entrant speaks for its race. */
export async function newsOfTask(task: Task, hub: HubLink, liveSessions: LiveSessions): Promise<TaskNews> {
  const { race, review, state } = task;
  const title = oneLine(task.description, 60);
  const entrants = race && !task.resumedFrom ? await hub.request("tasksOfRace", { id: race }).catch(() => []) : [];
  if (entrants.length > 0)
    return {
      text: `The race "${title}" is over: ${describeProgress(entrants)}.`,
      actions: { Compare: running("compareRace", race) },
      isBad: !entrants.some((entrant) => entrant.state === "completed"),
    };
  const openResult = { "Open Result": running("openResult", task) };
  if (review?.verdict)
    return {
      text: `${title}. ${liveSessions.labelOf(task.agent)} ${describeVerdict(review)}.`,
      actions: {
        ...(review.findings?.length && { "Show Findings": running("showReviewed", review.of) }),
        ...openResult,
      },
      isBad: review.verdict !== "approved",
    };
  const asking = hub.request("turns", { id: task.id, task: task.id, onlyRecorded: true });
  const hasChanges = !task.worktree && (await asking.catch(() => [])).some(({ files }) => files.length > 0);
  const wasDenied = task.denied.length > 0;
  const how = state === "completed" || state === "failed" ? state : `was ${state}`;
  return {
    text: `The task "${title}" ${how}${wasDenied ? ", and was denied tools" : ""}. ${oneLine(task.error ?? "", 160)}`.trim(),
    actions: {
      ...openResult,
      ...(task.failure === "check" && { "Check Output": running("showTaskChecks", task) }),
      ...(hasChanges && { Changes: running("showTaskChanges", task) }),
      ...((task.worktree || task.remoteWorktree) &&
        !review &&
        task.failure !== "setup" && { "Apply…": running("applyWorktree", task) }),
      ...(task.failure === "setup" && { "Open in Terminal": running("openWorktreeInTerminal", task) }),
      ...(Boolean(task.sessionId && task.allowable?.length) && { "Allow and Resume": running("allowAndResume", task) }),
    },
    isBad: wasDenied || state !== "completed",
  };
}
