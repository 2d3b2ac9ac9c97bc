import { pathToFileURL } from "node:url";
import { type ParseError, parse } from "jsonc-parser";
import { HandbellError } from "../../platform/errors";
import { mcpCommand } from "../../platform/installation/launchers";
import { type Fields, fieldsOf } from "../../platform/json";
import type { StateFolder } from "../../platform/state-folder";
import { SERVER_TIMEOUT_MS } from "../own-tools";
import type { IntegrationSite } from "../site";

export const TASK_AGENT = "handbell-task";

export function serverSettings(state: StateFolder, forTask = false) {
  const { program, args } = mcpCommand(state, forTask);
  return { type: "local", command: [program, ...args], timeout: SERVER_TIMEOUT_MS };
}

/** The value of `OPENCODE_CONFIG_CONTENT`: the user's own, with these in place of what an earlier launch has added. */
export function settingsForLaunch({ env, state }: IntegrationSite, plugins: string[], agents: Fields = {}): string {
  const errors: ParseError[] = [];
  const own = fieldsOf(parse(env.OPENCODE_CONFIG_CONTENT || "{}", errors, { allowTrailingComma: true }));
  if (errors.length > 0)
    throw new HandbellError("usage", "OPENCODE_CONFIG_CONTENT is not valid JSON. Mend it, or unset it.");
  const others = [own.plugin ?? []]
    .flat()
    .filter((entry) => !String(entry).startsWith(`${pathToFileURL(state.path)}/`));
  const agent = { ...fieldsOf(own.agent), [TASK_AGENT]: undefined, ...agents };
  return JSON.stringify({ ...own, agent, plugin: [...others, ...plugins.map((path) => pathToFileURL(path).href)] });
}
