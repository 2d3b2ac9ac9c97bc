import { AGENTS } from "../agents";
import type { Agent } from "../agents/agent";
import { changeConfig, readConfig } from "../protocol/config";
import type { HubRequests } from "../protocol/messages";
import type { Handlers } from "../protocol/peer";
import { Connections } from "../sessions/connections";
import { examine } from "../sessions/doctor";
import { type Caller, configOrDefaults, type Services } from "./services";

export function setupHandlers({ state, tracker, windows, tasks }: Services, caller: Caller) {
  const connections = (config = readConfig(state)) => new Connections(state, config, caller.env);
  const siteOf = (agent: Agent, config = readConfig(state)) =>
    connections(config).siteOf({ agent, home: agent.homeIn(caller.env) });

  return {
    changeConfig: async ({ changes }) => {
      changeConfig(state, changes);
      tasks.admit();
      tracker.homes.addCallers(caller.env, readConfig(state));
      await tracker.refresh();
      windows.announce("sessions");
    },
    agents: () =>
      AGENTS.map((agent) => {
        const site = siteOf(agent, configOrDefaults(state).config);
        const { id, label, integration } = agent;
        const needsConnection = integration.launchArguments === undefined;
        return {
          id,
          label,
          needsConnection,
          installed: site.program !== undefined,
          connected: integration.isConnected(site),
        };
      }),
    connect: ({ agent }) => connections().connect(agent),
    disconnect: ({ agent }) => connections(configOrDefaults(state).config).disconnect(agent),
    refreshConnections: () => connections().refresh(),
    doctor: async () => {
      const config = readConfig(state);
      await tracker.refresh({ fresh: true });
      return Promise.all(AGENTS.map((agent) => examine(agent, siteOf(agent, config), config, tracker)));
    },
  } satisfies Partial<Handlers<HubRequests>>;
}
