import { delimiter, dirname, join } from "node:path";
import which from "which";
import { type Environment, expandHome, pathVariableOf } from "../platform/environment";
import { HandbellError } from "../platform/errors";
import { readText } from "../platform/files";
import { compareVersions } from "../platform/runtime";
import type { AgentSettings } from "../protocol/config";
import type { Agent } from "./agent";

/** PATHEXT also lists scripts, such as `.js`, that only a shell can start. */
const WINDOWS_EXTENSIONS = ".COM;.EXE;.BAT;.CMD";

/** An agent's CLI as it is run, with no shell in between. */
export interface Program {
  /** Where it was found. */
  path: string;
  executable: string;
  /** Arguments that come before the agent's own. */
  leadingArguments: string[];
}

export class NotInstalled extends HandbellError {}

export function findProgram(agent: Agent, settings: AgentSettings, env: Environment): Program {
  const variable = `HANDBELL_${agent.id.toUpperCase()}_BIN`;
  const setting = `the setting handbell.agents.${agent.id}.path`;
  const chosen = env[variable] || settings.path;
  if (chosen) {
    const path = locate(/[\\/]/.test(chosen) ? expandHome(chosen, env) : chosen, env);
    if (path) return programAt(path, env);
    const source = env[variable] ? variable : setting;
    throw new HandbellError(
      "failed",
      `There is no program at "${chosen}", which ${source} names. Correct or remove it.`,
    );
  }
  const bundled = (agent.program.bundled?.(env) ?? []).sort((a, b) => compareVersions(b.version, a.version));
  for (const candidate of [...bundled.map(({ path }) => path), agent.program.name]) {
    const path = locate(candidate, env);
    if (path) return programAt(path, env);
  }
  throw new NotInstalled(
    "failed",
    `${agent.label} was not found. Install it (${agent.program.installHint}), or give its path in ${setting} or in ${variable}.`,
  );
}

export function programIfInstalled(...lookup: Parameters<typeof findProgram>): Program | undefined {
  try {
    return findProgram(...lookup);
  } catch (error) {
    if (error instanceof HandbellError) return undefined;
    throw error;
  }
}

/** An agent installed by a Node version manager needs the `node` beside it, which a GUI's PATH often lacks. */
export function withProgramsNode(env: Environment, program: Program): Environment {
  const name = pathVariableOf(env);
  const folder = dirname(program.path);
  const folders = env[name]?.split(delimiter) ?? [];
  const needed = !folders.includes(folder) && locate(join(folder, "node"), env) !== undefined;
  return needed ? { ...env, [name]: [folder, ...folders].join(delimiter) } : env;
}

function locate(command: string, env: Environment): string | undefined {
  const path = env[pathVariableOf(env)] || delimiter;
  return which.sync(command, { path, pathExt: WINDOWS_EXTENSIONS, nothrow: true }) ?? undefined;
}

export function programAt(path: string, env: Environment): Program {
  if (!/\.(cmd|bat)$/i.test(path)) return { path, executable: path, leadingArguments: [] };
  // A batch file would hand every argument to cmd's parser, so run what the npm shim would run.
  const target = shimTarget(readText(path) ?? "");
  if (!target)
    throw new HandbellError("failed", `${path} is a batch file that is not an npm shim. Name the program it runs.`);
  const program = join(dirname(path), target);
  if (/\.exe$/i.test(program)) return { path, executable: program, leadingArguments: [] };
  const node = locate(join(dirname(path), "node"), env) ?? locate("node", env);
  if (!node) throw new HandbellError("failed", `${path} needs Node.js, which is not on the PATH.`);
  return { path, executable: node, leadingArguments: [program] };
}

export function shimTarget(shim: string): string | undefined {
  return /"%(?:dp0%|~dp0)\\([^"]+)"\s+%\*/.exec(shim)?.[1];
}
