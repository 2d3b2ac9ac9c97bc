import { join } from "node:path";
import type { Environment } from "../../platform/environment";

const SYSTEM_FOLDERS: Partial<Record<NodeJS.Platform, string>> = {
  darwin: "/Library/Application Support/GeminiCli",
  win32: "C:\\ProgramData\\gemini-cli",
};
export const SYSTEM_FOLDER = SYSTEM_FOLDERS[process.platform] ?? "/etc/gemini-cli";

export function systemSettingsPath(env: Environment): string {
  return env.GEMINI_CLI_SYSTEM_SETTINGS_PATH || join(SYSTEM_FOLDER, "settings.json");
}

export function stringsOf(value: unknown): string[] {
  return Array.isArray(value) ? value.filter((item) => typeof item === "string") : [];
}
