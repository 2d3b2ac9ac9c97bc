import { AGENTS } from "../../agents";
import type { Agent } from "../../agents/agent";
import { isInstalled } from "../../agents/program";
import { changeConfig, configOrDefaults, readConfig, settingsFor } from "../../protocol/config";
import type { setupRequests } from "../../protocol/requests/setup";
import { Connections } from "../../sessions/setup/connections";
import { examine } from "../../sessions/setup/doctor";
import { callLaunchers } from "../../sessions/setup/launcher-checks";
import type { Caller } from "../caller";
import type { HubHandlers } from "../dispatcher";
import type { Services } from "../services";

type Dependencies = Pick<Services, "state" | "tracker" | "windows" | "tasks">;

export function setupHandlers(
  { state, tracker, windows, tasks }: Dependencies,
  caller: Caller,
): HubHandlers<typeof setupRequests> {
  const connections = (config = readConfig(state)) => new Connections(state, config, caller.env);
  const usualHomeOf = (agent: Agent) => ({ agent, home: agent.homeIn(caller.env) });

  return {
    changeConfig: async ({ changes }) => {
      changeConfig(state, changes);
      tasks.admit();
      tracker.homes.addCallers(caller.env, readConfig(state));
      await tracker.refresh();
      windows.announce("sessions");
    },
    agents: () => {
      const { config } = configOrDefaults(state);
      return AGENTS.map((agent) => ({
        id: agent.id,
        label: agent.label,
        needsConnection: agent.integration.launchArguments === undefined,
        installed: isInstalled(agent, settingsFor(config, agent.id), caller.env),
        connected: connections(config).isConnected(usualHomeOf(agent)),
      }));
    },
    connect: ({ agent }) => connections().connect(agent),
    disconnect: ({ agent }) => connections(configOrDefaults(state).config).disconnect(agent),
    refreshConnections: () => connections().refresh(),
    doctor: async () => {
      const config = readConfig(state);
      await tracker.refresh({ fresh: true });
      // First and alone, since a hook gives up after two seconds.
      const launcherChecks = await callLaunchers(state, caller.env);
      const reportOn = async (agent: Agent) =>
        examine(agent, await connections(config).siteOf(usualHomeOf(agent)), { config, tracker, launcherChecks });
      return Promise.all(AGENTS.map(reportOn));
    },
  };
}
