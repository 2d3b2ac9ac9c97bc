import { basename, dirname, join, resolve } from "node:path";
import { type Environment, expandHome } from "../../platform/environment";
import { HandbellError } from "../../platform/errors";
import { realPath } from "../../platform/files";

const NAME = "opencode";

/** OpenCode keeps its sessions apart from its settings. Its home, to Handbell, is the folder of the sessions. */
export const homeIn = (env: Environment) => join(expandHome(env.XDG_DATA_HOME || "~/.local/share", env), NAME);

export const configFolderIn = (env: Environment) => join(expandHome(env.XDG_CONFIG_HOME || "~/.config", env), NAME);

export const databaseIn = (home: string, env: Environment) => realPath(resolve(home, env.OPENCODE_DB || "opencode.db"));

/** A settings file has either ending. The second wins. */
export const settingsPaths = (folder: string, name: string) => [
  join(folder, `${name}.json`),
  join(folder, `${name}.jsonc`),
];

export function withHome(env: Environment, home: string): Environment {
  if (basename(home) === NAME) return { ...env, XDG_DATA_HOME: dirname(home) };
  throw new HandbellError("usage", `OpenCode cannot use ${home}: the folder of its sessions must be named "${NAME}".`);
}
