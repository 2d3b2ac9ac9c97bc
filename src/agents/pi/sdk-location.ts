import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import { foldersUpFrom, peekJson, realPath } from "../../platform/files";
import { fieldsOf } from "../../platform/json";
import { isAtLeast } from "../program-version";
import type { LaunchSite } from "../site";
import { settingsIn } from "./settings";
import { CAN_TURN_OFF_MCP } from "./tool-choice";

/** The second is the documented one. The first is the same code as pi's command runs, and loads several times faster. */
const ENTRY_POINTS = ["dist/bundle/index.js", "dist/index.js"];
/** Only pi's command, or Node as it starts, acts on these. */
const NETWORK_VARIABLES = /^(https?_proxy|NODE_EXTRA_CA_CERTS)$/i;

export interface SdkLocation {
  entryPoint: string;
  /** Keeps an upgraded pi from sharing a keeper with the last one. */
  version: string;
  home: string;
}

/** The SDK of the very pi that a process would run. */
export function findSdk({ program, env, home }: LaunchSite): SdkLocation {
  if (!isAtLeast(program, CAN_TURN_OFF_MCP)) throw new Error(`the SDK of pi ${program.version} is too old.`);
  const variable = Object.keys(env).find((name) => NETWORK_VARIABLES.test(name) && env[name]);
  if (variable || settingsIn(home).httpProxy) throw new Error(`its SDK would ignore ${variable ?? "httpProxy"}.`);
  for (const folder of foldersUpFrom(dirname(realPath(program.leadingArguments[0] ?? program.path)))) {
    const { name, version } = fieldsOf(peekJson(join(folder, "package.json")));
    const entryPoint = ENTRY_POINTS.map((path) => join(folder, path)).find(existsSync);
    if (entryPoint && String(name).endsWith("/pi-coding-agent")) return { entryPoint, version: String(version), home };
  }
  throw new Error(`${program.path} is not part of pi's npm package, which holds the SDK.`);
}
