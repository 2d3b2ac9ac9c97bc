import { join } from "node:path";
import { type HookMode, hookCommand, mcpCommand } from "../../platform/installation/launchers";
import { fieldsOf } from "../../platform/json";
import type { StateFolder } from "../../platform/state-folder";
import { WRITE_HOOK_TIMEOUT_SECONDS } from "../../protocol/context";
import type { Check } from "../../protocol/setup";
import { CHECK_HOOK_TIMEOUT_SECONDS } from "../../protocol/turns/check";
import type { Integration } from "../agent";
import { connectionByDropIn, type Files } from "../connecting/drop-in";
import { readSettings } from "../connecting/settings-file";
import { SERVER } from "../own-tools";
import type { IntegrationSite } from "../site";
import { READ_TOOL } from "./hooks";
import { stringsOf } from "./settings";
import { SHELL_TOOL, SUBAGENT_TOOL, WRITE_TOOLS } from "./tools";

const NAME = "handbell";
const HOOK_TIMEOUT_MS = 5000;

export const integration: Integration = {
  // Gemini loads every folder of `extensions`, and has no way to load hooks for one launch.
  ...connectionByDropIn(join("extensions", NAME), extensionFiles),
  blindSpot: (connected) =>
    connected
      ? "Its sign-in, trust and quota dialogs cannot be seen"
      : "Which session a running Gemini CLI has open cannot be seen",
  check: checkSettings,
};

function extensionFiles(state: StateFolder): Files {
  const hook = (options: { matcher?: string; mode?: HookMode; timeout?: number } = {}) => {
    const { matcher, mode, timeout = HOOK_TIMEOUT_MS } = options;
    const command = hookCommand(state, "gemini", mode).line;
    return [{ matcher, hooks: [{ name: NAME, type: "command", command, timeout }] }];
  };
  const tools = (...names: string[]) => `^(${names.join("|")})$`;
  // Gemini keeps no record of who owns a session, so each change of state is remembered for a hub that starts later.
  const hooks = {
    SessionStart: hook({ mode: "remember" }),
    BeforeAgent: hook({ mode: "remember" }),
    BeforeModel: hook(),
    BeforeTool: hook({
      matcher: tools(...WRITE_TOOLS, SHELL_TOOL, SUBAGENT_TOOL),
      timeout: WRITE_HOOK_TIMEOUT_SECONDS * 1000,
    }),
    AfterTool: hook({
      matcher: tools(...WRITE_TOOLS, READ_TOOL, SHELL_TOOL, SUBAGENT_TOOL),
      timeout: CHECK_HOOK_TIMEOUT_SECONDS * 1000,
    }),
    PreCompress: hook({ matcher: "manual" }),
    Notification: hook({ mode: "remember" }),
    AfterAgent: hook({ mode: "remember", timeout: CHECK_HOOK_TIMEOUT_SECONDS * 1000 }),
    SessionEnd: hook({ mode: "forget" }),
  };
  const { program: command, args } = mcpCommand(state);
  const manifest = {
    name: NAME,
    version: "1.0.0",
    description: "Tells Handbell what this session does, and delivers the project's rules.",
    mcpServers: { [SERVER]: { command, args } },
  };
  return { "gemini-extension.json": manifest, "hooks/hooks.json": { hooks } };
}

/** Whatever in the user's set-up keeps the hooks from running. */
async function checkSettings({ home, env }: IntegrationSite): Promise<Check[]> {
  const path = join(home, "settings.json");
  const { hooksConfig, security, tools } = readSettings(path);
  const enablement = readSettings(join(home, "extensions", "extension-enablement.json"));
  const disabledIn = stringsOf(fieldsOf(enablement[NAME]).overrides).filter((rule) => rule.startsWith("!"));
  const sandbox = env.GEMINI_SANDBOX || fieldsOf(tools).sandbox;
  const checks: Check[] = [];
  const obstacle = (cause: string, remedy: string) => {
    const finding = `${cause}, so Gemini CLI does not report its sessions and gets no rules before it writes.`;
    checks.push({ status: "problem", finding, remedy });
  };
  if (fieldsOf(hooksConfig).enabled === false)
    obstacle("Hooks are turned off", `Remove "hooksConfig.enabled" from ${path}.`);
  if (stringsOf(fieldsOf(hooksConfig).disabled).includes(NAME))
    obstacle("Handbell's hooks are disabled", `Remove "${NAME}" from "hooksConfig.disabled" in ${path}.`);
  if (stringsOf(fieldsOf(security).allowedExtensions).length > 0)
    obstacle(
      "Only extensions installed from listed sources may load",
      `Remove "security.allowedExtensions" from ${path}.`,
    );
  if (disabledIn.length > 0) {
    const folders = disabledIn.map((rule) => rule.slice(1)).join(", ");
    obstacle(`Handbell's extension is disabled in ${folders}`, `Run "gemini extensions enable ${NAME}".`);
  }
  if (isOn(sandbox))
    checks.push({
      status: "note",
      finding: "Gemini CLI runs in a sandbox, from which its hooks may not reach Handbell.",
    });
  return checks;
}

function isOn(sandbox: unknown): boolean {
  const value = typeof sandbox === "object" ? fieldsOf(sandbox).enabled : sandbox;
  return Boolean(value) && !/^(0|false)$/i.test(String(value));
}
