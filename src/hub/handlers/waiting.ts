import { HandbellError } from "../../platform/errors";
import type { waitingRequests } from "../../protocol/requests/waiting";
import { describeEnd, hasEnded } from "../../protocol/task";
import { keyOf } from "../../sessions/listing";
import type { Caller } from "../caller";
import type { HubHandlers } from "../dispatcher";
import type { Services } from "../services";

type Dependencies = Pick<
  Services,
  "tracker" | "listing" | "promptDelivery" | "sessionWaiting" | "tasks" | "questions" | "authority"
>;

export function waitingHandlers(services: Dependencies, caller: Caller): HubHandlers<typeof waitingRequests> {
  const { tracker, listing, promptDelivery, sessionWaiting, tasks, questions, authority } = services;
  const abandoned = caller.peer.closed;

  return {
    sendAwaitedMessage: async ({ text, messageId, ...target }) =>
      promptDelivery.send(await listing.findAfresh(target), text, messageId),
    awaitAnswer: async ({ messageId, ...patience }) => {
      await tracker.refresh();
      return sessionWaiting.untilAnswered(messageId, { ...patience, abandoned });
    },
    awaitSession: async ({ id, agent, ...patience }, identify) => {
      const name = await listing.findAfresh({ id, agent });
      const { live } = await identify();
      if (live && keyOf(live) === keyOf(name))
        throw new HandbellError("usage", "That is this session itself, which would wait for ever.");
      return sessionWaiting.untilDone(name, { ...patience, abandoned });
    },
    awaitTask: async ({ id, timeoutMs, knownQuestion }, identify) => {
      const { task } = tasks.find(id);
      await authority.permitReading(caller, identify, task);
      const asked = () => questions.ofTask(task.id) ?? [];
      const newQuestion = () =>
        asked()
          .slice(0, 1)
          .find(({ summary }) => summary !== knownQuestion);
      if (timeoutMs !== 0 && !hasEnded(task.state)) {
        const waiter = (await identify()).parent?.task.id;
        if (waiter === task.id)
          throw new HandbellError("usage", "That is this task itself, which would wait for ever.");
        const stopWatching = questions.arrivals.on(() => tasks.changes.fire());
        const isAbandoned = () => abandoned.aborted || newQuestion() !== undefined;
        await tasks.waitFor(task, { waiter, timeoutMs, isAbandoned }).finally(stopWatching);
      }
      const { agent, state, response, log } = task;
      const about = { kind: "task", id: task.id, agent, state, log } as const;
      if (hasEnded(state))
        return { ...about, outcome: state, response, error: state === "completed" ? undefined : describeEnd(task) };
      return { ...about, outcome: newQuestion() ? "question" : "timeout", question: asked()[0] };
    },
  };
}
