import { createInterface } from "node:readline/promises";
import type { Command } from "commander";
import { installRuntime } from "../../platform/installation/runtime";
import { age } from "../../platform/text";
import { canInstallOn, type HostStatus } from "../../protocol/hosts/host";
import { clientOptions } from "../client-options";
import { withLocalHub } from "../hub-access";
import { EXIT_CODES, print, table, tell } from "../output";

export function addHostCommands(program: Command): void {
  const hosts = program
    .command("hosts")
    .description("list the other machines whose sessions are shown, and whether each can be reached")
    .action(async (_, command: Command) => {
      const statuses = await statusesOf(await withLocalHub((hub) => hub.request("hosts", {})));
      if (statuses.length === 0) tell('No other machine is listed. "handbell hosts add HOST" adds one.');
      print(command, statuses, describeHosts);
    });
  const naming = (name: string, description: string) =>
    hosts.command(name).description(description).argument("<host>", "a name that your ssh knows");

  naming("add", "show a machine's sessions beside those of this one").action(
    async (host: string, _, command: Command) => {
      await withLocalHub((hub) => hub.request("listHost", { host, isListed: true }));
      const [status] = await statusesOf([host]);
      if (
        status &&
        canInstallOn(status.state) &&
        (await agrees(`Handbell is missing or too old on ${host}. Install it there? [y/N] `))
      )
        return install(command, host);
      print(command, status, () => describeHosts(status ? [status] : []));
    },
  );

  naming("remove", "stop showing a machine; its agents go on").action(async (host: string, _, command: Command) =>
    print(
      command,
      await withLocalHub((hub) => hub.request("listHost", { host, isListed: false })),
      () => `Removed ${host}.`,
    ),
  );

  naming("install", "add a machine, and copy this Handbell to it").action((host: string, _, command: Command) =>
    install(command, host),
  );

  program
    .command("bridge", { hidden: true })
    .description("what another machine runs here over SSH, to reach the sessions")
    .action(async () => (await import("./bridge-server")).serveBridge());

  program
    .command("install-runtime", { hidden: true })
    .description("what another machine runs here over SSH, to install this copy")
    .action(async () => void (await installRuntime(clientOptions().state, __dirname)));
}

async function install(command: Command, host: string): Promise<void> {
  const { distFolder, env } = clientOptions();
  // Only a person may list a host, and only a person may install there.
  const list = () => withLocalHub((hub) => hub.request("listHost", { host, isListed: true }));
  await list();
  await (await import("../../protocol/hosts/installing")).installOn(host, distFolder, env);
  // Windows then try it again at once.
  await list();
  const [status] = await statusesOf([host]);
  print(command, status, () => describeHosts(status ? [status] : []));
  if (status?.state !== "connected" && status?.state !== "duplicate") process.exitCode = EXIT_CODES.failed;
}

async function statusesOf(hosts: string[]): Promise<HostStatus[]> {
  return (await import("./all-hosts")).askHosts(hosts, async () => undefined);
}

async function agrees(question: string): Promise<boolean> {
  if (!process.stdin.isTTY || !process.stderr.isTTY) return false;
  const terminal = createInterface(process.stdin, process.stderr);
  return /^y/i.test(await terminal.question(question).finally(() => terminal.close()));
}

function describeHosts(statuses: HostStatus[]): string {
  const rows = statuses.map(({ host, state, version = "", lastSeenAt }) => [
    host,
    state,
    version,
    lastSeenAt ? age(lastSeenAt) : "",
  ]);
  const header = ["HOST", "STATE", "VERSION", statuses.some(({ lastSeenAt }) => lastSeenAt) ? "LAST SEEN" : ""];
  const problems = statuses.flatMap(({ problem }) => problem ?? []).join("\n");
  return rows.length > 0 ? `${table(header, rows)}\n\n${problems}`.trim() : "";
}
