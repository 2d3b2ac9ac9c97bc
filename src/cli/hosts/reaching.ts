import { ownEnvironment } from "../../platform/environment";
import { HandbellError } from "../../platform/errors";
import { connectToHub, type HubClient } from "../../protocol/client";
import { checksForHub } from "../../protocol/hosts/answers";
import { Bridge } from "../../protocol/hosts/bridge";
import { requireHostName, Unreachable } from "../../protocol/hosts/host";
import type { HubNotices, HubRequests } from "../../protocol/messages";
import { ConnectionLost } from "../../protocol/peer";
import { clientOptions } from "../client-options";
import { tellOnce } from "../output";

/** A command's next step comes within this time, and uses the same connection. */
const KEPT_OPEN_MS = 20;
/** All that an agent may ask of a host, which would do anything for it as for a person. */
const READING = new Set<string>([
  "sessions",
  "session",
  "exportForReading",
  "lastAnswer",
  "brief",
  "turns",
  "turnDiff",
  "questions",
  "question",
  "search",
  "sessionsThatChanged",
  "completeIndex",
  "indexProgress",
  "usage",
  "usageProgress",
  "awaitSession",
  "tasks",
  "task",
  "awaitTask",
  "sessionOfTask",
  "listWorktrees",
  "worktreeDiff",
  "worktreeChanges",
] satisfies (keyof HubRequests)[]);

interface Reached {
  bridge: Bridge;
  onlyReads: boolean;
}

const connections = new Map<string, { reached: Promise<Reached>; users: number }>();
const reachedBefore = new Set<string>();

/** The connection to a host, which stays open until `release` is called. */
export async function holdBridge(host: string): Promise<Reached & { release(): void }> {
  const connection = connections.get(host) ?? { reached: reach(host), users: 0 };
  const forget = () => connections.get(host) === connection && connections.delete(host);
  connections.set(host, connection);
  connection.users++;
  const reached = await connection.reached.catch((error) => {
    forget();
    throw error;
  });
  reached.bridge.closing.on(forget);
  const release = () => void setTimeout(() => --connection.users === 0 && reached.bridge.close(), KEPT_OPEN_MS);
  return { ...reached, release };
}

export async function withBridge<Result>(host: string, use: (bridge: Bridge) => Promise<Result>): Promise<Result> {
  const { bridge, release } = await holdBridge(host);
  return use(bridge).finally(release);
}

export async function connectToHostsHub(host: string): Promise<HubClient> {
  const { bridge, onlyReads, release } = await holdBridge(host);
  const hub = await bridge.open<HubRequests, HubNotices>(checksForHub(host)).catch((error) => {
    release();
    throw error;
  });
  if (!hub) throw new Unreachable(`Handbell's background process on ${host} has ended.`);
  hub.onClose(release);
  const { request } = hub;
  hub.request = async (method, params) => {
    if (!onlyReads || READING.has(method)) return request(method, params);
    throw new HandbellError(
      "refused",
      `An agent may only read on ${host}, and give it a job with "handbell task run --host".`,
    );
  };
  return hub;
}

async function reach(host: string): Promise<Reached> {
  requireHostName(host);
  const { hub } = await connectToHub(clientOptions());
  const { onlyReads } = await hub.request("permitReaching", { host }).finally(() => hub.close());
  const bridge = await Bridge.connect(host, ownEnvironment()).catch((error) => {
    if (!reachedBefore.has(host) || !(error instanceof Unreachable) || error.needsPerson) throw error;
    tellOnce(`${host} is out of reach. Its agents go on.`);
    // A command that waits then tries again.
    throw new ConnectionLost(host);
  });
  reachedBefore.add(host);
  return { onlyReads, bridge };
}
