import { remember } from "../../context/recent";
import { MAX_REVIEW_SECONDS } from "../../protocol/context";
import { keyOf } from "../../sessions/listing";
import type { Services } from "../services";
import type { HookHandler } from "./hook-dispatcher";

/** A model that will not wait must be able to end its turn. */
const MAX_REMINDERS = 3;
const MAX_SESSIONS = 200;

/**
 * For an agent whose model goes on while one of its calls waits for a person, and may take the call for done.
 * The next request to the model waits for the answer too, and the turn does not end before the model has the outcome.
 */
export function outrunningHookHandler({
  questions,
  directory,
}: Pick<Services, "questions" | "directory">): HookHandler {
  /** The sessions whose model has outrun a question in this turn, with how often it has been told so. */
  const reminders = new Map<string, number>();
  return {
    async answer({ agent, event }) {
      if (!event) return undefined;
      const session = keyOf({ agent, id: event.sessionId });
      if (event.lifecycle === "stop" || event.lifecycle === "progress") reminders.delete(session);
      if (!event.outruns) return undefined;
      const isAsking = questions.open.length > 0 && questions.isAsking(directory.askerOf(session));
      const times = reminders.get(session) ?? (isAsking ? 0 : undefined);
      if (times === undefined) return undefined;
      remember(reminders, session, event.outruns === "stop" ? times + 1 : times, MAX_SESSIONS);
      if (event.outruns === "stop") return times < MAX_REMINDERS ? { continueTurn: agent.hooks.awaitCall } : undefined;
      return isAsking ? { waitMs: MAX_REVIEW_SECONDS * 1000 } : undefined;
    },

    async awaitPerson({ agent, event }, gone) {
      if (event?.outruns === "request")
        await questions.allEnded(directory.askerOf(keyOf({ agent, id: event.sessionId })), gone);
      return undefined;
    },
  };
}
