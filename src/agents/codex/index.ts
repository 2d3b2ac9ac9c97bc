import { expandHome } from "../../platform/environment";
import type { Agent } from "../agent";
import { conversation } from "./conversation";
import { headless } from "./headless";
import { hooks } from "./hooks";
import { inbox } from "./inbox";
import { integration } from "./integration";
import { ownership } from "./locks";
import { terminal } from "./terminal";
import { transcripts } from "./transcripts";

export const codex: Agent = {
  id: "codex",
  label: "Codex",
  program: {
    name: "codex",
    npmPackage: "@openai/codex",
    lowestVersion: "0.151.0",
    // A release that is downloaded by hand has its platform in its name.
    isProcess: (command) => /(^|[\\/])codex(-(x86_64|aarch64)[\w-]*)?(\.exe|\.js)?"?( |$)/.test(command),
    sessionVariables:
      /^CODEX_(THREAD_ID|SESSION_ID|TOOL_CALL_\w+|VERSION|CI|PERMISSION_PROFILE|SANDBOX\w*|MCP_PARENT\w*|MANAGED_\w+|INTERNAL_ORIGINATOR_OVERRIDE)$/,
  },
  homeIn: (env) => expandHome(env.CODEX_HOME || "~/.codex", env),
  withHome: (env, home) => ({ ...env, CODEX_HOME: home }),
  transcripts,
  conversation,
  ownership,
  terminal,
  hooks,
  integration,
  headless,
  inbox,
};
