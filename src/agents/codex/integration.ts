import { existsSync, rmdirSync } from "node:fs";
import { dirname, join } from "node:path";
import { messageOf, unlessItFails } from "../../platform/errors";
import { readText } from "../../platform/files";
import { type Fields, fieldsOf } from "../../platform/json";
import type { Check } from "../../protocol/setup";
import type { Integration } from "../agent";
import { DropIn } from "../connecting/drop-in";
import { SERVER } from "../own-tools";
import { checkIfTimedOut } from "../probes";
import type { IntegrationSite } from "../site";
import { askForSetup } from "./app-server";
import { type HookSet, handbellHooks, neededOf, trustIn } from "./hook-set";
import { isUsersChoice, server, sessionServerArguments } from "./mcp-server";
import { overrides } from "./overrides";
import { configPathIn, settingsIn, UserConfig } from "./user-config";

const PLUGIN = "handbell@handbell";
const DESCRIPTION = "Tells Handbell what a session does, and delivers the project's rules.";
const PLUGIN_HOOKS = `${PLUGIN}:hooks/hooks.json`;
const LAUNCH_HOOKS = process.platform === "win32" ? "C:\\<session-flags>\\config.toml" : "/<session-flags>/config.toml";

/**
 * Codex trusts a hook by its place in its file, so ours have a file to themselves, in a plugin: adding or removing them
 * then moves none of the user's. `config.toml` only turns the plugin on and trusts its hooks.
 */
const pluginIn = (home: string) => new DropIn(join(home, "plugins", "cache", "handbell", "handbell", "local"));

const isOurs = ([first, second, third]: string[]) =>
  first === "plugins"
    ? second === PLUGIN
    : first === "hooks" && second === "state" && Boolean(third?.startsWith(`${PLUGIN}:`));

export const integration: Integration = {
  forLaunch: async (site) => ({
    args: [...hookArguments(handbellHooks(site.state)), ...sessionServerArguments(site, PLUGIN)],
  }),

  isConnected: ({ home }) =>
    pluginIn(home).isInstalled && fieldsOf(fieldsOf(settingsIn(home).plugins)[PLUGIN]).enabled === true,

  async connect(site, changed) {
    const hooks = handbellHooks(site.state);
    // In this order, Codex never finds hooks that it does not trust yet.
    trust(site.home, hooks, changed);
    const files = {
      ".codex-plugin/plugin.json": { name: "handbell", description: DESCRIPTION },
      "hooks/hooks.json": { hooks },
      ".mcp.json": { mcpServers: { [SERVER]: server(site.state) } },
    };
    const contentHash = pluginIn(site.home).install(files, changed) ? await contentHashOf(site) : undefined;
    if (contentHash) trust(site.home, hooks, changed, { trusted_content_hash: contentHash });
  },

  async disconnect({ home }, changed) {
    const plugin = pluginIn(home);
    const parents = plugin.remove(changed).length > 0 ? [dirname(plugin.folder), dirname(dirname(plugin.folder))] : [];
    // Something else may have been put there.
    for (const folder of parents) unlessItFails(() => rmdirSync(folder));
    // A file that cannot be read may have our tables, and is refused below.
    if (unlessItFails(() => readText(configPathIn(home))?.includes(PLUGIN) ?? false) === false) return;
    const config = new UserConfig(home);
    if (config.replaceTables([], isOurs)) changed.add(config.path);
  },

  blindSpot: (connected) => (connected ? undefined : "Without Handbell's hooks, waiting for approval shows as working"),

  async check(site) {
    try {
      const { path } = new UserConfig(site.home);
      return await checkHooks(site, path);
    } catch (error) {
      return [checkIfTimedOut(error) ?? { status: "problem", finding: messageOf(error) }];
    }
  },
};

/** Loads and trusts these hooks for one launch, in place of the plugin's. */
export function hookArguments(hooks: HookSet): string[] {
  return overrides({
    hooks: { ...hooks, state: trustIn(hooks, LAUNCH_HOOKS) },
    plugins: { [PLUGIN]: { enabled: false } },
  });
}

export function launchKeysOf(hooks: HookSet): string[] {
  return Object.keys(trustIn(hooks, LAUNCH_HOOKS));
}

/** Turns the plugin on and trusts its hooks. One that the user has turned off in Codex stays off. */
function trust(home: string, hooks: HookSet, changed: Set<string>, more: Fields = {}): void {
  const config = new UserConfig(home);
  const states = fieldsOf(fieldsOf(config.settings.hooks).state);
  const tables = Object.entries(trustIn(hooks, PLUGIN_HOOKS)).map(([key, hash]) => ({
    path: ["hooks", "state", key],
    values: { ...fieldsOf(states[key]), ...hash, ...more },
  }));
  const isReplaced = (path: string[]) => isOurs(path) && !isUsersChoice(path);
  const turnedOn = { path: ["plugins", PLUGIN], values: { enabled: true } };
  if (config.replaceTables([turnedOn, ...tables], isReplaced)) changed.add(config.path);
}

/** Asks Codex itself, since its settings, an administrator's, or its version may each keep a hook from running. */
async function checkHooks(site: IntegrationSite, configPath: string): Promise<Check[]> {
  if (!site.program || !integration.isConnected(site)) return [];
  const { hooks: running } = await askForSetup({ ...site, program: site.program }, { cwd: site.home });
  const wanted = Object.keys(trustIn(neededOf(handbellHooks(site.state)), PLUGIN_HOOKS));
  const missing = wanted.filter((key) => !running.includes(key)).map((key) => key.split(":")[2]);
  if (missing.length === 0) return [{ status: "ok", finding: "Codex loads and trusts Handbell's hooks." }];
  const which =
    missing.length === wanted.length ? "any of Handbell's hooks" : `Handbell's hooks for ${missing.join(", ")}`;
  const finding = `Codex does not run ${which}, so approvals may go unseen and rules undelivered.`;
  const remedy = `Update Codex and run "handbell connect codex". In ${configPath}, the features "hooks" and "plugins" must not be off; /hooks in Codex shows each hook.`;
  return [{ status: "problem", finding, remedy }];
}

/**
 * When Codex first runs a plugin's hooks it notes a hash of all the plugin's files, and stops the hooks once that differs.
 * This is the hash with which to trust the files that Handbell has just changed; nothing if Codex has no such notes or cannot say.
 */
async function contentHashOf(site: IntegrationSite): Promise<string | undefined> {
  if (!site.program || !existsSync(join(site.home, ".hook-trust"))) return undefined;
  const setup = await askForSetup({ ...site, program: site.program }, { cwd: site.home }).catch(() => undefined);
  // The hash of the hook's definition comes first.
  return setup?.hashes.find(([key]) => key.startsWith(`${PLUGIN_HOOKS}:`))?.[1].split("/")[1];
}
