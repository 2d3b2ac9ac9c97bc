import { agentNamed } from "../agents";
import { HandbellError } from "../platform/errors";
import { oneLine } from "../platform/text";
import type { Handlers } from "../protocol/peer";
import { describeToolCall } from "../protocol/policy";
import { hasEnded, type Task } from "../protocol/task";
import type { taskRequests } from "../protocol/task-messages";
import { workspaceOf } from "../sessions/scope";
import { type Definition, definitionFrom } from "../tasks/definition";
import { CWD_NEEDS_SYNC } from "../tasks/mode";
import { summaryOf } from "../tasks/subagents";
import { type Caller, delegatorOf, type Services } from "./services";

const BRIEF_CHARACTERS = 300;

export function taskHandlers(services: Services, caller: Caller): Handlers<typeof taskRequests> {
  const { tasks, launcher, subagents, authority, questions, tracker, listing } = services;
  const delegator = () => delegatorOf(services, caller);
  let registered: Definition[] = [];
  const register = (definitions: Definition[]) => {
    for (const definition of registered) subagents.registered.delete(definition);
    registered = definitions;
    for (const definition of registered) subagents.registered.add(definition);
  };
  caller.peer.onClose(() => {
    register([]);
    if (caller.pid) tasks.changes.fire();
  });

  return {
    runTask: async (request) => launcher.spawn(request, await delegator()),
    resumeTask: async ({ id, ...request }) => {
      if (request.cwd && request.background) throw new HandbellError("usage", CWD_NEEDS_SYNC);
      return launcher.resume(tasks.find(id), request, await delegator());
    },
    retryTask: async ({ id }) => {
      const by = await delegator();
      authority.requireDescendant(by, tasks.find(id).task, "retry");
      return launcher.retry(tasks.find(id), by);
    },
    task: async ({ id, wait, timeoutMs }) => {
      const { task } = tasks.find(id);
      if (!wait && task.delivery !== "pending" && task.delivery !== "queued") return task;
      const by = await delegator();
      if (wait)
        await tasks.waitFor(task, { waiter: by.parent?.task.id, timeoutMs, isAbandoned: () => caller.peer.isClosed });
      if (!caller.peer.isClosed) services.followUps.collected(task, by);
      return task;
    },
    cancelTask: async ({ id }) => {
      const { task } = tasks.find(id);
      authority.requireDescendant(await delegator(), task, "cancel");
      await tasks.cancel(task);
      return task;
    },
    sessionOfTask: async ({ id }) => {
      const { task, plan, transcript } = tasks.find(id);
      if (task.host) throw new HandbellError("usage", `This task's session is on ${task.host}. Adopt it there.`);
      const agent = agentNamed(task.agent);
      if (!task.sessionId) throw new HandbellError("usage", `Task ${task.id} saved no session.`);
      tracker.homes.add(agent, plan.home);
      // An agent may keep a task's session out of its own list.
      if (transcript) tracker.index.follow(transcript, { agent, home: plan.home });
      await tracker.refresh();
      return listing.describe(listing.find({ agent: agent.id, id: task.sessionId }));
    },
    tasks: async ({ folders, own, limit = Number.POSITIVE_INFINITY, brief }) => {
      const by = own ? await delegator() : undefined;
      const isHere = folders && workspaceOf(folders);
      const isListed = (task: Task) =>
        by && by.kind !== "person" ? authority.isAncestor(by, task) : (isHere?.(task.madeIn ?? task.cwd) ?? true);
      const listed = [...tasks.records.all.values()].map(({ task }) => task).filter(isListed);
      listed.sort((a, b) => b.createdAt.localeCompare(a.createdAt));
      return {
        tasks: listed
          .filter(({ state }, index) => index < limit || !hasEnded(state))
          .map((task) => (brief ? briefly(task) : task)),
        total: listed.length,
        totalEverywhere: tasks.records.all.size,
        problems: tasks.records.problems,
      };
    },
    askForCall: async ({ id, call }) => {
      const { task } = tasks.find(id);
      const question = {
        message: `The task "${task.description}" asks to use ${oneLine(describeToolCall(call), 120)}`,
        detail: `${describeToolCall(call)}\n\nSubagent ${task.subagent}, in ${task.cwd}.`,
        options: ["Allow", "Deny"],
      };
      return (await questions.ask(question, caller.peer)) === "Allow";
    },
    answerQuestion: ({ id, option }) => questions.answer(caller.peer, id, option),

    subagents: ({ cwd }) => {
      const place = { cwd, env: caller.env };
      return { subagents: subagents.all(place).map(summaryOf), problems: subagents.problems(place) };
    },
    approveSubagent: async ({ name, cwd, digest }) => {
      authority.requirePerson(await delegator(), "approve a subagent");
      subagents.approve(name, { cwd, env: caller.env }, digest);
    },
    registerSubagents: async ({ definitions }) => {
      authority.requirePerson(await delegator(), "register a subagent");
      const parsed = definitions.map(({ prompt, ...fields }) => definitionFrom(fields, prompt, { scope: "code" }));
      const mistakes = parsed.flatMap(({ name, problems }) =>
        problems.map(({ message }) => `Subagent "${name}": ${message}`),
      );
      if (mistakes.length > 0) throw new HandbellError("usage", mistakes.join("\n"));
      register(parsed);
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
