// With any plugin present, OpenCode's start waits until npm has installed a package for plugins, which takes over a
// minute to fail offline. Handbell's plugins need no package.
import { rmdirSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { crc32 } from "node:zlib";
import { type Environment, expandHome } from "../../platform/environment";
import { unlessItFails } from "../../platform/errors";
import { entriesOf, foldersUpFrom, linkTarget, makePrivateFolder, statOf } from "../../platform/files";
import { OwnFile } from "../connecting/own-file";
import { readSettings } from "../connecting/settings-file";
import type { IntegrationSite } from "../site";
import { configFolderIn, settingsPaths } from "./folders";

/** npm reads it in any case of letters. In this one it is known not to be the user's. */
export const OFFLINE = "NPM_config_offline";
const CONFIG_LINK = "handbell-config-link";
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
export function offlineStart({ env, state }: IntegrationSite, cwd: string): Environment {
  const configFolder = configFolderIn(env);
  if (hasOwnPlugins(configFolder, cwd)) return {};
  const isLocked =
    entriesOf(join(expandHome(env.XDG_STATE_HOME || "~/.local/state", env), "opencode", "locks")).length > 0;
  if (!isLocked || statOf(join(configFolder, "node_modules"))) return { [OFFLINE]: "true" };
  // Another OpenCode is trying the install, or has died at it. Its lock goes by how the folder is spelled.
  const link = state.file("integrations", "opencode", `${CONFIG_LINK}-${crc32(configFolder)}`);
  makePrivateFolder(dirname(link));
  if (!linkTarget(link)) symlinkSync(dirname(configFolder), link, "junction");
  return { [OFFLINE]: "true", XDG_CONFIG_HOME: link };
}

/** In a plugin, so that what OpenCode installs later has the network, and its commands the user's own environment. */
export function endOfflineStart(): void {
  const { env } = process;
  delete env[OFFLINE];
  if (env.XDG_CONFIG_HOME?.includes(CONFIG_LINK)) env.XDG_CONFIG_HOME = linkTarget(env.XDG_CONFIG_HOME);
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
