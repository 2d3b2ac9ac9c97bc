import { ownEnvironment } from "../platform/environment";
import { StateFolder } from "../platform/state-folder";
import type { ClientOptions } from "../protocol/client";

export function clientOptions(): ClientOptions {
  const env = ownEnvironment();
  return { state: StateFolder.of(env), distFolder: __dirname, env };
}
