import { setTimeout as delay } from "node:timers/promises";
import { within } from "../platform/awake-time";
import { HandbellError } from "../platform/errors";
import { Emitter } from "../platform/events";
import type { StateFolder } from "../platform/state-folder";
import { ConnectionLost, type ParamsOf, type ResultOf } from "../protocol/peer";
import { connectToKeeper, isKeeperRunning, type KeeperClient, readKeeperRecord } from "./client";
import type { KeeperNotices, KeeperRequests } from "./messages";

/** How long a new hub waits for its keepers before it serves anyone. */
export const TAKEOVER_MS = 1500;
const ANSWER_MS = 10_000;
/** It gives the agent, and then all that the agent started, time to end. */
const STOP_MS = 20_000;

/**
 * The hub's connection to a keeper. One that is paused or has lost its socket is silent, and its agent goes on:
 * it is gone only once it hangs up or its process has ended.
 */
export class KeeperLink {
  isClosed = false;
  private readonly closing = new Emitter();
  readonly onClose = this.closing.on;
  private readonly client: Promise<KeeperClient | undefined>;

  constructor(
    private readonly state: StateFolder,
    private readonly id: string,
    client?: KeeperClient,
  ) {
    this.client = client ? Promise.resolve(client) : this.connect();
    void this.client.then((reached) =>
      reached?.isClosed === false ? reached.onClose(() => this.close()) : this.close(),
    );
  }

  /** Fails if the keeper stays silent. */
  async request<Method extends keyof KeeperRequests>(
    method: Method,
    params: ParamsOf<KeeperRequests[Method]>,
  ): Promise<ResultOf<KeeperRequests[Method]>> {
    const asking = this.requestPatiently(method, params).then((result) => ({ result }));
    const answer = await within(method === "stop" ? STOP_MS : ANSWER_MS, asking);
    if (answer) return answer.result;
    const pid = readKeeperRecord(this.state, this.id)?.keeper?.pid;
    throw new HandbellError(
      "failed",
      `The process that runs this agent (pid ${pid}) does not answer. If it was paused, let it go on. Otherwise end it, which ends the agent too.`,
    );
  }

  /** Waits for as long as the keeper lives. */
  async requestPatiently<Method extends keyof KeeperRequests>(
    method: Method,
    params: ParamsOf<KeeperRequests[Method]>,
  ): Promise<ResultOf<KeeperRequests[Method]>> {
    const client = await this.client;
    if (!client) throw new ConnectionLost();
    return client.request(method, params);
  }

  onNotice<Name extends keyof KeeperNotices>(name: Name, listener: (notice: KeeperNotices[Name]) => void): void {
    void this.client.then((client) => client?.onNotice(name, listener));
  }

  close(): void {
    if (this.isClosed) return;
    this.isClosed = true;
    void this.client.then((client) => client?.close());
    this.closing.fire();
  }

  private async connect(): Promise<KeeperClient | undefined> {
    while (!this.isClosed) {
      const client = await connectToKeeper(this.state, this.id).catch(() => delay(ANSWER_MS, undefined));
      // In doubt, it runs.
      if (client || !(await isKeeperRunning(this.state, this.id).catch(() => true))) return client;
    }
    return undefined;
  }
}
