import * as vscode from "vscode";
import { ownEnvironment } from "../../platform/environment";
import { HandbellError } from "../../platform/errors";
import { canInstallOn, type HostState, type HostStatus } from "../../protocol/hosts/host";
import { installOn } from "../../protocol/hosts/installing";
import { hostsInSshConfig } from "../../protocol/hosts/ssh-config";
import { askInDialog, type CommandTable, chosen, offer, running, whileNotifying } from "../commands";
import type { EditorServices } from "../editor-services";
import { showMachineBadges } from "../machine-badges";
import { askText, pick } from "../pickers";
import { showRemoteFiles } from "./remote-files";

const LOOKS: Record<HostState, { word: string; icon: string }> = {
  connected: { word: "connected", icon: "vm-active" },
  connecting: { word: "connecting", icon: "vm-connect" },
  unreachable: { word: "out of reach", icon: "debug-disconnect" },
  "not-installed": { word: "Handbell is not installed", icon: "warning" },
  outdated: { word: "Handbell is too old", icon: "warning" },
  duplicate: { word: "already shown", icon: "vm" },
};

/** The commands that list other machines in this window. */
export function machineCommands(services: EditorServices): CommandTable {
  const { hub, context } = services;
  const { hosts } = hub;
  showRemoteFiles(services);
  showMachineBadges(services);

  const setListed = async (host: string, isListed: boolean) =>
    hosts.setHosts(await hub.request("listHost", { host, isListed }));

  const tryToReach = async (host: string): Promise<HostStatus> => {
    const link = hosts.named(host);
    await whileNotifying(`Connecting to ${host}`, (_, token) =>
      Promise.race([link.connect(), new Promise(token.onCancellationRequested)]),
    );
    return link.status;
  };

  const install = async (host: string) => {
    const detail =
      "Handbell copies itself over SSH into ~/.handbell there, and runs on a Node.js or an editor's server that the machine already has.";
    await chosen(askInDialog(`Install Handbell on ${host}?`, detail, "Install"));
    await whileNotifying(`Installing Handbell on ${host}`, (_, token) => {
      const cancelling = new AbortController();
      token.onCancellationRequested(() => cancelling.abort());
      return installOn(host, context.asAbsolutePath("dist"), hub.environment(), cancelling.signal).catch((error) => {
        throw token.isCancellationRequested ? new vscode.CancellationError() : error;
      });
    });
    // Other windows then try it again at once.
    await setListed(host, true);
    return tryToReach(host);
  };

  const connectAgents = async (host: string) => {
    const errors = (await hub.request("connect", {}, host)).flatMap(({ agent, error }) =>
      error ? `${agent}: ${error}` : [],
    );
    if (errors.length > 0) throw new HandbellError("failed", `On ${host}: ${errors.join("\n")}`);
    void offer("info", `The agents on ${host} are connected. Restart those that are running.`);
  };

  const reportReached = async (host: string) => {
    const shown = `The Sessions view now shows what runs on ${host}.`;
    const agents = await hub.request("agents", {}, host).catch(() => []);
    if (agents.every(({ installed, connected }) => connected || !installed)) return offer("info", shown);
    return offer("info", `${shown} Connect its agents, so that those you start there can ring.`, {
      "Connect Agents There": running("addMachine", host, { deed: "connect" }),
    });
  };

  const report = ({ host, state, problem }: HostStatus) => {
    if (state === "connecting") return;
    if (state === "connected") void reportReached(host);
    else
      void offer(state === "duplicate" ? "info" : "warning", problem ?? "", {
        ...(state !== "duplicate" && { "Try Again": running("addMachine", host) }),
        Remove: () => setListed(host, false),
      });
  };

  const add = async (host: string) => {
    await setListed(host, true);
    const found = await tryToReach(host);
    const status = canInstallOn(found.state) ? await install(host) : found;
    report(status);
    return status;
  };

  const manage = async ({ host, state, problem }: HostStatus) => {
    const reaching = canInstallOn(state) ? "Install Handbell there" : "Try to connect now";
    const deeds: Record<string, () => unknown> = {
      ...(state === "connected"
        ? {
            "Start a session there": running("newSession", { host }),
            "Connect its agents": () => connectAgents(host),
            "Update Handbell there to this version": async () => report(await install(host)),
          }
        : { [reaching]: () => add(host) }),
      "Remove it from the list": () => setListed(host, false),
    };
    const choices = Object.entries(deeds).map(([label, value]) => ({ label, value }));
    return (await pick(problem ?? "Choose what to do", choices, host))();
  };

  return {
    addMachine: async (given?: unknown, options?: { deed?: string }) => {
      if (typeof given === "string") return options?.deed === "connect" ? connectAgents(given) : add(given);
      const listed = hosts.all.map(({ status }) => status);
      const others = hostsInSshConfig(ownEnvironment()).filter((name) => !listed.some(({ host }) => host === name));
      const choices: Parameters<typeof pick<() => unknown>>[1] = [
        ...others.map((host) => ({ label: host, icon: "add", value: () => add(host) })),
        {
          label: "Another host…",
          icon: "edit",
          value: async () => add((await askText("The machine, as you name it to ssh, such as me@build-box")).trim()),
        },
        ...listed.map((status) => ({
          label: status.host,
          icon: LOOKS[status.state].icon,
          description: [LOOKS[status.state].word, status.version].filter(Boolean).join(" · "),
          value: () => manage(status),
        })),
      ];
      return (await pick("Choose a host from your SSH config, or one that you have added", choices, "Add Machine"))();
    },

    newSessionOnMachine: async () => {
      const choices = hosts.all
        .filter(({ connection }) => connection)
        .map(({ host }) => ({ label: host, value: host }));
      if (choices.length === 0)
        return void offer("info", "No other machine is connected.", { "Add Machine…": running("addMachine") });
      return running("newSession", {
        host: choices.length > 1 ? await pick("Choose a machine", choices) : choices[0]?.value,
      })();
    },
  };
}
