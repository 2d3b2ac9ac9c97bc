import type { Environment } from "../../platform/environment";
import { messageOf } from "../../platform/errors";
import { Emitter } from "../../platform/events";
import type { HubClient } from "../client";
import type { HubNotices, HubRequests } from "../messages";
import type { Link, ParamsOf, Requests } from "../peer";
import { Bridge } from "./bridge";
import { type HostStatus, Unreachable } from "./host";
import { idOnHost } from "./remote-ids";

const RETRY_MS = { first: 500, longest: 30_000, whenOnlyAPersonCanHelp: 300_000 };
/** A connection that has lasted this long was a good one, and the next is tried at once. */
const STEADY_AFTER_MS = 10_000;
const NOTICES = ["changed", "warning", "ring", "ask", "worktreeProgress"] as const;

export interface LinkOwner {
  env(): Environment;
  /** Why the machine is not to be listed under this name, if it is not. */
  whyDuplicate(link: HostLink, machine: string): string | undefined;
  describeWindow(host: string): ParamsOf<HubRequests["window"]>;
}

/** A window's lasting connection to one host, which is made again whenever it is lost. Its ids are those of `idOnHost`. */
export class HostLink {
  readonly changes = new Emitter();
  readonly notices = new Emitter<{ name: keyof HubNotices; notice: unknown }>();
  status: HostStatus;
  /** A new one each time. */
  connection: { bridge: Bridge; hub: HubClient } | undefined;
  machine: string | undefined;
  private attempt: Promise<void> | undefined;
  private retryMs = RETRY_MS.first;
  private retrying: NodeJS.Timeout | undefined;
  private readonly disposal = new AbortController();

  constructor(
    readonly host: string,
    private readonly owner: LinkOwner,
  ) {
    this.status = { host, state: "connecting" };
  }

  /** It fails at once while there is no connection, and so keeps nothing else waiting. */
  get connected(): { bridge: Bridge; hub: HubClient } {
    if (this.connection) return this.connection;
    throw new Unreachable(this.status.problem ?? `Handbell is still connecting to ${this.host}.`);
  }

  /** Resolves once this attempt is over, however it went. */
  connect(): Promise<void> {
    clearTimeout(this.retrying);
    if (this.connection || this.disposal.signal.aborted) return Promise.resolve();
    this.attempt ??= this.open()
      .catch((error) => this.lose(error))
      .finally(() => {
        this.attempt = undefined;
      });
    return this.attempt;
  }

  /** Waits for as long as the host is out of reach. Nothing if the keeper has ended. */
  async openKeeper<R extends Requests, Notices>(
    keeper: string,
    givenUp: AbortSignal,
  ): Promise<Link<R, Notices> | undefined> {
    const { CHECKS_FOR_KEEPER } = await import("./answers");
    for (let tried: unknown; ; ) {
      const isOver = () => givenUp.aborted || this.disposal.signal.aborted;
      await this.changes.until(() => isOver() || (this.connection && this.connection !== tried));
      if (isOver()) throw new Unreachable(`${this.host} is no longer among your machines.`);
      tried = this.connection;
      try {
        return await this.connected.bridge.open(CHECKS_FOR_KEEPER, keeper);
      } catch (error) {
        if (this.connection === tried) throw error;
      }
    }
  }

  describeWindow(): void {
    this.connection?.hub.request("window", this.owner.describeWindow(this.host)).catch(() => {});
  }

  dispose(): void {
    clearTimeout(this.retrying);
    this.disposal.abort();
    this.connection?.bridge.close();
    this.changes.fire();
  }

  private async open(): Promise<void> {
    const { host, owner } = this;
    // A window with no hosts never loads the schemas.
    const [bridge, { checksForHub }] = await Promise.all([
      Bridge.connect(host, owner.env(), this.disposal.signal),
      import("./answers"),
    ]);
    const { version, machine } = bridge.greeting;
    this.status = { ...this.status, version };
    try {
      const duplicate = owner.whyDuplicate(this, machine);
      if (duplicate) throw new Unreachable(duplicate, "duplicate");
      this.machine = machine;
      const hub = await bridge.open<HubRequests, HubNotices>(checksForHub(host, (id) => idOnHost(id, host)));
      if (!hub) throw new Unreachable(`Handbell's background process on ${host} has ended.`);
      for (const name of NOTICES) hub.onNotice(name, (notice) => this.notices.fire({ name, notice }));
      await hub.request("window", owner.describeWindow(host));
      if (hub.isClosed) throw new Unreachable(`The connection to ${host} was lost.`);
      const since = Date.now();
      hub.onClose(() => {
        bridge.close(`Handbell's background process on ${host} has ended, and is being started again.`);
        if (Date.now() - since > STEADY_AFTER_MS) this.retryMs = RETRY_MS.first;
        this.status = { ...this.status, lastSeenAt: new Date(bridge.heardAt).toISOString() };
        this.lose(bridge.failure);
      });
      [this.connection, this.status] = [
        { bridge, hub },
        { host, state: "connected", version },
      ];
      this.changes.fire();
    } catch (error) {
      bridge.close();
      throw error;
    }
  }

  private lose(error: unknown): void {
    const [state, problem] = [error instanceof Unreachable ? error.state : "unreachable", messageOf(error)];
    [this.connection, this.status] = [undefined, { ...this.status, state, problem }];
    const needsPerson = error instanceof Unreachable && error.needsPerson;
    if (!this.disposal.signal.aborted)
      this.retrying = setTimeout(() => this.connect(), needsPerson ? RETRY_MS.whenOnlyAPersonCanHelp : this.retryMs);
    this.retryMs = Math.min(this.retryMs * 2, RETRY_MS.longest);
    this.changes.fire();
  }
}
