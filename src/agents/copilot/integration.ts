import { join } from "node:path";
import { hookCommand, mcpCommand } from "../../platform/installation/launchers";
import type { StateFolder } from "../../platform/state-folder";
import { WRITE_HOOK_TIMEOUT_SECONDS } from "../../protocol/context";
import type { Check } from "../../protocol/setup";
import { CHECK_HOOK_TIMEOUT_SECONDS } from "../../protocol/turns/check";
import type { Integration } from "../agent";
import { DropIn } from "../connecting/drop-in";
import { OwnFile } from "../connecting/own-file";
import { SettingsEntry } from "../connecting/settings-entry";
import { readSettings } from "../connecting/settings-file";
import { SERVER, SERVER_TIMEOUT_MS } from "../own-tools";
import type { IntegrationSite } from "../site";
import { READ_TOOL, SHELL_TOOL, WRITE_TOOLS } from "./hooks";

const HOOK_TIMEOUT_SECONDS = 5;
/** The payload, with what Copilot tells only through the environment. */
const WITH_VERSION = `{ printf '{"copilot_version":"%s",' "$COPILOT_CLI_BINARY_VERSION"; command -p tail -c +2; }`;

const hooksFileIn = (home: string) => new OwnFile(join(home, "hooks", "handbell.json"), "handbell-hook");
const serverEntryIn = (home: string) =>
  new SettingsEntry({
    path: join(home, "mcp-config.json"),
    setting: "mcpServers",
    name: SERVER,
    isOurs: (server) => /handbell(\.cmd)?","mcp"/.test(JSON.stringify(server)),
  });

export const integration: Integration = {
  forLaunch: async (site) => ({ args: [...hookArguments(site), serverArgument(site.state)] }),
  isConnected: ({ home }) => hooksFileIn(home).isInstalled,

  async connect({ home, state }, changed) {
    serverEntryIn(home).install(server(state), changed);
    hooksFileIn(home).install(`${JSON.stringify(hookSet(state), null, 2)}\n`, changed);
  },

  async disconnect({ home }, changed) {
    hooksFileIn(home).remove(changed);
    serverEntryIn(home).remove(changed);
  },

  blindSpot: () => undefined,

  async check({ home }) {
    return ["settings.json", "config.json"]
      .map((name) => join(home, name))
      .filter(disablesHooks)
      .map(
        (path): Check => ({
          status: "problem",
          finding: "Hooks are turned off, so rules may not reach Copilot CLI before it writes.",
          remedy: `Remove "disableAllHooks" from ${path}.`,
        }),
      );
  },
};

export const disablesHooks = (settingsPath: string) => readSettings(settingsPath).disableAllHooks === true;

/** None for a home that is connected, since Copilot would run both copies. */
export function hookArguments(site: IntegrationSite): string[] {
  if (integration.isConnected(site)) return [];
  return [pluginArgument(site.state.file("integrations", "copilot"), "handbell", hookSet(site.state))];
}

/** Writes a plugin of nothing but hooks into the folder. */
export function pluginArgument(folder: string, name: string, hooks: object): string {
  new DropIn(folder).install({ "plugin.json": { name, version: "1.0.0", hooks: "hooks.json" }, "hooks.json": hooks });
  return `--plugin-dir=${folder}`;
}

/** It takes the place of a connected server, which has the same name. */
export function serverArgument(state: StateFolder, forTask = false): string {
  return `--additional-mcp-config=${JSON.stringify({ mcpServers: { [SERVER]: server(state, forTask) } })}`;
}

function server(state: StateFolder, forTask = false) {
  const { program: command, args } = mcpCommand(state, forTask);
  return { type: "local", command, args, tools: ["*"], timeout: SERVER_TIMEOUT_MS };
}

function hookSet(state: StateFolder) {
  const { line } = hookCommand(state, "copilot");
  // Any other exit would deny the call. VS Code's own chat reads these files too, and is no Copilot CLI.
  const command =
    process.platform === "win32"
      ? { powershell: `if ($env:COPILOT_CLI) { ${line} }; exit 0` }
      : { bash: `[ -n "$COPILOT_CLI" ] && ${WITH_VERSION} | (${line}); exit 0` };
  const hook = (timeoutSec = HOOK_TIMEOUT_SECONDS, ...tools: string[]) => [
    { type: "command", ...command, timeoutSec, matcher: tools.join("|") || undefined },
  ];
  const hooks = {
    UserPromptSubmit: hook(),
    PreToolUse: hook(WRITE_HOOK_TIMEOUT_SECONDS, ...WRITE_TOOLS, SHELL_TOOL),
    PostToolUse: hook(CHECK_HOOK_TIMEOUT_SECONDS, ...WRITE_TOOLS, SHELL_TOOL, READ_TOOL),
    PostToolUseFailure: hook(HOOK_TIMEOUT_SECONDS, SHELL_TOOL),
    PreCompact: hook(),
    Stop: hook(CHECK_HOOK_TIMEOUT_SECONDS),
    SessionEnd: hook(),
  };
  return { version: 1, hooks };
}
