import { dirname, join } from "node:path";
import { applyEdits, modify, type ParseError, parse } from "jsonc-parser";
import { isInside, realPath, statOf, writeIfChanged } from "../../platform/files";
import { fieldsOf } from "../../platform/json";
import { RefusedFile, readTypedText, whyUnchangeable } from "../../platform/typed-files";
import { readSettings } from "../connecting/settings-file";
import type { FolderTrust } from "../headless";
import type { LaunchSite } from "../site";
import { systemSettingsPath } from "./settings";

const LEVELS: Record<string, "trusted" | "refused"> = {
  TRUST_FOLDER: "trusted",
  TRUST_PARENT: "trusted",
  DO_NOT_TRUST: "refused",
};

export const trust: FolderTrust = {
  of(folder, site) {
    const { GEMINI_RESTRICTED_MODE: isRestricted, GEMINI_CLI_TRUST_WORKSPACE: byVariable } = site.env;
    if (isRestricted === "true" || byVariable === "false") return "refused";
    if (byVariable === "true" || !asksForTrust(site)) return "trusted";
    // The longest entry decides.
    const [, level] =
      Object.entries(readSettings(listOf(site)))
        .filter(([path, its]) => isInside(realPath(its === "TRUST_PARENT" ? dirname(path) : path), realPath(folder)))
        .sort(([a], [b]) => b.length - a.length)[0] ?? [];
    return LEVELS[String(level)] ?? "unknown";
  },

  set(folder, isTrusted, site) {
    const path = listOf(site);
    try {
      const written = readTypedText(path);
      const text = written?.trim() ? written : "{}\n";
      const errors: ParseError[] = [];
      const entries = parse(text, errors);
      if (errors.length > 0 || fieldsOf(entries) !== entries) throw new Error("it is not a JSON object");
      if (isTrusted || folder in entries) {
        const formattingOptions = { insertSpaces: true, tabSize: 2 };
        const edits = modify(text, [folder], isTrusted ? "TRUST_FOLDER" : undefined, { formattingOptions });
        writeIfChanged(path, applyEdits(text, edits), statOf(path)?.mode);
      }
      return path;
    } catch (error) {
      throw new RefusedFile(path, whyUnchangeable(path, error));
    }
  },
};

function listOf({ env, home }: LaunchSite): string {
  return env.GEMINI_CLI_TRUSTED_FOLDERS_PATH || join(home, "trustedFolders.json");
}

function asksForTrust({ env, home }: LaunchSite): boolean {
  const system = systemSettingsPath(env);
  const defaults = env.GEMINI_CLI_SYSTEM_DEFAULTS_PATH || join(dirname(system), "system-defaults.json");
  const choices = [system, join(home, "settings.json"), defaults].map(
    (path) => fieldsOf(fieldsOf(readSettings(path).security).folderTrust).enabled,
  );
  return choices.find((choice) => choice !== undefined) !== false;
}
