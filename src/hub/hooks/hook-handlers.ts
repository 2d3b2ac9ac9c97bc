import type { Hook } from "../../context/rule-delivery";
import { rootOf } from "../../context/rules/rulebook";
import { realPath } from "../../platform/files";
import { ANSWER_TIMEOUT_MS } from "../../platform/hook-call";
import { keyOf } from "../../sessions/listing";
import type { Services } from "../services";
import type { HookHandler, IncomingHook } from "./hook-dispatcher";

export function stateHookHandler({ tracker, log }: Pick<Services, "tracker" | "log">): HookHandler {
  return {
    async answer({ agent, event, pid, at, asksPerson }) {
      // The agent waits for the answer, so nothing that asks the system about processes comes before it.
      if (event && !asksPerson)
        tracker.noteHook(agent, event, pid, at).catch((error) => log("Could not note a hook", error));
      return undefined;
    },
  };
}

/** A hook that goes on to wait for a check prints only its second answer, so that one has the rules. */
export function rulesHookHandler(
  { holds, listing, windows }: Pick<Services, "holds" | "listing" | "windows">,
  waitsForCheck: (hook: IncomingHook) => boolean,
): HookHandler {
  const withWriter = ({ agent, event, payload, asksPerson }: IncomingHook): Hook | undefined => {
    if (!event || asksPerson) return undefined;
    const name = { agent, id: event.sessionId };
    const cwd = listing.describe(name).cwd || event.cwd;
    if (!cwd) return undefined;
    return {
      event,
      payload,
      writer: { agent, session: keyOf(name), folder: realPath(cwd), root: rootOf(cwd, windows.folders) },
    };
  };
  return {
    async answer(incoming) {
      const hook = withWriter(incoming);
      return hook && !waitsForCheck(incoming) ? holds.answer(hook) : undefined;
    },
    otherwise: ({ event, asksPerson }) => (event?.writes?.length && !asksPerson ? holds.unchecked() : undefined),
    async awaitPerson(incoming, gone) {
      const hook = withWriter(incoming);
      if (hook?.event.written?.length) return holds.answer(hook);
      return hook?.event.writes?.length ? holds.review(hook, gone) : undefined;
    },
  };
}

export function permissionHookHandler({
  permissions,
  windows,
  directory,
}: Pick<Services, "permissions" | "windows" | "directory">): HookHandler {
  return {
    answer: async ({ agent, payload, at, asksPerson }) =>
      asksPerson && permissions.offer(agent, payload, at) && windows.hasPerson
        ? { waitMs: ANSWER_TIMEOUT_MS }
        : undefined,
    awaitPerson: async (hook, gone) =>
      hook.asksPerson ? { isPermitted: await permissions.wait(hook, directory.askerOf, gone) } : undefined,
  };
}

export function messagesHookHandler({ outbox }: Pick<Services, "outbox">): HookHandler {
  return {
    async answer({ agent, payload }) {
      const id = agent.inbox && "fetchesFor" in agent.inbox ? agent.inbox.fetchesFor(payload) : undefined;
      return id === undefined ? undefined : { messages: outbox.fetch(keyOf({ agent, id })) };
    },
  };
}
