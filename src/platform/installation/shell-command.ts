import { lstatSync, mkdirSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { type Environment, userHome } from "../environment";
import { HandbellError } from "../errors";
import { readText, realPath, writeIfChanged } from "../files";
import type { StateFolder } from "../state-folder";
import { batchFile, batchWord } from "../windows/batch";
import { launcherPath } from "./launchers";

/** Puts `handbell` in the user's own folder for commands, and says where. It leads to the launcher, so it outlives updates. */
export function installShellCommand(state: StateFolder, env: Environment): string {
  const launcher = launcherPath(state, "handbell");
  const isWindows = process.platform === "win32";
  const path = isWindows
    ? join(env.LOCALAPPDATA ?? join(userHome(env), "AppData", "Local"), "Microsoft", "WindowsApps", "handbell.cmd")
    : join(userHome(env), ".local", "bin", "handbell");
  // A link needs privileges on Windows.
  const script = batchFile([`${batchWord(launcher)} %*`]);
  if (lstatSync(path, { throwIfNoEntry: false })) {
    if (isWindows ? readText(path) === script : realPath(path) === launcher) return path;
    throw new HandbellError("refused", `${path} exists and is not this Handbell's. Remove it and try again.`);
  }
  mkdirSync(dirname(path), { recursive: true });
  if (isWindows) writeIfChanged(path, script);
  else symlinkSync(launcher, path);
  return path;
}
