import { connectToHub, type HubClient } from "../protocol/client";
import type { HubRequests, HubStatus } from "../protocol/messages";
import type { ParamsOf } from "../protocol/peer";
import { clientOptions } from "./client-options";
import { chosenHost } from "./hosts/chosen-host";
import { tellOnce } from "./output";

async function openLocalHub() {
  const greeted = await connectToHub(clientOptions());
  greeted.status.problems?.forEach(tellOnce);
  return greeted;
}

export async function withLocalHub<Result>(
  use: (hub: HubClient, status: HubStatus) => Result | Promise<Result>,
): Promise<Result> {
  const { hub, status } = await openLocalHub();
  try {
    return await use(hub, status);
  } finally {
    hub.close();
  }
}

/** The hub of a host, by default the one that `--host` names, or else this machine's. */
export async function openHub(host = chosenHost()): Promise<HubClient> {
  if (host !== undefined) return (await import("./hosts/reaching")).connectToHostsHub(host);
  return (await openLocalHub()).hub;
}

export async function withHub<Result>(
  use: (hub: HubClient) => Result | Promise<Result>,
  host?: string,
): Promise<Result> {
  const hub = await openHub(host);
  try {
    return await use(hub);
  } finally {
    hub.close();
  }
}

/** For a command that makes a single request. */
export function request<Method extends keyof HubRequests>(method: Method, params: ParamsOf<HubRequests[Method]>) {
  return withHub((hub) => hub.request(method, params));
}
