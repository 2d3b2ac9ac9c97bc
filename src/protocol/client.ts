import { setTimeout as delay } from "node:timers/promises";
import type { Environment } from "../platform/environment";
import { HandbellError } from "../platform/errors";
import { startDetached } from "../platform/installation/detached";
import { usableExecutables } from "../platform/installation/executable";
import { buildIn, installRuntime, isNewer, needsRepair } from "../platform/installation/runtime";
import { poll } from "../platform/scheduling";
import type { StateFolder } from "../platform/state-folder";
import type { HubNotices, HubRequests, HubStatus } from "./messages";
import { ConnectionLost, Peer } from "./peer";

const START_TIMEOUT_MS = 30_000;

export type HubClient = Peer<HubRequests, HubNotices>;

export interface ClientOptions {
  state: StateFolder;
  /** The folder of this client's build, from which a hub is started. */
  distFolder: string;
  env: Environment;
}

/** Connects to the hub, starting one if there is none and replacing one that is out of date. */
export async function connectToHub(options: ClientOptions): Promise<{ hub: HubClient; status: HubStatus }> {
  const { state, distFolder } = options;
  const attempt = async () => {
    const running = await greetHub(options);
    const isCurrent = running && !isOutOfDate(running.status, distFolder);
    if (!isCurrent || needsRepair(state)) await installRuntime(state, distFolder);
    if (isCurrent) return running;
    // Only a person may stop it, so an agent's command makes do with the one that runs.
    if (running && (await stopHub(running.hub).catch(isRefusal))) return running;
    await startDetached(state, "handbell-hub.js");
    return undefined;
  };
  const connected = await poll(attempt, START_TIMEOUT_MS, 5);
  if (!connected) throw unresponsive(state);
  return connected;
}

/** Merely running on another editor is no reason, or two editors would take turns replacing it. */
function isOutOfDate(status: HubStatus, distFolder: string): boolean {
  return isNewer(buildIn(distFolder), status) || (status.hasLostRuntime === true && usableExecutables([]).length > 0);
}

/** The running hub, if there is one. */
export async function greetHub({
  state,
  env,
}: ClientOptions): Promise<{ hub: HubClient; status: HubStatus } | undefined> {
  const hub = await Peer.connect<HubRequests, HubNotices>(state.socket("hub"));
  if (!hub) return undefined;
  try {
    const greeting = hub.request("hello", { env, pid: process.pid });
    const status = await Promise.race([greeting, delay(START_TIMEOUT_MS, undefined, { ref: false })]);
    if (!status) throw unresponsive(state);
    return { hub, status };
  } catch (error) {
    hub.close();
    if (error instanceof ConnectionLost) return undefined;
    throw error;
  }
}

/** The hub answers by ending. */
export async function stopHub(hub: HubClient): Promise<void> {
  await hub.request("stopHub", {}).catch((error) => {
    if (!(error instanceof ConnectionLost)) throw error;
  });
}

function isRefusal(error: unknown): true {
  if (error instanceof HandbellError && error.kind === "refused") return true;
  throw error;
}

function unresponsive(state: StateFolder): HandbellError {
  return new HandbellError(
    "failed",
    `Handbell's background process does not answer. End the process whose id is in ${state.file("hub.pid")}, then try again. Its log is ${state.file("hub.log")}.`,
  );
}
