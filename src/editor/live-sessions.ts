import { Emitter } from "../platform/events";
import type { Session } from "../protocol/session";
import type { AgentSummary } from "../protocol/setup";
import type { HubLink } from "./hub-link";

/** The live sessions of the whole machine, and which of them want the user. */
export class LiveSessions {
  readonly changes = new Emitter();
  all: Session[] = [];
  private agents: AgentSummary[] = [];

  constructor(hub: HubLink) {
    hub.onConnect(async (client) => {
      this.agents = await client.request("agents", {});
    });
    hub.follow("sessions", async () => {
      // Without a hub nothing is known, and the last counts would be a guess.
      this.all = hub.failure ? [] : (await hub.request("sessions", { active: true, order: "urgent" })).sessions;
      this.changes.fire();
    });
  }

  /** Those that finished while the user was not looking. */
  get finished(): Session[] {
    return this.all.filter(({ state, unread }) => unread && state === "ready");
  }

  labelOf(agent: string): string {
    return this.agents.find(({ id }) => id === agent)?.label ?? agent;
  }
}
