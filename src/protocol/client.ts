import { existsSync } from "node:fs";
import { setTimeout as delay } from "node:timers/promises";
import { within } from "../platform/awake-time";
import type { Environment } from "../platform/environment";
import { HandbellError } from "../platform/errors";
import { startDetached } from "../platform/installation/detached";
import { usableExecutables } from "../platform/installation/executable";
import { untilHubStarterEnds } from "../platform/installation/hub-starter";
import { buildIn, installRuntime, isNewer, needsRepair } from "../platform/installation/runtime";
import { isRunning, processNamedIn } from "../platform/processes";
import { poll } from "../platform/scheduling";
import { SOCKET_RETURNS_MS, type StateFolder } from "../platform/state-folder";
import type { HubNotices, HubRequests, HubStatus } from "./messages";
import { ConnectionLost, type Link, Peer } from "./peer";

const START_TIMEOUT_MS = 30_000;
const MAX_PAUSE_MS = 2000;

export type HubClient = Link<HubRequests, HubNotices>;

type Greeted = { hub: HubClient; status: HubStatus };

export interface ClientOptions {
  state: StateFolder;
  /** The folder of this client's build, from which a hub is started. */
  distFolder: string;
  env: Environment;
}

/** Connects to the hub, starting one if there is none and replacing one that is out of date. */
export async function connectToHub(options: ClientOptions): Promise<Greeted> {
  const { state, distFolder } = options;
  let starts = 0;
  const attempt = async () => {
    const running = await greetHub(options);
    const isCurrent = running && !isOutOfDate(running.status, distFolder);
    if (!isCurrent || needsRepair(state)) await installRuntime(state, distFolder);
    if (isCurrent) return running;
    // Only a person may stop it, so an agent's command makes do with the one that runs.
    if (running && (await stopHub(running.hub).catch(isRefusal))) return running;
    // A hub that finds the lock taken ends at once.
    if (starts > 0) await delay(Math.min(starts * 100, MAX_PAUSE_MS));
    starts++;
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
export async function greetHub({ state, env }: ClientOptions): Promise<Greeted | undefined> {
  const hub = await reachHub(state);
  if (!hub) return undefined;
  try {
    const status = await within(START_TIMEOUT_MS, hub.request("hello", { env, pid: process.pid }));
    if (!status) throw unresponsive(state);
    return { hub, status };
  } catch (error) {
    hub.close();
    if (error instanceof ConnectionLost) return undefined;
    throw error;
  }
}

/** A hub that runs and has lost its socket is waited for. One of the first release never makes it again, and is ended. */
export async function reachHub(state: StateFolder): Promise<HubClient | undefined> {
  await untilHubStarterEnds(state, START_TIMEOUT_MS);
  const connect = () => Peer.connect<HubRequests, HubNotices>(state.socket("hub"));
  const hub = await connect();
  if (hub || process.platform === "win32" || existsSync(state.socket("hub"))) return hub;
  const running = await processNamedIn(state.file("hub.pid"));
  if (!running?.command.includes(state.file("runtime"))) return undefined;
  const returned = await poll(connect, SOCKET_RETURNS_MS, 50);
  if (!returned && (await isRunning(running))) process.kill(running.pid);
  return returned;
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
  const advice = existsSync(state.file("hub.pid"))
    ? `End the process whose id is in ${state.file("hub.pid")}`
    : `End any "handbell" command or process that is suspended`;
  return new HandbellError(
    "failed",
    `Handbell's background process does not answer. ${advice}, then try again. Its log is ${state.file("hub.log")}.`,
  );
}
