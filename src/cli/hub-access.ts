import { ownEnvironment } from "../platform/environment";
import { StateFolder } from "../platform/state-folder";
import { type ClientOptions, connectToHub, type HubClient } from "../protocol/client";
import type { HubRequests, HubStatus } from "../protocol/messages";
import type { ParamsOf } from "../protocol/peer";
import { tellOnce } from "./output";

export function clientOptions(): ClientOptions {
  const env = ownEnvironment();
  return { state: StateFolder.of(env), distFolder: __dirname, env };
}

export async function withHub<Result>(
  use: (hub: HubClient, status: HubStatus) => Result | Promise<Result>,
): Promise<Result> {
  const { hub, status } = await connectToHub(clientOptions());
  status.problems?.forEach(tellOnce);
  try {
    return await use(hub, status);
  } finally {
    hub.close();
  }
}

/** For a command that makes a single request. */
export function request<Method extends keyof HubRequests>(method: Method, params: ParamsOf<HubRequests[Method]>) {
  return withHub((hub) => hub.request(method, params));
}
