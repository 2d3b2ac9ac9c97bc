import { AGENTS } from "../../agents";
import type { Agent } from "../../agents/agent";
import { isInstalled } from "../../agents/program";
import { HandbellError } from "../../platform/errors";
import { changeConfig, inspectConfig, readConfig, settingsFor } from "../../protocol/config";
import type { setupRequests } from "../../protocol/requests/setup";
import type { Check } from "../../protocol/setup";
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
      const mistakes = changeConfig(state, changes);
      tasks.admit();
      tracker.homes.addCallers(caller.env, readConfig(state));
      await tracker.refresh();
      windows.announce("sessions");
      if (mistakes.length > 0) throw new HandbellError("usage", mistakes.join("\n"));
    },
    agents: () => {
      const { config } = inspectConfig(state);
      return AGENTS.map((agent) => ({
        id: agent.id,
        label: agent.label,
        needsConnection: agent.integration.launchArguments === undefined,
        installed: isInstalled(agent, settingsFor(config, agent.id), caller.env),
        connected: connections(config).isConnected(usualHomeOf(agent)),
      }));
    },
    connect: ({ agent }) => connections().connect(agent),
    disconnect: ({ agent }) => connections(inspectConfig(state).config).disconnect(agent),
    refreshConnections: () => connections().refresh(),
    doctor: async () => {
      const { config, problems } = inspectConfig(state);
      const tell = (what: string) => caller.peer.notify("doctorProgress", { message: `Checking ${what}…` });
      await tell("Handbell's hook and tools");
      await tracker.refresh({ fresh: true });
      // First and alone, since a hook gives up after two seconds.
      const launcherChecks = await callLaunchers(state, caller.env);
      const commonChecks = [...launcherChecks, ...problems.map((finding): Check => ({ status: "problem", finding }))];
      const unchecked = new Set(AGENTS);
      const tellOfUnchecked = () => tell([...unchecked].map(({ label }) => label).join(", "));
      const reportOn = async (agent: Agent) => {
        const site = await connections(config).siteOf(usualHomeOf(agent));
        const report = await examine(agent, site, { config, tracker, commonChecks });
        unchecked.delete(agent);
        if (unchecked.size > 0) await tellOfUnchecked();
        return report;
      };
      await tellOfUnchecked();
      return Promise.all(AGENTS.map(reportOn));
    },
  };
}
