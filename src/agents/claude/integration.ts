import { join } from "node:path";
import { peekJson } from "../../platform/files";
import { ANSWER_TIMEOUT_MS } from "../../platform/hook-call";
import { type HookMode, hookCommand, mcpCommand } from "../../platform/installation/launchers";
import { fieldsOf } from "../../platform/json";
import type { StateFolder } from "../../platform/state-folder";
import { WRITE_HOOK_TIMEOUT_SECONDS } from "../../protocol/context";
import { CHECK_HOOK_TIMEOUT_SECONDS } from "../../protocol/turns/check";
import type { Integration } from "../agent";
import { connectionByDropIn, DropIn, type Files } from "../connecting/drop-in";
import { SERVER } from "../own-tools";
import type { IntegrationSite } from "../site";
import { hookHandler } from "./hook-handler";
import { READ_TOOL, SHELL_TOOLS, WRITE_TOOLS } from "./hooks";
import { inboxHooks } from "./inbox";
import { forbidsPluginFlag } from "./managed-settings";

const HOOK_TIMEOUT_SECONDS = 5;
const HOOKS_FILE = "hooks/hooks.json";

export const integration: Integration = {
  forLaunch: async (site) => {
    const { args, hooksFile } = await routeForHooks(site, "session");
    return { args: hooksFile ? ["--settings", hooksFile] : args };
  },
  // Claude loads a plugin that lies in its skills folder, and lets one given by `--plugin-dir` replace it.
  ...connectionByDropIn(join("skills", "handbell"), (state) => pluginFiles(state, "session")),
  blindSpot: () => undefined,

  async check(site) {
    const path = join(site.home, "settings.json");
    if (fieldsOf(peekJson(path)).disableAllHooks === true) {
      const finding = "Hooks are turned off, so rules do not reach Claude Code before it writes.";
      return [{ status: "problem", finding, remedy: `Remove "disableAllHooks" from ${path}.` }];
    }
    const { hooksFile } = await routeForHooks(site, "session");
    return hooksFile
      ? [{ status: "note", finding: `${NO_TOOLS_UNCONNECTED}.`, remedy: 'Run "handbell connect claude".' }]
      : [];
  },
};

export const NO_TOOLS_UNCONNECTED =
  "Your organisation's setting disableSideloadFlags keeps Handbell's tools for delegating from Claude Code until it is connected";

/** A task gets Handbell's tools only if it may delegate, and is never woken. */
type Role = "session" | "task" | "delegating-task";

/** Where the flag is forbidden, a connected Claude loads the plugin by itself. Any other needs `hooksFile` among its settings. */
export async function routeForHooks(
  site: IntegrationSite,
  role: Role,
): Promise<{ args: string[]; hooksFile?: string }> {
  const plugin = new DropIn(site.state.file("integrations", `claude-${role}`));
  plugin.install(pluginFiles(site.state, role));
  if (!(await forbidsPluginFlag(site, plugin.folder))) return { args: ["--plugin-dir", plugin.folder] };
  return { args: [], hooksFile: integration.isConnected(site) ? undefined : join(plugin.folder, HOOKS_FILE) };
}

function pluginFiles(state: StateFolder, role: Role): Files {
  const hook = (options: { matcher?: string; async?: true; mode?: HookMode; timeout?: number } = {}) => {
    const command = hookCommand(state, "claude", options.async ? "unwaited" : options.mode);
    const { timeout = HOOK_TIMEOUT_SECONDS } = options;
    const handler = { ...hookHandler(command), timeout, async: options.async };
    return [{ matcher: options.matcher, hooks: [handler] }];
  };
  // Claude waits only for the hooks that guard a write, give its model rules or check its work. Its own prompt shows while `ask` waits.
  const hooks: Record<string, object[]> = {
    SessionStart: [...hook({ matcher: "compact|clear" }), ...hook({ matcher: "startup|resume", async: true })],
    UserPromptSubmit: hook(),
    SubagentStart: hook(),
    PreToolUse: [
      ...hook({ matcher: WRITE_TOOLS.join("|"), timeout: WRITE_HOOK_TIMEOUT_SECONDS }),
      ...hook({ matcher: SHELL_TOOLS.join("|") }),
    ],
    PostToolUse: [
      ...hook({ matcher: WRITE_TOOLS.join("|"), timeout: CHECK_HOOK_TIMEOUT_SECONDS }),
      ...hook({ matcher: [READ_TOOL, ...SHELL_TOOLS].join("|") }),
    ],
    PostToolUseFailure: hook({ matcher: SHELL_TOOLS.join("|") }),
    PostToolBatch: hook({ mode: "if-held" }),
    PermissionRequest: [
      ...hook({ async: true }),
      ...(role === "session" ? hook({ mode: "ask", timeout: ANSWER_TIMEOUT_MS / 1000 + HOOK_TIMEOUT_SECONDS }) : []),
    ],
    Stop: hook({ timeout: CHECK_HOOK_TIMEOUT_SECONDS }),
    StopFailure: hook({ async: true }),
    SessionEnd: hook(),
  };
  for (const [event, groups] of Object.entries(role === "session" ? inboxHooks(state) : {})) {
    hooks[event] = [...(hooks[event] ?? []), ...groups];
  }
  const { program: command, args } = mcpCommand(state, role !== "session");
  const description = "Tells Handbell what this session does, and delivers the project's rules.";
  return {
    ".claude-plugin/plugin.json": { name: "handbell", description },
    [HOOKS_FILE]: { hooks },
    ...(role !== "task" && { ".mcp.json": { mcpServers: { [SERVER]: { command, args } } } }),
  };
}
