// With any plugin present, OpenCode's start waits until npm has installed a package for plugins, which takes over a
// minute to fail offline. Handbell's plugins need no package.
import { rmdirSync } from "node:fs";
import { join } from "node:path";
import type { Environment } from "../../platform/environment";
import { unlessItFails } from "../../platform/errors";
import { entriesOf, foldersUpFrom, makePrivateFolder, statOf } from "../../platform/files";
import { OwnFile } from "../connecting/own-file";
import { readSettings } from "../connecting/settings-file";
import { settingsPaths } from "./folders";

/** npm reads it in any case of letters. In this one it is known not to be the user's. */
const OFFLINE = "NPM_config_offline";
const STAND_IN = "handbell-stand-in";
const PLUGIN_FOLDERS = ["plugin", "plugins", "tool", "tools"];

const standInFor = (configFolder: string) => new OwnFile(join(configFolder, "package-lock.json"), STAND_IN);

/** Those of the user's may need the package, and OpenCode waits for them with or without Handbell. */
function hasOwnPlugins(configFolder: string, cwd?: string): boolean {
  const above = cwd ? [...foldersUpFrom(cwd)] : [];
  const folders = [configFolder, ...above.map((folder) => join(folder, ".opencode"))];
  const files = folders.flatMap((folder) => PLUGIN_FOLDERS.flatMap((name) => entriesOf(join(folder, name))));
  const listed = [...folders, ...above]
    .flatMap((folder) => [...settingsPaths(folder, "opencode"), ...settingsPaths(folder, "tui")])
    .flatMap((path) => readSettings(path).plugin ?? []);
  return [...files.map(({ name }) => name), ...listed].some(
    (name) => !/^(\.\/)?handbell(-screen)?\.js$/.test(String(name)),
  );
}

/** For one launch, it has the install fail at once. */
export function offlineStart(configFolder: string, cwd: string): Environment {
  return hasOwnPlugins(configFolder, cwd) ? {} : { [OFFLINE]: "true" };
}

/** In a plugin, so that what OpenCode installs later, and its commands, have the network. */
export function endOfflineStart(): void {
  delete process.env[OFFLINE];
}

/** Where the install has never succeeded, leaves the two things by which OpenCode takes it for done. */
export function standInForInstall(configFolder: string, changed: Set<string>): void {
  const standIn = standInFor(configFolder);
  if (statOf(standIn.path) || statOf(join(configFolder, "package.json")) || hasOwnPlugins(configFolder)) return;
  const lock = {
    name: STAND_IN,
    lockfileVersion: 3,
    packages: { "": { dependencies: { "@opencode-ai/plugin": "*" } } },
  };
  standIn.install(`${JSON.stringify(lock, null, 2)}\n`, changed);
  makePrivateFolder(join(configFolder, "node_modules"));
}

export function removeStandIn(configFolder: string, changed?: Set<string>): void {
  const standIn = standInFor(configFolder);
  // Only an empty folder goes.
  if (standIn.isInstalled) unlessItFails(() => rmdirSync(join(configFolder, "node_modules")));
  standIn.remove(changed);
}

/** Once the user has plugins of their own, OpenCode's next start must install the package after all. */
export function yieldToOwnPlugins(configFolder: string): void {
  if (standInFor(configFolder).isInstalled && hasOwnPlugins(configFolder)) removeStandIn(configFolder);
}
