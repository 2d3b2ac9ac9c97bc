import { AGENTS } from "../agents";
import type { Agent } from "../agents/agent";
import { type Environment, expandHome } from "../platform/environment";
import { realPath } from "../platform/files";
import { type Config, settingsFor } from "../protocol/config";
import type { TranscriptIndex } from "./transcript-index";

/** The agents' config folders that the hub knows of: each client's own, those in the settings, and those in use. */
export class AgentHomes {
  /** By real path, each as it was first spelled: Claude keys its login by the spelling. */
  private readonly known = new Map<Agent, Map<string, string>>();

  constructor(private readonly index: TranscriptIndex) {}

  of(agent: Agent): string[] {
    return [...(this.known.get(agent)?.values() ?? [])];
  }

  add(agent: Agent, home: string, env: Environment = {}): void {
    const homes = this.known.get(agent) ?? new Map<string, string>();
    const spelling = homes.get(realPath(home)) ?? home;
    this.known.set(agent, homes.set(realPath(home), spelling));
    this.index.addHome(agent, spelling, env);
  }

  addCallers(env: Environment, config: Config): void {
    for (const agent of AGENTS) {
      const [own, ...further] = homesOfCaller(agent, env, config);
      this.add(agent, own, env);
      for (const home of further) this.add(agent, home);
    }
  }
}

/** The home that the caller's environment chooses, then those that the settings add. */
export function homesOfCaller(agent: Agent, env: Environment, config: Config): [string, ...string[]] {
  const own = agent.homeIn(env);
  const further = settingsFor(config, agent.id).configFolders.map((folder) => expandHome(folder, env));
  return [own, ...new Set(further.filter((home) => home !== own))];
}
