import { join } from "node:path";
import { parse } from "jsonc-parser";
import type { Environment } from "../../platform/environment";
import { unlessItFails } from "../../platform/errors";
import { readText } from "../../platform/files";
import { type Fields, fieldsOf } from "../../platform/json";

const SYSTEM_FOLDERS: Partial<Record<NodeJS.Platform, string>> = {
  darwin: "/Library/Application Support/GeminiCli",
  win32: "C:\\ProgramData\\gemini-cli",
};
export const SYSTEM_FOLDER = SYSTEM_FOLDERS[process.platform] ?? "/etc/gemini-cli";

export function systemSettingsPath(env: Environment): string {
  return env.GEMINI_CLI_SYSTEM_SETTINGS_PATH || join(SYSTEM_FOLDER, "settings.json");
}

/** One of Gemini's settings files, which may hold comments. One that cannot be read says nothing. */
export function readSettings(path: string): Fields {
  return fieldsOf(unlessItFails(() => parse(readText(path) ?? "")));
}

export function stringsOf(value: unknown): string[] {
  return Array.isArray(value) ? value.filter((item) => typeof item === "string") : [];
}
