import { join } from "node:path";
import { type HookMode, hookCommand } from "../../platform/installation/launchers";
import type { StateFolder } from "../../platform/state-folder";
import { WRITE_HOOK_TIMEOUT_SECONDS } from "../../protocol/context";
import type { Integration } from "../agent";
import { DropIn } from "../drop-in";
import { READ_TOOL } from "./hooks";
import { mcpServers } from "./mcp-server";
import { obstaclesTo } from "./obstacles";
import { SUBAGENT_TOOL, WRITE_TOOLS } from "./tools";

const NAME = "handbell";
const HOOK_TIMEOUT_MS = 5000;

/** Gemini loads every folder of `extensions`, and has no way to load hooks for one launch. */
const extension = (home: string) => new DropIn(join(home, "extensions", NAME));

export const integration: Integration = {
  isConnected: ({ home }) => extension(home).isInstalled,
  connect: async ({ home, state }) => extension(home).install(extensionFiles(state)),
  disconnect: async ({ home }) => extension(home).remove(),
  blindSpot: (connected) =>
    connected
      ? "Its sign-in, trust and quota dialogs cannot be seen"
      : "Which session a running Gemini CLI has open cannot be seen",
  check: async (site) => obstaclesTo(NAME, site),
};

function extensionFiles(state: StateFolder): Record<string, string> {
  const hook = (options: { matcher?: string; mode?: HookMode; timeout?: number } = {}) => {
    const command = hookCommand(state, "gemini", options.mode).line;
    return [
      {
        matcher: options.matcher,
        hooks: [{ name: NAME, type: "command", command, timeout: options.timeout ?? HOOK_TIMEOUT_MS }],
      },
    ];
  };
  const tools = (...names: string[]) => `^(${names.join("|")})$`;
  // Gemini keeps no record of who owns a session, so each change of state is remembered for a hub that starts later.
  const hooks = {
    SessionStart: hook({ mode: "remember" }),
    BeforeAgent: hook({ mode: "remember" }),
    BeforeModel: hook(),
    BeforeTool: hook({ matcher: tools(...WRITE_TOOLS, SUBAGENT_TOOL), timeout: WRITE_HOOK_TIMEOUT_SECONDS * 1000 }),
    AfterTool: hook({ matcher: tools(...WRITE_TOOLS, READ_TOOL, SUBAGENT_TOOL) }),
    PreCompress: hook({ matcher: "manual" }),
    Notification: hook({ mode: "remember" }),
    AfterAgent: hook({ mode: "remember" }),
    SessionEnd: hook({ mode: "forget" }),
  };
  const manifest = {
    name: NAME,
    version: "1.0.0",
    description: "Tells Handbell what this session does, and delivers the project's rules.",
    mcpServers: mcpServers(state),
  };
  return {
    "gemini-extension.json": `${JSON.stringify(manifest, null, 2)}\n`,
    "hooks/hooks.json": `${JSON.stringify({ hooks }, null, 2)}\n`,
  };
}
