import { AGENTS } from "../../agents";
import type { Agent } from "../../agents/agent";
import { isInstalled } from "../../agents/program";
import { rootOf } from "../../context/rules/rulebook";
import { HandbellError } from "../../platform/errors";
import { changeConfig, inspectConfig, readConfig, settingsFor } from "../../protocol/config";
import type { Problem } from "../../protocol/context";
import type { setupRequests } from "../../protocol/requests/setup";
import type { Check } from "../../protocol/setup";
import { Connections } from "../../sessions/setup/connections";
import { examine } from "../../sessions/setup/doctor";
import { checksOfFiles, noteOfUncheckedFolders } from "../../sessions/setup/file-checks";
import { callLaunchers } from "../../sessions/setup/launcher-checks";
import { agentsToShow } from "../../sessions/setup/used-agents";
import type { Caller } from "../caller";
import type { HubHandlers } from "../dispatcher";
import type { Services } from "../services";

/** Hooks wait while the hub looks, and Doctor may be run in a folder as large as a home. */
const MAX_FOLDERS_CHECKED = 2000;

type Dependencies = Pick<Services, "state" | "tracker" | "windows" | "tasks" | "rulebook" | "subagents">;

export function setupHandlers(
  { state, tracker, windows, tasks, rulebook, subagents }: Dependencies,
  caller: Caller,
): HubHandlers<typeof setupRequests> {
  const connections = (config = readConfig(state)) => new Connections(state, config, caller.env);
  const usualHomeOf = (agent: Agent) => ({ agent, home: agent.homeIn(caller.env) });
  const checkFiles = (folders: string[]): Check[] => {
    const distinct = (problems: Problem[]) => [...new Map(problems.map((one) => [JSON.stringify(one), one])).values()];
    const roots = [...new Set(folders.map((folder) => rootOf(folder, windows.folders)))];
    const rules = roots.map((root) => ({ root, ...rulebook.check(root, root, MAX_FOLDERS_CHECKED) }));
    const places = (folders.length > 0 ? folders : [state.path]).map((cwd) => ({ cwd, env: caller.env }));
    return [
      ...checksOfFiles(distinct(rules.flatMap(({ problems }) => problems)), "handbell context check"),
      ...rules.flatMap(({ root, isWhole }) => (isWhole ? [] : noteOfUncheckedFolders(root))),
      ...checksOfFiles(distinct(places.flatMap((place) => subagents.problems(place))), "handbell subagents"),
    ];
  };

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
      return agentsToShow(state, config, caller.env).map((agent) => ({
        id: agent.id,
        label: agent.label,
        needsConnection: agent.integration.forLaunch === undefined,
        installed: isInstalled(agent, settingsFor(config, agent.id), caller.env),
        connected: connections(config).isConnected(usualHomeOf(agent)),
      }));
    },
    connect: ({ agent }) => connections().connect(agent),
    disconnect: ({ agent }) => connections(inspectConfig(state).config).disconnect(agent),
    refreshConnections: () => connections().refresh(),
    doctor: async ({ folders = [] }) => {
      const { config, problems } = inspectConfig(state, AGENTS);
      const tell = (what: string) => caller.peer.notify("doctorProgress", { message: `Checking ${what}…` });
      await tell("Handbell's hook and tools");
      await tracker.refresh({ fresh: true });
      // First and alone, since a hook gives up after two seconds.
      const launcherChecks = await callLaunchers(state, caller.env);
      const commonChecks = [
        ...launcherChecks,
        ...problems.map((finding): Check => ({ status: "problem", finding })),
        ...checkFiles(folders),
      ];
      const agents = agentsToShow(state, config, caller.env);
      const unchecked = new Set(agents);
      const tellOfUnchecked = () => tell([...unchecked].map(({ label }) => label).join(", "));
      const reportOn = async (agent: Agent) => {
        const site = await connections(config).siteOf(usualHomeOf(agent));
        const report = await examine(agent, site, { config, tracker, commonChecks });
        unchecked.delete(agent);
        if (unchecked.size > 0) await tellOfUnchecked();
        return report;
      };
      await tellOfUnchecked();
      return Promise.all(agents.map(reportOn));
    },
  };
}
