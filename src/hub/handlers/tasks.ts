import { agentNamed } from "../../agents";
import { HandbellError } from "../../platform/errors";
import { describeToolCall } from "../../protocol/policy";
import type { taskRequests } from "../../protocol/requests/tasks";
import { hasEnded, type Task } from "../../protocol/task";
import { latestOfEntrants } from "../../protocol/worktrees/race";
import { ANSWER_WITHIN_MS } from "../../sessions/questions/queue";
import { CWD_NEEDS_SYNC } from "../../tasks/delegation/delegation-mode";
import { workspaceOf } from "../../transcripts/workspace-scope";
import type { Caller } from "../caller";
import type { HubHandlers } from "../dispatcher";
import type { Services } from "../services";
import { askerForTask } from "../session-directory";
import { followTranscriptOfTask } from "../task-transcripts";

const BRIEF_CHARACTERS = 300;

type Dependencies = Pick<
  Services,
  | "tasks"
  | "launcher"
  | "races"
  | "authority"
  | "followUps"
  | "questions"
  | "announcements"
  | "windows"
  | "tracker"
  | "listing"
>;

export function taskHandlers(
  { tasks, launcher, races, authority, followUps, questions, announcements, windows, tracker, listing }: Dependencies,
  caller: Caller,
): HubHandlers<typeof taskRequests> {
  caller.peer.onClose(() => caller.pid && tasks.changes.fire());

  const withQuestions = (task: Task): Task => ({ ...task, questions: questions.ofTask(task.id) });
  return {
    runTask: async (request, identify) => launcher.spawn(request, await identify()),
    resumeTask: async ({ id, ...request }, identify) => {
      if (request.cwd && request.background) throw new HandbellError("usage", CWD_NEEDS_SYNC);
      return launcher.resume(tasks.find(id), request, await identify());
    },
    retryTask: async ({ id }, identify) => launcher.retry(tasks.find(id), await identify()),
    runRace: async (request, identify) => races.start(request, await identify()),
    tasksOfRace: async ({ id, wait }) => {
      if (wait) await races.waitFor(id, () => caller.peer.isClosed);
      const latest = latestOfEntrants(races.tasksOf(id));
      if (wait && !caller.peer.isClosed) for (const task of latest) if (!task.background) announcements.settle(task.id);
      return latest.map(withQuestions);
    },
    cancelRace: async ({ id }, identify) => {
      const by = await identify();
      return races.cancel(id, (task) => authority.requireDescendant(by, task, "cancel"));
    },
    task: async ({ id, wait, timeoutMs }, identify) => {
      const { task } = tasks.find(id);
      await authority.permitReading(caller, identify, task);
      if (!wait && task.delivery !== "pending" && task.delivery !== "queued") return withQuestions(task);
      const by = await identify();
      if (wait)
        await tasks.waitFor(task, { waiter: by.parent?.task.id, timeoutMs, isAbandoned: () => caller.peer.isClosed });
      if (!caller.peer.isClosed) followUps.collected(task, by);
      if (!caller.peer.isClosed && wait && !task.background) announcements.settle(task.id);
      return withQuestions(task);
    },
    cancelTask: async ({ id }, identify) => {
      const { task } = tasks.find(id);
      authority.requireDescendant(await identify(), task, "cancel");
      await tasks.cancel(task);
      return task;
    },
    sessionOfTask: async ({ id }) => {
      const { task, plan } = tasks.find(id);
      if (task.host) throw new HandbellError("usage", `This task's session is on ${task.host}. Adopt it there.`);
      const agent = agentNamed(task.agent);
      if (!task.sessionId) throw new HandbellError("usage", `Task ${task.id} saved no session. Retry it instead.`);
      tracker.homes.add(agent, plan.home);
      followTranscriptOfTask({ tasks, tracker }, task.id);
      await tracker.refresh();
      return listing.describe(listing.find({ agent: agent.id, id: task.sessionId }));
    },
    tasks: async ({ folders, own, limit = Number.POSITIVE_INFINITY, brief }, identify) => {
      const asker = own || tasks.runs.size > 0 ? await identify() : undefined;
      // Other tasks' prompts and answers are no more a task's business than other sessions are.
      const by = own || asker?.parent ? asker : undefined;
      const isHere = folders && workspaceOf(folders);
      // A project that has been moved still has its worktrees.
      const isListed = (task: Task) =>
        by && by.kind !== "person"
          ? authority.isAncestor(by, task)
          : !isHere || isHere(task.madeIn ?? task.cwd) || (task.worktree !== undefined && isHere(task.cwd));
      const listed = [...tasks.records.all.values()].map(({ task }) => task).filter(isListed);
      listed.sort((a, b) => b.createdAt.localeCompare(a.createdAt));
      return {
        tasks: listed
          .filter(({ state }, index) => index < limit || !hasEnded(state))
          .map((task) => withQuestions(brief ? briefly(task) : task)),
        total: listed.length,
        totalEverywhere: tasks.records.all.size,
        problems: tasks.records.problems,
      };
    },
    askForCall: async ({ id, call }) => {
      const { task } = tasks.find(id);
      if (!windows.hasPerson) return false;
      const { answer } = questions.ask({
        kind: "call",
        asker: askerForTask(task),
        summary: describeToolCall(call),
        detail: () => `${describeToolCall(call)}\n\nSubagent ${task.subagent}, in ${task.cwd}.`,
        options: ["Allow", "Deny"],
        timeoutMs: ANSWER_WITHIN_MS,
        otherwise: "The call was denied.",
        withdrawn: caller.peer.closed,
      });
      return (await answer)?.option === "Allow";
    },
  };
}

function briefly(task: Task): Task {
  return {
    ...task,
    prompt: task.prompt.slice(0, BRIEF_CHARACTERS),
    response: task.response?.slice(0, BRIEF_CHARACTERS),
  };
}
