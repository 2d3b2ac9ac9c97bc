import * as vscode from "vscode";
import { type ConnectionChange, describeReports } from "../protocol/setup";
import { type CommandTable, offer, running } from "./commands";
import type { Parts } from "./parts";

const OFFERED = "connectOffered";

export function setupCommands({ hub, attention, documents, sessionsView, log }: Parts): CommandTable {
  const report = (changes: ConnectionChange[], success: (agents: string) => string) => {
    const done = changes.filter(({ error }) => !error).map(({ agent }) => attention.labelOf(agent));
    for (const { changed } of changes) for (const path of changed) log.info(`Changed ${path}`);
    for (const { agent, error } of changes) if (error) void offer("error", `${attention.labelOf(agent)}: ${error}`);
    if (done.length > 0) void offer("info", success(done.join(", ")));
    return changes;
  };
  const only = (agent: unknown) => ({ agent: typeof agent === "string" ? agent : undefined });

  return {
    connect: async (agent) =>
      report(
        await hub.request("connect", only(agent)),
        (agents) => `Connected ${agents}. It applies to sessions that start from now on.`,
      ),
    disconnect: async (agent) =>
      report(await hub.request("disconnect", only(agent)), (agents) => `Removed Handbell's hooks from ${agents}.`),
    doctor: async () => documents.showText("Handbell Doctor", describeReports(await hub.request("doctor", {}))),
    showLog: () => log.show(),
    refresh: async () => {
      await hub.reconnect();
      await hub.request("sessions", { fresh: true, limit: 0 });
      await sessionsView.reload();
    },
  };
}

/** Brings connected agents up to date, and offers to connect the rest, once ever. */
export async function offerToConnect({ hub, context, log }: Parts): Promise<void> {
  for (const { agent, error } of await hub.request("refreshConnections", {})) if (error) log.warn(`${agent}: ${error}`);
  const installed = (await hub.request("agents", {})).filter((agent) => agent.installed);
  if (context.globalState.get(OFFERED) || installed.every(({ connected }) => connected)) return;
  await context.globalState.update(OFFERED, true);
  const message =
    "Connect your agents to Handbell? It adds its hooks to their set-up, so that sessions you start anywhere ring and get the project's rules. Disconnect Agents undoes it.";
  await offer("info", message, { "Connect Agents": running("connect"), "Not Now": () => {} });
}

/** For an agent that cannot be given hooks for one launch. It is asked once, and runs either way. */
export async function askToConnect({ hub, context }: Parts, id: string): Promise<void> {
  const key = `${OFFERED}.${id}`;
  const agent = (await hub.request("agents", {})).find((candidate) => candidate.id === id);
  if (!agent?.needsConnection || !agent.installed || agent.connected || context.globalState.get(key)) return;
  await context.globalState.update(key, true);
  const detail = `${agent.label} loads hooks only from its own set-up. Without them, the project's rules do not reach it. Disconnect Agents undoes this.`;
  const options = [{ title: "Connect" }, { title: "Go On Without", isCloseAffordance: true }];
  const choice = await vscode.window.showInformationMessage(
    `Connect ${agent.label} to Handbell?`,
    { modal: true, detail },
    ...options,
  );
  if (choice === options[0]) await running("connect", id)();
}
