import { findAgent } from "../agents";
import { rootOf } from "../context/rulebook";
import { parseRecord } from "../platform/json";
import type { HubRequests } from "../protocol/messages";
import type { Handlers } from "../protocol/peer";
import type { Services } from "./services";

export function contextHandlers({ tracker, listing, rulebook, holds, windows, log }: Services) {
  return {
    context: ({ path, folder }) => {
      const root = rootOf(folder);
      return { context: rulebook.contextOf(path, root), problems: rulebook.problemsIn(path, root) };
    },
    heldWrites: () => holds.heldWrites,

    hook: ({ agent: agentId, payload, pid, at }) => {
      const agent = findAgent(agentId);
      const event = agent?.hooks.read(parseRecord(payload) ?? {});
      if (!agent || !event) return { output: "" };
      // The agent waits for the answer, so nothing that asks the system about processes comes before it.
      tracker.noteHook(agent, event, pid, at).catch((error) => log("Could not note a hook", error));
      const session = listing.describe({ agent, id: event.sessionId });
      const folder = session.cwd || event.cwd;
      if (!folder) return { output: "" };
      const name = session.transcript ? `${agent.label} (${session.title})` : agent.label;
      const reason = holds.consider(event, { agent: agent.id, name, root: rootOf(folder, windows.folders) });
      return { output: reason === undefined ? "" : agent.hooks.hold(reason) };
    },
  } satisfies Partial<Handlers<HubRequests>>;
}
