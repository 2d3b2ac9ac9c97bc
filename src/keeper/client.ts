import { createHash, randomBytes } from "node:crypto";
import { rmSync } from "node:fs";
import { basename } from "node:path";
import { within } from "../platform/awake-time";
import { withoutVariables } from "../platform/environment";
import { HandbellError } from "../platform/errors";
import { entriesOf, peekJson } from "../platform/files";
import { startDetached } from "../platform/installation/detached";
import { isRunning } from "../platform/processes";
import { KeyedQueue, poll } from "../platform/scheduling";
import { forgetSshAgent } from "../platform/ssh-agent";
import { SOCKET_RETURNS_MS, type StateFolder } from "../platform/state-folder";
import { type Link, Peer } from "../protocol/peer";
import type {
  KeeperBrief,
  KeeperNotices,
  KeeperRecord,
  KeeperRequests,
  SharedKeeperBrief,
  SharedKeeperRequests,
} from "./messages";

/** These differ from one shell command to the next and mean nothing to an agent. */
const INCIDENTAL_VARIABLES = /^(_|PWD|SHLVL|HANDBELL_LAUNCH)$/;
const PING_MS = 3000;
const sharedKeeperStarts = new KeyedQueue();

export type KeeperClient = Peer<KeeperRequests, KeeperNotices>;
/** For showing its terminal, here or from another machine. */
export type KeeperViewer = Link<KeeperRequests, KeeperNotices>;

export function newKeeperId(): string {
  return randomBytes(6).toString("hex");
}

export function keeperRecordPath(state: StateFolder, id: string): string {
  return state.file("keepers", `${id}.json`);
}

/** The ids of those that nobody has released. */
export function keepersOnRecord(state: StateFolder): Set<string> {
  return new Set(entriesOf(state.file("keepers")).map(({ name }) => basename(name, ".json")));
}

export function readKeeperRecord(state: StateFolder, id: string): KeeperRecord | undefined {
  return peekJson(keeperRecordPath(state, id)) as KeeperRecord | undefined;
}

export function removeKeeperFiles(state: StateFolder, id: string): void {
  rmSync(keeperRecordPath(state, id), { force: true });
  forgetSshAgent(state, id);
  if (process.platform !== "win32") rmSync(state.socket(id), { force: true });
}

export async function isKeeperRunning(state: StateFolder, id: string): Promise<boolean> {
  const keeper = readKeeperRecord(state, id)?.keeper;
  return keeper ? isRunning(keeper) : false;
}

/** One that runs is given a moment to make its socket again. */
export async function connectToKeeper(state: StateFolder, id: string): Promise<KeeperClient | undefined> {
  const attempt = async () =>
    (await Peer.connect<KeeperRequests, KeeperNotices>(state.socket(id))) ??
    (!(await isKeeperRunning(state, id)) && "ended");
  const outcome = await poll(attempt, SOCKET_RETURNS_MS, 100);
  return outcome === "ended" ? undefined : outcome;
}

export async function startKeeper(state: StateFolder, brief: KeeperBrief): Promise<KeeperClient> {
  await startDetached(state, "handbell-keeper.js", JSON.stringify(brief));
  return reachNewKeeper(state, brief.id);
}

/** A keeper inside the process that all tasks with this SDK and environment share. Throws if the SDK does not load. */
export function startInSharedKeeper(state: StateFolder, id: string, sdk: Omit<SharedKeeperBrief, "id">) {
  const env = withoutVariables(sdk.env, INCIDENTAL_VARIABLES);
  const identity = JSON.stringify([__dirname, sdk.bundle, sdk.setup, Object.entries(env).sort()]);
  const sharedId = createHash("sha256").update(identity).digest("hex").slice(0, 16);
  const join = async () => {
    const shared = await Peer.connect<SharedKeeperRequests, object>(state.socket(sharedId));
    // One that is paused must not find the request when it goes on, by which time another has taken its place.
    const answers = shared && (await within(PING_MS, shared.request("ping", {})).catch(() => false));
    if (answers) await shared.request("keep", { id }).catch(() => {});
    shared?.close();
    return connectToKeeper(state, id);
  };
  return sharedKeeperStarts.run(sharedId, async () => {
    const joined = await join();
    if (joined) return joined;
    await startDetached(state, "handbell-keeper.js", JSON.stringify({ ...sdk, env, id: sharedId }));
    return (await join()) ?? reachNewKeeper(state, id);
  });
}

async function reachNewKeeper(state: StateFolder, id: string): Promise<KeeperClient> {
  const client = await connectToKeeper(state, id);
  if (!client)
    throw new HandbellError(
      "failed",
      `Handbell could not start the process that runs the agent. Try again. The cause is in ${state.file("keepers.log")}.`,
    );
  return client;
}
