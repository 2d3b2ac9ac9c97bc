import { Emitter } from "../platform/events";
import type { HubClient } from "../protocol/client";
import type { Session } from "../protocol/session";
import type { AgentSummary } from "../protocol/setup";
import type { HubLink } from "./hub-link";

/** The live sessions of this machine and of those that can be reached, and which of them want the user. */
export class LiveSessions {
  readonly changes = new Emitter();
  /** Those of this machine are known. */
  hasLoaded = false;
  private here: Session[] = [];
  private readonly remote;
  private agents: AgentSummary[] = [];

  constructor(hub: HubLink) {
    hub.onConnect(async (client) => {
      this.agents = await client.request("agents", {});
    });
    hub.follow("sessions", async () => {
      // Without a hub nothing is known, and the last counts would be a guess.
      this.here = hub.failure ? [] : await liveSessionsOf(hub);
      this.hasLoaded = true;
      this.changes.fire();
    });
    this.remote = hub.hosts.follow(["sessions"], liveSessionsOf, () => this.changes.fire());
  }

  get all(): Session[] {
    return this.here.concat(this.remote.values().flatMap(({ value = [], isCurrent }) => (isCurrent ? value : [])));
  }

  /** Those that finished while the user was not looking. */
  get finished(): Session[] {
    return this.all.filter(({ state, unread }) => unread && state === "ready");
  }

  labelOf(agent: string): string {
    return this.agents.find(({ id }) => id === agent)?.label ?? agent;
  }
}

async function liveSessionsOf(hub: Pick<HubClient, "request">): Promise<Session[]> {
  return (await hub.request("sessions", { active: true, order: "urgent" })).sessions;
}
