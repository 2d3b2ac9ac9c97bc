import { type KeeperClient, readKeeperRecord, removeKeeperFiles } from "../../keeper/client";
import { KeeperLink } from "../../keeper/keeper-link";
import type { Command, Exit, HeadlessIo, KeeperRecord } from "../../keeper/messages";
import { within } from "../../platform/awake-time";
import type { Environment } from "../../platform/environment";
import { Emitter } from "../../platform/events";
import { isRunning } from "../../platform/processes";
import { endTree } from "../../platform/processes/tree";
import type { StateFolder } from "../../platform/state-folder";
import { ConnectionLost } from "../../protocol/peer";

const SILENT_AFTER_MS = 4000;

/** A task's keeper, as the hub sees it. If the keeper is silent or dies, its agent is still watched and can still be ended. */
export class TaskKeeper {
  readonly changes = new Emitter();
  status: "awaited" | "answering" | "silent" | "gone" = "awaited";
  /** The caller's. Nobody else holds it, so it is known only from the keeper's first answer until the keeper is gone. */
  env: Environment | undefined;
  record: KeeperRecord | undefined;
  /** Resolves once it is no longer awaited. */
  readonly greeted: Promise<void>;
  private readonly link: KeeperLink;

  constructor(
    private readonly state: StateFolder,
    private readonly id: string,
    client?: KeeperClient,
  ) {
    this.link = new KeeperLink(state, id, client);
    this.link.onClose(() => this.become("gone"));
    this.link.onNotice("exited", ({ record }) => {
      this.record = record;
      this.changes.fire();
    });
    this.greeted = this.greet();
  }

  /** If the keeper dies before it answers, `record` names this run only if the keeper lived to write that down. */
  async start(run: string, command: Command, io: HeadlessIo): Promise<void> {
    try {
      const started = await this.link.requestPatiently("runHeadless", { run, command, ...io });
      // The notice of its end may have overtaken this answer.
      if (this.record?.run !== run) this.record = started;
    } catch (error) {
      if (!(error instanceof ConnectionLost)) throw error;
      this.become("gone");
    }
  }

  /** The milliseconds that are left, by the keeper's own count if it has one. */
  async limitTime(milliseconds: number): Promise<number> {
    if (this.status !== "answering") return milliseconds;
    return this.link.request("limitTime", { milliseconds }).catch(() => milliseconds);
  }

  /** How the run ended; `unseen` if nobody was there to see it, and nothing while it runs. */
  async end(): Promise<Exit | "unseen" | undefined> {
    if (this.status === "silent") this.readRecord();
    if (this.record?.exit || this.status === "answering") return this.record?.exit;
    // A run with no process of its own lives as long as its keeper.
    const isUnderWay = this.record?.agent ? await isRunning(this.record.agent) : this.status === "silent";
    return isUnderWay ? undefined : "unseen";
  }

  async stopRun(): Promise<void> {
    if (this.status === "answering") await this.greet();
    if (this.status === "answering") await this.link.requestPatiently("stop", {}).catch(() => this.sweep());
    else await this.sweep();
  }

  async release(): Promise<void> {
    // A paused keeper finds the request when it goes on.
    const released = this.link
      .requestPatiently("release", {})
      .catch(() => {})
      .then(() => this.link.close());
    await (this.status === "answering" ? within(SILENT_AFTER_MS, released) : this.sweep());
    removeKeeperFiles(this.state, this.id);
  }

  async sayHubIsLeaving(): Promise<void> {
    await this.link.request("hubLeaving", {});
  }

  private async greet(): Promise<void> {
    const supervise = async () => {
      const { brief, record } = await this.link.requestPatiently("supervise", {});
      this.env = brief.env;
      // The notice of its end may have overtaken this answer.
      if (!this.record?.exit || this.record.run !== record.run) this.record = record;
      return this.become("answering");
    };
    const answered = supervise().catch(() => this.become("gone"));
    if (!(await within(SILENT_AFTER_MS, Promise.allSettled([answered])))) this.become("silent");
  }

  private become(status: TaskKeeper["status"]): void {
    if (this.status !== "gone") this.status = status;
    if (this.status === "gone") this.env = undefined;
    if (this.status !== "answering") this.readRecord();
    this.changes.fire();
  }

  private readRecord(): void {
    this.record = readKeeperRecord(this.state, this.id) ?? this.record;
  }

  private sweep(): Promise<void> {
    return endTree({ root: this.record?.agent, launchId: this.id });
  }
}
