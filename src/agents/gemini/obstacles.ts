import { join } from "node:path";
import { fieldsOf } from "../../platform/json";
import type { Check } from "../../protocol/setup";
import type { IntegrationSite } from "../site";
import { readSettings, stringsOf } from "./settings";

/** Whatever in the user's set-up keeps the hooks of the extension with this name from running. */
export function obstaclesTo(name: string, { home, env }: IntegrationSite): Check[] {
  const path = join(home, "settings.json");
  const { hooksConfig, security, tools } = readSettings(path);
  const enablement = readSettings(join(home, "extensions", "extension-enablement.json"));
  const disabledIn = stringsOf(fieldsOf(enablement[name]).overrides).filter((rule) => rule.startsWith("!"));
  const sandbox = env.GEMINI_SANDBOX || fieldsOf(tools).sandbox;
  const obstacles = [
    {
      applies: fieldsOf(hooksConfig).enabled === false,
      cause: "Hooks are turned off",
      remedy: `Remove "hooksConfig.enabled" from ${path}.`,
    },
    {
      applies: stringsOf(fieldsOf(hooksConfig).disabled).includes(name),
      cause: "Handbell's hooks are disabled",
      remedy: `Remove "${name}" from "hooksConfig.disabled" in ${path}.`,
    },
    {
      applies: stringsOf(fieldsOf(security).allowedExtensions).length > 0,
      cause: "Only extensions installed from listed sources may load",
      remedy: `Remove "security.allowedExtensions" from ${path}.`,
    },
    {
      applies: disabledIn.length > 0,
      cause: `Handbell's extension is disabled in ${disabledIn.map((rule) => rule.slice(1)).join(", ")}`,
      remedy: `Run "gemini extensions enable ${name}".`,
    },
  ];
  const checks = obstacles
    .filter(({ applies }) => applies)
    .map(({ cause, remedy }): Check => {
      const finding = `${cause}, so Gemini CLI does not report its sessions and gets no rules before it writes.`;
      return { status: "problem", finding, remedy };
    });
  if (!isOn(sandbox)) return checks;
  const finding = "Gemini CLI runs in a sandbox, from which its hooks may not reach Handbell.";
  return [...checks, { status: "note", finding }];
}

function isOn(sandbox: unknown): boolean {
  const value = typeof sandbox === "object" ? fieldsOf(sandbox).enabled : sandbox;
  return Boolean(value) && !/^(0|false)$/i.test(String(value));
}
