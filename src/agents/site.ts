import type { Environment } from "../platform/environment";
import type { StateFolder } from "../platform/state-folder";

/** An agent's CLI as it is run, with no shell in between. */
export interface Program {
  /** Where it was found. */
  path: string;
  executable: string;
  /** Arguments that come before the agent's own. */
  leadingArguments: string[];
  /** Absent if it does not tell, as a wrapper may not. */
  version?: string;
}

/** One of an agent's homes, with what it takes to run the agent there. */
export interface IntegrationSite {
  state: StateFolder;
  home: string;
  env: Environment;
  /** Nothing if the agent is not installed. */
  program?: Program;
}

export interface LaunchSite extends IntegrationSite {
  program: Program;
}
