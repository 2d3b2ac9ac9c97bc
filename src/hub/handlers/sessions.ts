import { AGENTS, agentNamed } from "../../agents";
import { HandbellError } from "../../platform/errors";
import { inspectConfig } from "../../protocol/config";
import type { MarkChanges, sessionRequests } from "../../protocol/requests/sessions";
import type { Session } from "../../protocol/session";
import { keyOf } from "../../sessions/listing";
import type { Caller } from "../caller";
import type { HubHandlers } from "../dispatcher";
import type { Services } from "../services";

const BATCH_SIZE = 100;

type Dependencies = Pick<Services, "state" | "tracker" | "listing" | "marks" | "windows">;

export function sessionHandlers(services: Dependencies, caller: Caller): HubHandlers<typeof sessionRequests> {
  const { state, tracker, listing, marks, windows } = services;
  const mark = async ({ id, agent, ...changes }: MarkChanges & { id: string; agent?: string }) => {
    const name = await listing.findAfresh({ id, agent });
    if (name.id === listing.describe(name).owner?.keeper)
      throw new HandbellError(
        "usage",
        "This session has no id until its first prompt, so it cannot be marked yet. Send it a prompt first.",
      );
    const { howToUnarchive } = tracker.catalog.get(name.agent, name.id) ?? {};
    if (howToUnarchive && changes.archived === false)
      throw new HandbellError("refused", `Handbell cannot bring this session back. ${howToUnarchive}`);
    marks.change(keyOf(name), changes);
    windows.announce("sessions");
    return listing.describe(name);
  };

  return {
    sessions: async (query) => {
      // A slip in the name must not pass for an agent with no sessions.
      if (query.agent) agentNamed(query.agent);
      if (query.fresh) await tracker.refresh();
      const { sessions: all, ...totals } = listing.listLazily(query);
      const sessions: Session[] = [];
      for (const session of all)
        if (sessions.push(session) === BATCH_SIZE && query.inBatches)
          await caller.peer.notify("someSessions", { sessions: sessions.splice(0) });
      return { sessions, ...totals, problems: inspectConfig(state, AGENTS).problems };
    },
    session: async (target) => listing.describe(await listing.findAfresh(target)),
    subagentSessions: (target) => {
      const { agent, id } = listing.find(target);
      return tracker.catalog.subagentsOf(agent, id).map((subagent) => listing.describe(subagent));
    },
    mark,
    mute: mark,
    markRead: (target) => {
      if (marks.unread.delete(keyOf(listing.find(target)))) windows.announce("sessions");
    },
  };
}
