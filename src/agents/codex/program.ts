import type { ProgramFacts } from "../agent";

export const program: ProgramFacts = {
  name: "codex",
  npmPackage: "@openai/codex",
  lowestVersion: "0.151.0",
  // A release that is downloaded by hand has its platform in its name.
  isProcess: (command) => /(^|[\\/])codex(-(x86_64|aarch64)[\w-]*)?(\.exe|\.js)?"?( |$)/.test(command),
  sessionVariables:
    /^CODEX_(THREAD_ID|SESSION_ID|TOOL_CALL_\w+|VERSION|CI|PERMISSION_PROFILE|SANDBOX\w*|MCP_PARENT\w*|MANAGED_\w+|INTERNAL_ORIGINATOR_OVERRIDE)$/,
};
