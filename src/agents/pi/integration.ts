import { existsSync } from "node:fs";
import { join } from "node:path";
import type { StateFolder } from "../../platform/state-folder";
import type { Check } from "../../protocol/setup";
import type { Integration } from "../agent";
import { connectionByDropIn, DropIn } from "../connecting/drop-in";
import { settingsIn, settingsPath } from "./settings";

const LOADER = "index.js";

export const integration: Integration = {
  forLaunch: async ({ state }) => ({ args: ["--extension", installLoader(state)] }),
  ...connectionByDropIn(join("extensions", "handbell"), loaderFiles),
  blindSpot: (connected) =>
    connected ? undefined : "A pi started elsewhere does not say which session it has open, or what it is doing",

  check: async ({ home }) => [...checkSettings(home), ...checkDiscovery(home)],
};

/** "pi config" switches an extension off with such an entry. */
function checkSettings(home: string): Check[] {
  const { extensions } = settingsIn(home);
  const switchedOff = Array.isArray(extensions) && extensions.find((entry) => /^[-!].*\bhandbell\b/.test(entry));
  if (!switchedOff) return [];
  const finding = "Handbell's extension is switched off in pi, so sessions started elsewhere do not report.";
  return [
    { status: "problem", finding, remedy: `Remove "${switchedOff}" from "extensions" in ${settingsPath(home)}.` },
  ];
}

function checkDiscovery(home: string): Check[] {
  const index = ["index.ts", "index.js"].map((name) => join(home, "extensions", name)).find(existsSync);
  if (!index) return [];
  const finding = `pi loads ${index} in place of all else in that folder, so sessions started elsewhere do not report.`;
  return [{ status: "problem", finding, remedy: "Give that file another name." }];
}

/** The path of a loader in the state folder, for one launch. */
export function installLoader(state: StateFolder): string {
  const dropIn = new DropIn(state.file("integrations", "pi", "handbell"));
  dropIn.install(loaderFiles(state));
  return join(dropIn.folder, LOADER);
}

/** pi will not start if an extension fails to load, so it gets only this, which outlasts every upgrade and Handbell itself. */
function loaderFiles(state: StateFolder): Record<string, string> {
  const loader = `// Tells Handbell what this pi does, and delivers the project's rules. Without Handbell it does nothing.
// "handbell disconnect pi" removes it.
const stateFolder = ${JSON.stringify(state.path)};

module.exports = (pi) => {
  const { existsSync, readFileSync } = require("node:fs");
  const { join } = require("node:path");
  const current = join(stateFolder, "runtime", "current.json");
  if (!existsSync(current)) return;
  try {
    const { folder } = JSON.parse(readFileSync(current, "utf8"));
    require("node:module").createRequire(current)(join(folder, "pi-extension.js")).activate(pi, stateFolder);
  } catch (error) {
    const warning = 'Handbell is installed but could not load. Run "handbell doctor". ' + String(error).split("\\n")[0];
    pi.on("session_start", (_, context) => context.ui.notify(warning, "warning"));
  }
};
`;
  return { [LOADER]: loader, "package.json": '{ "type": "commonjs" }\n' };
}
