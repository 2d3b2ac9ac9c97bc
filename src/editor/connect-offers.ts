import * as vscode from "vscode";
import { offer, running } from "./commands";
import type { EditorServices } from "./editor-services";

const OFFERED = "connectOffered";
const WELCOMED = "welcomed";

/** Brings connected agents up to date, and offers the walkthrough and to connect the rest, each once ever. */
export async function offerToConnect({ hub, context, log }: EditorServices): Promise<void> {
  for (const { agent, error } of await hub.request("refreshConnections", {})) if (error) log.warn(`${agent}: ${error}`);
  const installed = (await hub.request("agents", {})).filter((agent) => agent.installed);
  if (context.globalState.get(OFFERED)) return;
  const walkthrough = { "Get Started": running("getStarted") };
  if (installed.every(({ connected }) => connected)) {
    if (context.globalState.get(WELCOMED)) return;
    await context.globalState.update(WELCOMED, true);
    return offer("info", "Handbell is installed. A short walkthrough shows what it does.", walkthrough);
  }
  await context.globalState.update(OFFERED, true);
  const message =
    "Connect your agents? Handbell adds a small plugin to each, so that it can tell you when one needs you, and give it your project's rules. To undo this, run Handbell: Disconnect Agents.";
  const connect = async () => {
    await running("connect")();
    await offer("info", "A short walkthrough shows what else Handbell does.", walkthrough);
  };
  await offer("info", message, { "Connect Agents": connect, ...walkthrough, "Not Now": () => {} });
}

/** For an agent that cannot be given hooks for one launch. It is asked once, and runs either way. */
export async function askToConnect({ hub, context }: EditorServices, id: string): Promise<void> {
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
