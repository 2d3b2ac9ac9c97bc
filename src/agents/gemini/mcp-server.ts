import { mcpCommand } from "../../platform/installation/launchers";
import type { StateFolder } from "../../platform/state-folder";
import { TASK_TOOLS } from "../../protocol/agent-tools";
import { isUsable, type Permissions } from "../headless";
import { SERVER } from "../own-tools";
import type { Rule } from "./policy-rule";

export function mcpServers(state: StateFolder) {
  const { program: command, args } = mcpCommand(state);
  return { [SERVER]: { command, args } };
}

/** A task has the same server as a session, so its policy picks the tools. These go before any rule on all servers. */
export function serverRules({ access }: Permissions): Rule[] {
  const allowed: Rule = { mcpName: SERVER, toolName: [...TASK_TOOLS], decision: "allow" };
  return [...(isUsable(access.task) ? [allowed] : []), { mcpName: SERVER, toolName: "*", decision: "deny" }];
}

/** A task does not wait for servers that it may not use. An empty list would mean all of them. */
export function serverArguments({ access }: Permissions): string[] {
  return isUsable(access.mcp) ? [] : [`--allowed-mcp-server-names=${isUsable(access.task) ? SERVER : "handbell-none"}`];
}
