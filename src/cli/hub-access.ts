import { ownEnvironment } from "../platform/environment";
import { StateFolder } from "../platform/state-folder";
import { type ClientOptions, connectToHub, type HubClient } from "../protocol/client";
import type { HubStatus } from "../protocol/messages";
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
