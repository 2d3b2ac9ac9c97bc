import { join } from "node:path";
import { peekJson } from "../../platform/files";
import { fieldsOf } from "../../platform/json";
import { type HookMode, hookCommand } from "../../platform/launchers";
import type { StateFolder } from "../../platform/state-folder";
import { WRITE_HOOK_TIMEOUT_SECONDS } from "../../protocol/context";
import type { Integration } from "../agent";
import { DropIn } from "../drop-in";
import { READ_TOOL, WRITE_TOOLS } from "./hooks";

const HOOK_TIMEOUT_SECONDS = 5;

/** Claude loads a plugin that lies in its skills folder, and lets one given by `--plugin-dir` replace it. */
const connectedPlugin = (home: string) => new DropIn(join(home, "skills", "handbell"));

export const integration: Integration = {
  async launchArguments({ state }) {
    const plugin = new DropIn(state.file("integrations", "claude"));
    plugin.install(pluginFiles(state));
    return ["--plugin-dir", plugin.folder];
  },
  isConnected: ({ home }) => connectedPlugin(home).isInstalled,
  connect: async ({ home, state }) => connectedPlugin(home).install(pluginFiles(state)),
  disconnect: async ({ home }) => connectedPlugin(home).remove(),
  blindSpot: () => undefined,

  async check({ home }) {
    const path = join(home, "settings.json");
    if (fieldsOf(peekJson(path)).disableAllHooks !== true) return [];
    const finding = "Hooks are turned off, so rules do not reach Claude Code before it writes.";
    return [{ status: "problem", finding, remedy: `Remove "disableAllHooks" from ${path}.` }];
  },
};

function pluginFiles(state: StateFolder): Record<string, string> {
  const hook = (options: { matcher?: string; async?: true; mode?: HookMode; timeout?: number } = {}) => {
    const { program, args } = hookCommand(state, "claude", options.mode);
    const handler = {
      type: "command",
      command: program,
      args,
      timeout: options.timeout ?? HOOK_TIMEOUT_SECONDS,
      async: options.async,
    };
    return [{ matcher: options.matcher, hooks: [handler] }];
  };
  // Claude waits only for the hooks that hold a write or give its model rules.
  const hooks = {
    SessionStart: [...hook({ matcher: "compact|clear" }), ...hook({ matcher: "startup|resume", async: true })],
    UserPromptSubmit: hook(),
    SubagentStart: hook(),
    PreToolUse: hook({ matcher: WRITE_TOOLS.join("|"), timeout: WRITE_HOOK_TIMEOUT_SECONDS }),
    PostToolUse: hook({ matcher: [...WRITE_TOOLS, READ_TOOL].join("|") }),
    PostToolBatch: hook({ mode: "if-held" }),
    PermissionRequest: hook({ async: true }),
    Stop: hook({ async: true }),
    StopFailure: hook({ async: true }),
    SessionEnd: hook(),
  };
  const manifest = {
    name: "handbell",
    description: "Tells Handbell what this session does, and delivers the project's rules.",
  };
  return {
    ".claude-plugin/plugin.json": `${JSON.stringify(manifest, null, 2)}\n`,
    "hooks/hooks.json": `${JSON.stringify({ hooks }, null, 2)}\n`,
  };
}
