import { join } from "node:path";
import { pathToFileURL } from "node:url";
import type { Environment } from "../../platform/environment";
import { statOf, writeIfChanged, writeJson } from "../../platform/files";
import type { StateFolder } from "../../platform/state-folder";
import type { Integration } from "../agent";
import { OwnFile } from "../connecting/own-file";
import { SettingsEntry } from "../connecting/settings-entry";
import type { IntegrationSite } from "../site";
import { configFolderIn, settingsPaths } from "./folders";
import { settingsForLaunch } from "./launch-settings";
import { offlineStart, removeStandIn, standInForInstall } from "./plugin-packages";

const MARK = '"handbell disconnect opencode" removes it.';
const SCREEN_LOADER = "handbell-screen.js";

/** A plugin serves either OpenCode's server or its terminal interface, which loads only those that its settings list. */
function partsIn(env: Environment) {
  const folder = configFolderIn(env);
  const listings = settingsPaths(folder, "tui").map((path) => ({
    isThere: statOf(path) !== undefined,
    entry: new SettingsEntry({ path, setting: "plugin", isOurs: (entry) => entry === `./${SCREEN_LOADER}` }),
  }));
  return {
    folder,
    server: new OwnFile(join(folder, "plugins", "handbell.js"), MARK),
    screen: new OwnFile(join(folder, SCREEN_LOADER), MARK),
    entries: listings.map(({ entry }) => entry),
    entry: (
      listings.find(({ entry }) => entry.isInstalled) ??
      listings.findLast(({ isThere }) => isThere) ??
      listings[0]
    )?.entry,
  };
}

export const integration: Integration = {
  async forLaunch(site, cwd) {
    const { env, state } = site;
    // Only one such file can be named. Without this plugin, a terminal is known by the session of its last prompt.
    const needsScreen = !env.OPENCODE_TUI_CONFIG && !partsIn(env).entry?.isInstalled;
    return {
      args: [],
      env: {
        ...offlineStart(site, cwd),
        ...(needsScreen && { OPENCODE_TUI_CONFIG: screenSettingsForLaunch(state) }),
        OPENCODE_CONFIG_CONTENT: settingsForLaunch(site, pluginsForLaunch(site)),
      },
    };
  },

  isConnected: ({ env }) => partsIn(env).server.isInstalled,

  async connect({ env, state }, changed) {
    const { folder, server, screen, entry } = partsIn(env);
    standInForInstall(folder, changed);
    screen.install(screenLoader(state), changed);
    entry?.install(`./${SCREEN_LOADER}`, changed);
    server.install(serverLoader(state), changed);
  },

  async disconnect({ env }, changed) {
    const { folder, server, screen, entries } = partsIn(env);
    server.remove(changed);
    for (const entry of entries) entry.remove(changed);
    screen.remove(changed);
    removeStandIn(folder, changed);
  },

  blindSpot: (connected) =>
    connected ? undefined : "An OpenCode started elsewhere does not say which session it has open, or what it is doing",

  async check({ env }) {
    const { server, entry } = partsIn(env);
    if (/^(1|true)$/i.test(env.OPENCODE_PURE ?? "")) {
      const finding = "OPENCODE_PURE turns plugins off, so OpenCode does not report, and gets no rules.";
      return [{ status: "problem", finding, remedy: "Unset it." }];
    }
    if (!server.isInstalled || entry?.isInstalled) return [];
    const finding = "OpenCode's tui.json no longer lists Handbell's plugin, so it does not say which session it shows.";
    return [{ status: "problem", finding, remedy: "Run: handbell connect opencode" }];
  },
};

export function pluginsForLaunch({ env, state }: IntegrationSite): string[] {
  if (partsIn(env).server.isInstalled) return [];
  const path = state.file("integrations", "opencode", "handbell.mjs");
  writeIfChanged(path, serverLoader(state));
  return [path];
}

function screenSettingsForLaunch(state: StateFolder): string {
  const [loader = "", settings = ""] = ["handbell-screen.mjs", "tui.json"].map((name) =>
    state.file("integrations", "opencode", name),
  );
  writeIfChanged(loader, screenLoader(state));
  writeJson(settings, { plugin: [pathToFileURL(loader).href] });
  return settings;
}

const serverLoader = (state: StateFolder) =>
  `${loader(state, "opencode-plugin.js")}export const Handbell = activate;\n`;

const screenLoader = (state: StateFolder) =>
  `${loader(state, "opencode-screen.js")}export default { id: "handbell", tui: activate };\n`;

/** It outlasts every upgrade, and Handbell itself. */
function loader(state: StateFolder, bundle: string): string {
  return `// Tells Handbell what this OpenCode does, and delivers the project's rules. Without Handbell it does nothing.
// ${MARK}
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";

const stateFolder = ${JSON.stringify(state.path)};

async function activate(openCode) {
  try {
    const { folder } = JSON.parse(readFileSync(join(stateFolder, "runtime", "current.json"), "utf8"));
    const [path, plugin] = [join(folder, "${bundle}"), {}];
    // OpenCode's terminal interface takes any file that is imported or required for an ES module.
    new Function("module", "require", "__dirname", readFileSync(path, "utf8"))(plugin, createRequire(path), folder);
    return plugin.exports.activate(openCode, stateFolder);
  } catch {
    return {};
  }
}

`;
}
