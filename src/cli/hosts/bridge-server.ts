import { createReadStream } from "node:fs";
import { Duplex } from "node:stream";
import { buffer } from "node:stream/consumers";
import { connectToKeeper } from "../../keeper/client";
import { awakeSince } from "../../platform/awake-time";
import { userHome } from "../../platform/environment";
import { HandbellError, messageOf } from "../../platform/errors";
import { statOf } from "../../platform/files";
import { buildIn } from "../../platform/installation/runtime";
import {
  type BridgeNotices,
  type BridgeRequests,
  bridgeRequests,
  FILE_PIECE_BYTES,
} from "../../protocol/hosts/bridge-messages";
import { BRIDGE_PROTOCOL, type Greeting, machineIdOf, PING_EVERY_MS } from "../../protocol/hosts/greeting";
import { type Handlers, Peer, type Requests } from "../../protocol/peer";
import { clientOptions } from "../client-options";
import { hubForOtherMachine, loginEnvironment } from "./visited-hub";

/** A client that sleeps leaves its connection open, and would go on passing for a person who is there. */
const ABANDONED_AFTER_MS = 4 * PING_EVERY_MS;
/** A keeper drops a viewer that is far behind, and the bridge must not hide that one is. */
const MAX_BACKLOG_BYTES = 16 * 1024 * 1024;
/** The other machine brings no environment, and stops no hub. */
const NOT_FOR_OTHER_MACHINES = ["hello", "stopHub"];
const FOR_VIEWERS = ["attach", "resize", "input"];

/** The far end of another machine's connection: it joins stdin and stdout to the hub and the keepers here. */
export async function serveBridge(): Promise<void> {
  const usual = clientOptions();
  const greeting: Greeting = {
    bridge: BRIDGE_PROTOCOL,
    version: buildIn(usual.distFolder).version,
    machine: machineIdOf(usual.state),
    home: userHome(usual.env),
  };
  process.stdout.write(`\n${JSON.stringify(greeting)}\n`);
  const environment = loginEnvironment();
  // Its failure is the answer to `open`.
  environment.catch(() => {});
  const client = new Peer<BridgeRequests, BridgeNotices>(
    Duplex.from({ readable: process.stdin, writable: process.stdout }),
  );
  const channels = new Map<number, { peer: Peer<Requests, object>; isHub: boolean }>();
  let pingedAt = Date.now();

  const handlers: Handlers<BridgeRequests> = {
    async open({ channel, keeper }) {
      const peer = (await (keeper ? connectToKeeper(usual.state, keeper) : hubForOtherMachine(await environment))) as
        | Peer<Requests, object>
        | undefined;
      if (!peer) return false;
      channels.set(channel, { peer, isHub: !keeper });
      peer.onAnyNotice((name, notice) =>
        keeper && client.backlog > MAX_BACKLOG_BYTES
          ? peer.close()
          : void client.notify("notice", { channel, name, notice }),
      );
      peer.onClose(() => channels.delete(channel) && client.notify("closed", { channel }));
      return true;
    },
    call({ channel, method, params }) {
      const { peer, isHub } = channels.get(channel) ?? {};
      if (!peer) throw new HandbellError("failed", "The connection has closed.");
      if (isHub ? NOT_FOR_OTHER_MACHINES.includes(method) : !FOR_VIEWERS.includes(method))
        throw new HandbellError("refused", `Another machine may not ask for "${method}".`);
      return peer.request(method, params);
    },
    close: ({ channel }) => channels.get(channel)?.peer.close(),
    async readFile({ path, start }) {
      const stats = statOf(path);
      if (!stats?.isFile()) return undefined;
      const piece = await buffer(createReadStream(path, { start, end: start + FILE_PIECE_BYTES - 1 }));
      return { size: stats.size, piece: piece.toString("base64") };
    },
    async ping() {
      pingedAt = Date.now();
      await Promise.allSettled(
        [...channels.values()].map(({ peer, isHub }) => isHub && peer.request("indexProgress", {})),
      );
    },
  };
  client.serve(bridgeRequests, handlers, (what, error) => console.error(`${what}: ${messageOf(error)}`));
  process.stdin.on("end", () => process.exit(0));
  client.onClose(() => process.exit(0));
  setInterval(() => awakeSince(pingedAt) > ABANDONED_AFTER_MS && process.exit(1), PING_EVERY_MS);
}
