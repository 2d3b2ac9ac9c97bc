import type { Command } from "../keeper/messages";
import { type Environment, LAUNCH_VARIABLE, withoutVariables } from "../platform/environment";
import { HandbellError } from "../platform/errors";
import { realPath } from "../platform/files";
import { withLastingSshAgent } from "../platform/ssh-agent";
import type { StateFolder } from "../platform/state-folder";
import { withoutOtherTerminals } from "../platform/terminal-environment";
import { type Config, readConfig, settingsFor } from "../protocol/config";
import type { Agent } from "./agent";
import { AGENTS } from "./index";
import { findProgram, outdatedness, withProgramsNode } from "./program";
import type { LaunchSite } from "./site";

/** Set by our launchers, or by the terminal that the caller sits in and the agent does not. */
const CALLER_ONLY_VARIABLES =
  /^(ELECTRON_(RUN_AS_NODE|NO_ASAR)|HANDBELL_(HOOK_PARENT|EXECUTABLE)|COLUMNS|LINES|OLDPWD)$/;

/** The agent's program, and the caller's environment as that agent should get it. Refuses a program that is too old. */
export async function launchSite(
  agent: Agent,
  caller: { state: StateFolder; config?: Config; env: Environment; home?: string },
): Promise<LaunchSite> {
  const settings = settingsFor(caller.config ?? readConfig(caller.state), agent.id);
  const program = await findProgram(agent, settings, caller.env);
  const outdated = outdatedness(agent, program);
  if (outdated) throw new HandbellError("refused", `${outdated.finding} ${outdated.remedy}`);
  const unwanted = [CALLER_ONLY_VARIABLES, ...AGENTS.map((other) => other.program.sessionVariables)];
  const env = withProgramsNode(unwanted.reduce(withoutVariables, withoutOtherTerminals(caller.env)), program);
  const usualHome = agent.homeIn(env);
  const home = caller.home ?? usualHome;
  return {
    state: caller.state,
    program,
    home,
    env: realPath(home) === realPath(usualHome) ? env : agent.withHome(env, home),
  };
}

export function commandFor(
  site: LaunchSite,
  run: { keeperId: string; cwd: string; args: string[]; env?: Environment },
): Command {
  return {
    program: site.program.executable,
    args: [...site.program.leadingArguments, ...run.args],
    cwd: run.cwd,
    env: {
      ...withLastingSshAgent(site.env, site.state, run.keeperId),
      ...run.env,
      PWD: run.cwd,
      HANDBELL_HOME: site.state.path,
      [LAUNCH_VARIABLE]: run.keeperId,
    },
  };
}
