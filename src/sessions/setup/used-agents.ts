import { AGENTS } from "../../agents";
import type { Agent } from "../../agents/agent";
import { isInstalled } from "../../agents/program";
import type { Environment } from "../../platform/environment";
import { statOf } from "../../platform/files";
import type { StateFolder } from "../../platform/state-folder";
import { type Config, settingsFor } from "../../protocol/config";
import { homesOfCaller } from "../../transcripts/agent-homes";

/** The agents to tell this caller of. One that `isHiddenUnlessUsed` needs a program, a setting, sessions or a connection. */
export function agentsToShow(state: StateFolder, config: Config, env: Environment): Agent[] {
  return AGENTS.filter((agent) => {
    const settings = settingsFor(config, agent.id);
    const isUsedIn = (home: string) =>
      agent.transcripts.roots(home, env).some(statOf) || agent.integration.isConnected({ state, home, env });
    return (
      !agent.isHiddenUnlessUsed ||
      settings.path ||
      isInstalled(agent, settings, env) ||
      homesOfCaller(agent, env, config).some(isUsedIn)
    );
  });
}
