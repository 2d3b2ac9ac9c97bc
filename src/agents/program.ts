import { delimiter, dirname, join } from "node:path";
import which from "which";
import { type Environment, expandHome, pathVariableOf } from "../platform/environment";
import { HandbellError } from "../platform/errors";
import { readText } from "../platform/files";
import { compareVersions } from "../platform/versions";
import type { AgentSettings } from "../protocol/config";
import type { Agent } from "./agent";
import { isAtLeast, versionOf } from "./program-version";
import type { Program } from "./site";

/** PATHEXT also lists scripts, such as `.js`, that only a shell can start. */
const WINDOWS_EXTENSIONS = ".COM;.EXE;.BAT;.CMD";

export class NotInstalled extends HandbellError {}

/** The copy that the user has chosen, or else the newest. Of equals, the first on the PATH. */
export async function findProgram(agent: Agent, settings: AgentSettings, env: Environment): Promise<Program> {
  if (settings.mistake) throw new HandbellError("usage", settings.mistake);
  const withVersion = async (copy: Program) => ({
    ...copy,
    version: copy.version ?? (await versionOf(copy, agent.program.npmPackage, withProgramsNode(env, copy))),
  });
  const found = copiesOf(agent, settings, env);
  const running = (await Promise.allSettled(found.map(withVersion))).filter((copy) => copy.status === "fulfilled");
  // If none runs, starting the first shows why.
  const copies: Program[] = running.length > 0 ? running.map(({ value }) => value) : found;
  // A wrapper that tells no version is on the PATH on purpose, so no other copy replaces it.
  return copies.reduce((best, copy) => (copy.version && !isAtLeast(best, copy.version) ? copy : best));
}

export function isInstalled(agent: Agent, settings: AgentSettings, env: Environment): boolean {
  try {
    return copiesOf(agent, settings, env).length > 0;
  } catch (error) {
    if (error instanceof HandbellError) return false;
    throw error;
  }
}

/** Why Handbell will not start this copy, and what to do, if it is too old. */
export function outdatedness(agent: Agent, program: Program): { finding: string; remedy: string } | undefined {
  const { lowestVersion, npmPackage } = agent.program;
  if (isAtLeast(program, lowestVersion)) return undefined;
  return {
    finding: `${agent.label} ${program.version}, at ${program.path}, is too old: Handbell can start only ${lowestVersion} or later.`,
    remedy: `Update it (npm install -g ${npmPackage}), or give a newer one's path in ${settingOf(agent)}.`,
  };
}

const settingOf = (agent: Agent) => `the setting handbell.agents.${agent.id}.path`;

/** At least one. */
function copiesOf(agent: Agent, settings: AgentSettings, env: Environment): Program[] {
  const variable = `HANDBELL_${agent.id.toUpperCase()}_BIN`;
  const chosen = env[variable] || settings.path;
  if (chosen) {
    const [path] = locate(/[\\/]/.test(chosen) ? expandHome(chosen, env) : chosen, env);
    if (path) return [programAt(path, env)];
    const source = env[variable] ? variable : settingOf(agent);
    throw new HandbellError(
      "failed",
      `There is no program at "${chosen}", which ${source} names. Correct or remove it.`,
    );
  }
  const bundled = (agent.program.bundled?.(env) ?? []).sort((a, b) => compareVersions(b.version, a.version));
  const candidates = [...locate(agent.program.name, env).map((path) => ({ path })), ...bundled];
  let failure: unknown = new NotInstalled(
    "failed",
    `${agent.label} was not found. Install it (npm install -g ${agent.program.npmPackage}), or give its path in ${settingOf(agent)} or in ${variable}.`,
  );
  const copies = candidates.flatMap((candidate) => {
    try {
      return locate(candidate.path, env).length > 0 ? { ...candidate, ...programAt(candidate.path, env) } : [];
    } catch (error) {
      failure = error;
      return [];
    }
  });
  if (copies.length === 0) throw failure;
  return copies;
}

/** An agent installed by a Node version manager needs the `node` beside it, which a GUI's PATH often lacks. */
export function withProgramsNode(env: Environment, program: Program): Environment {
  const name = pathVariableOf(env);
  const folder = dirname(program.path);
  const folders = env[name]?.split(delimiter) ?? [];
  const needed = !folders.includes(folder) && locate(join(folder, "node"), env).length > 0;
  return needed ? { ...env, [name]: [folder, ...folders].join(delimiter) } : env;
}

function locate(command: string, env: Environment): string[] {
  const path = env[pathVariableOf(env)] || delimiter;
  return [...(which.sync(command, { path, pathExt: WINDOWS_EXTENSIONS, nothrow: true, all: true }) ?? [])];
}

export function programAt(path: string, env: Environment): Program {
  if (!/\.(cmd|bat)$/i.test(path)) return { path, executable: path, leadingArguments: [] };
  // A batch file would hand every argument to cmd's parser, so run what the npm shim would run.
  const target = shimTarget(readText(path) ?? "");
  if (!target)
    throw new HandbellError("failed", `${path} is a batch file that is not an npm shim. Name the program it runs.`);
  const program = join(dirname(path), target);
  if (/\.exe$/i.test(program)) return { path, executable: program, leadingArguments: [] };
  const [node] = [...locate(join(dirname(path), "node"), env), ...locate("node", env)];
  if (!node) throw new HandbellError("failed", `${path} needs Node.js, which is not on the PATH. Install Node.js.`);
  return { path, executable: node, leadingArguments: [program] };
}

export function shimTarget(shim: string): string | undefined {
  return /"%(?:dp0%|~dp0)\\([^"]+)"\s+%\*/.exec(shim)?.[1];
}
