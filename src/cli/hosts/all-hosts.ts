import { HandbellError, messageOf } from "../../platform/errors";
import type { HubClient } from "../../protocol/client";
import { type Greeting, machineIdOf } from "../../protocol/hosts/greeting";
import { type HostStatus, Unreachable } from "../../protocol/hosts/host";
import { lastSighting } from "../../protocol/hosts/last-seen";
import { clientOptions } from "../client-options";
import { withLocalHub } from "../hub-access";
import { tell } from "../output";
import { connectToHostsHub, withBridge } from "./reaching";

export interface HostAnswer<Value> extends HostStatus {
  value?: Value;
  /** The caller is an agent that may not reach it, and learns nothing of it. */
  isRefused?: true;
}

/** Asks these hosts, all at once. A machine that has two names, or is this one, answers once. */
export async function askHosts<Value>(
  hosts: string[],
  ask: (hub: HubClient) => Promise<Value>,
): Promise<HostAnswer<Value>[]> {
  const { state } = clientOptions();
  const askOne = async (host: string): Promise<HostAnswer<Value> & Partial<Greeting>> => {
    try {
      return await withBridge(host, async ({ greeting: { version, machine } }) => {
        const hub = await connectToHostsHub(host);
        return { host, state: "connected", version, machine, value: await ask(hub).finally(() => hub.close()) };
      });
    } catch (error) {
      if (error instanceof HandbellError && error.kind === "refused")
        return { host, state: "unreachable", problem: error.message, isRefused: true };
      const { at, version } = lastSighting(state, host) ?? {};
      return {
        host,
        state: error instanceof Unreachable ? error.state : "unreachable",
        version,
        problem: messageOf(error),
        lastSeenAt: at,
      };
    }
  };
  const answers = await Promise.all(hosts.map(askOne));
  return answers.map(({ machine, ...answer }) => {
    const { host, version } = answer;
    const first =
      machine &&
      (machine === machineIdOf(state) ? "this machine" : answers.find((other) => other.machine === machine)?.host);
    return first && first !== host
      ? { host, version, state: "duplicate", problem: `${host} is the same as ${first}.` }
      : answer;
  });
}

/** The answers of all listed hosts. Those that give none are told of. */
export async function askAllHosts<Value>(ask: (hub: HubClient) => Promise<Value>): Promise<HostAnswer<Value>[]> {
  const answers = await askHosts(await withLocalHub((hub) => hub.request("hosts", {})), ask);
  for (const { state, problem } of answers) if (problem && state !== "duplicate") tell(problem);
  return answers.filter(({ state }) => state !== "duplicate");
}
