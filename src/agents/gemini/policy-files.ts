import { join, resolve } from "node:path";
import { stringify } from "smol-toml";
import { expandHome } from "../../platform/environment";
import { HandbellError } from "../../platform/errors";
import { entriesOf, readText, realPath, writeIfChanged } from "../../platform/files";
import { fieldsOf } from "../../platform/json";
import { readSettings } from "../connecting/settings-file";
import { type HeadlessRun, isOpen } from "../headless";
import { grants, limits, type Rule } from "./policy-rules";
import { SYSTEM_FOLDER, stringsOf, systemSettingsPath } from "./settings";

export const POLICY_FILE_PREFIX = "handbell-";
const PRIORITY = { highest: 999, lowest: 0 };

/** Where an administrator has policies, Gemini ranks them above any that it is given. */
export function overridingPolicy(): string | undefined {
  const folder = join(SYSTEM_FOLDER, "policies");
  return entriesOf(folder)
    .map(({ name }) => join(folder, name))
    .find((path) => path.endsWith(".toml") && /["']allow["']/.test(readText(path) ?? ""));
}

/** Writes the run's policy, and gives the arguments that load it around the user's own, which they would otherwise replace. */
export function policyArguments({ site, cwd, scratch, permissions }: HeadlessRun): string[] {
  const settings = [
    systemSettingsPath(site.env),
    join(site.home, "settings.json"),
    join(cwd, ".gemini", "settings.json"),
  ].map(readSettings);
  if (!isOpen(permissions.access.other.usual) && settings.some(({ tools }) => fieldsOf(tools).discoveryCommand)) {
    throw new HandbellError(
      "refused",
      'Gemini CLI cannot enforce this policy: the tools that "tools.discoveryCommand" adds cannot be taken away.',
    );
  }
  const pathsIn = (key: string) =>
    settings
      .flatMap((scope) => stringsOf(scope[key]))
      .map((path) => path.replace(/\$\{?(\w+)\}?/g, (spelling, name) => site.env[name] ?? spelling))
      .map((path) => (path.startsWith("~") ? expandHome(path, site.env) : resolve(cwd, path)));
  const write = (name: string, rules: Rule[], priority: number) => {
    const path = join(scratch, `${POLICY_FILE_PREFIX}${name}.toml`);
    writeIfChanged(path, stringify({ rule: rules.map((rule) => ({ ...rule, priority })) }));
    return path;
  };

  const above = write("limits", limits(permissions, realPath(cwd)), PRIORITY.highest);
  const below = write("grants", grants(permissions), PRIORITY.lowest);
  const own = pathsIn("policyPaths");
  return [
    ...[above, ...pathsIn("adminPolicyPaths")].map((path) => option("admin-policy", path)),
    // Gemini ignores the first option where an administrator has policies.
    ...[above, ...(own.length > 0 ? own : [join(site.home, "policies")]), below].map((path) => option("policy", path)),
  ];
}

/** Gemini splits the value at commas, and runs unhindered when it then finds no such file. */
function option(name: string, path: string): string {
  if (!path.includes(",")) return `--${name}=${path}`;
  throw new HandbellError("refused", `Gemini CLI cannot enforce a policy whose path holds a comma: ${path}`);
}
