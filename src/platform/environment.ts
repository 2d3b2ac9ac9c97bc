import { homedir } from "node:os";
import { join, resolve } from "node:path";

export type Environment = Record<string, string>;

/** Set for every process below an agent that Handbell started; its value is the keeper's id. */
export const LAUNCH_VARIABLE = "HANDBELL_LAUNCH";

/** All that the hub and keepers inherit, so that no caller's keys or settings linger in them. */
const BACKGROUND_VARIABLES =
  /^(PATH|PATHEXT|HOME|USER|LANG|LC_ALL|TMPDIR|TEMP|TMP|USERPROFILE|SYSTEMROOT|WINDIR|COMSPEC|APPDATA|LOCALAPPDATA)$/i;

export function ownEnvironment(): Environment {
  return { ...process.env } as Environment;
}

export function withoutVariables(env: Environment, names: RegExp): Environment {
  return Object.fromEntries(Object.entries(env).filter(([name]) => !names.test(name)));
}

export function backgroundEnvironment(stateFolder: string): Environment {
  const inherited = Object.entries(ownEnvironment()).filter(([name]) => BACKGROUND_VARIABLES.test(name));
  return {
    ...Object.fromEntries(inherited),
    ELECTRON_RUN_AS_NODE: "1",
    // Electron would take a project's `*.asar` files for folders.
    ELECTRON_NO_ASAR: "1",
    HANDBELL_HOME: stateFolder,
    // Windows would otherwise run a `git.exe` that lies in the checkout.
    ...(process.platform === "win32" && { NoDefaultCurrentDirectoryInExePath: "1" }),
  };
}

export function userHome(env: Environment): string {
  return (process.platform === "win32" ? env.USERPROFILE : env.HOME) || homedir();
}

/** A path as a person writes it in a setting or variable: `~` is their home, and so is the base of a relative one. */
export function expandHome(path: string, env: Environment): string {
  return /^~($|[\\/])/.test(path) ? join(userHome(env), path.slice(1)) : resolve(userHome(env), path);
}

/** Windows spells it `Path`, and a copied environment is no longer blind to case. */
export function pathVariableOf(env: Environment): string {
  return Object.keys(env).find((name) => process.platform === "win32" && name.toUpperCase() === "PATH") ?? "PATH";
}
