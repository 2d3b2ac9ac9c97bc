import { LAUNCH_VARIABLE } from "../../platform/environment";
import { mcpCommand } from "../../platform/installation/launchers";
import { type Fields, fieldsOf } from "../../platform/json";
import type { StateFolder } from "../../platform/state-folder";
import { TASK_TOOLS } from "../../protocol/agent-tools";
import { type HeadlessRun, isUsable } from "../headless";
import { SERVER } from "../own-tools";
import type { IntegrationSite } from "../site";
import { overrides } from "./overrides";
import { settingsIn } from "./user-config";

/**
 * Codex gives a server only the variables that are named. These are what tasks need most, on the systems that do not let
 * the hub read the environment of a Codex that was started elsewhere.
 */
const PASSED_ON = [
  LAUNCH_VARIABLE,
  ...["CODEX_HOME", "CLAUDE_CONFIG_DIR", "PI_CODING_AGENT_DIR", "GEMINI_CLI_HOME", "SSH_AUTH_SOCK"],
  ...["COPILOT_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME"],
  ...["OPENAI_API_KEY", "CODEX_API_KEY", "GEMINI_API_KEY", "GOOGLE_API_KEY", "GOOGLE_GEMINI_BASE_URL"],
  ...["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_BASE_URL", "CLAUDE_CODE_OAUTH_TOKEN"],
  ...["HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "http_proxy", "https_proxy", "no_proxy", "NODE_EXTRA_CA_CERTS"],
];

export function server(state: StateFolder, forTask = false) {
  const { program: command, args } = mcpCommand(state, forTask);
  return { command, args, env_vars: PASSED_ON };
}

/** Under the plugin's table, Codex keeps what the user has decided about its server, such as "always allow". */
export function isUsersChoice(path: string[]): boolean {
  return path[0] === "plugins" && path[2] === "mcp_servers";
}

/** A launch turns the plugin off, so it brings the server itself, with those decisions. */
export function sessionServerArguments({ state, home }: IntegrationSite, plugin: string): string[] {
  const choices = fieldsOf(fieldsOf(fieldsOf(settingsIn(home).plugins)[plugin]).mcp_servers)[SERVER];
  return overrides({ [`mcp_servers.${SERVER}`]: { ...fieldsOf(choices), ...server(state) } });
}

/** `settings` are the user's, who may have added the server by hand. These go after any other `mcp_servers`. */
export function taskServerArguments({ site, permissions }: HeadlessRun, settings: Fields): string[] {
  if (!isUsable(permissions.access.task))
    return SERVER in fieldsOf(settings.mcp_servers) ? overrides({ [`mcp_servers.${SERVER}.enabled`]: false }) : [];
  // Unless it is required, the first turn may begin without it. The hub judges its calls.
  const terms = { enabled: true, required: true, default_tools_approval_mode: "approve" };
  // Codex would otherwise show the model only the server's introduction.
  const listed = { omit_tools_from: ["deferred"] };
  return overrides({ [`mcp_servers.${SERVER}`]: { ...server(site.state, true), ...terms, ...listed } });
}

export function isTaskTool(name: string): boolean {
  return TASK_TOOLS.some((tool) => name === `mcp__${SERVER}__${tool}`);
}
