import { connectToKeeper, type KeeperClient, readKeeperRecord, removeKeeperFiles } from "../../keeper/client";
import type { Command, Exit, KeeperRecord } from "../../keeper/messages";
import type { HeadlessIo } from "../../keeper/run";
import type { Environment } from "../../platform/environment";
import { Emitter } from "../../platform/events";
import { isRunning } from "../../platform/processes";
import { endTree } from "../../platform/processes/tree";
import type { StateFolder } from "../../platform/state-folder";
import { ConnectionLost } from "../../protocol/peer";

/** A task's keeper, as the hub sees it. If the keeper dies, its agent is still watched and can still be ended. */
export class TaskKeeper {
  readonly changes = new Emitter();
  /** The caller's; nothing once the keeper is gone, since nobody else holds it. */
  env: Environment | undefined;
  record: KeeperRecord | undefined;

  private constructor(
    private readonly state: StateFolder,
    private readonly id: string,
    private readonly client: KeeperClient | undefined,
  ) {
    client?.onClose(() => this.lose());
    client?.onNotice("exited", ({ record }) => {
      this.record = record;
      this.changes.fire();
    });
  }

  static async reach(state: StateFolder, id: string, client?: KeeperClient): Promise<TaskKeeper> {
    const keeper = new TaskKeeper(state, id, client ?? (await connectToKeeper(state, id)));
    const status = await keeper.client?.request("supervise", {}).catch(() => undefined);
    if (status)
      Object.assign(keeper, { env: status.brief.env, record: keeper.record?.exit ? keeper.record : status.record });
    else keeper.lose();
    return keeper;
  }

  /** If the keeper dies before it answers, `record` names this run only if the keeper lived to write that down. */
  async start(run: string, command: Command, io: HeadlessIo): Promise<void> {
    try {
      const started = await this.client?.request("runHeadless", { run, command, ...io });
      // The notice of its end may have overtaken this answer.
      if (this.record?.run !== run) this.record = started;
    } catch (error) {
      if (!(error instanceof ConnectionLost)) throw error;
      this.lose();
    }
  }

  /** How the run ended; `unseen` if nobody was there to see it, and nothing while it runs. */
  async end(): Promise<Exit | "unseen" | undefined> {
    if (this.record?.exit || this.env) return this.record?.exit;
    return this.record?.agent && (await isRunning(this.record.agent)) ? undefined : "unseen";
  }

  async stopRun(): Promise<void> {
    await (this.env ? this.client?.request("stop", {}).catch(() => this.sweep()) : this.sweep());
  }

  async release(): Promise<void> {
    if (this.env) await this.client?.request("release", {}).catch(() => {});
    else await this.sweep();
    this.client?.close();
    removeKeeperFiles(this.state, this.id);
  }

  async sayHubIsLeaving(): Promise<void> {
    await this.client?.request("hubLeaving", {});
  }

  /** A request can fail before the socket tells that it has closed, so both lead here. */
  private lose(): void {
    this.env = undefined;
    this.record = readKeeperRecord(this.state, this.id) ?? this.record;
    this.changes.fire();
  }

  private sweep(): Promise<void> {
    return endTree({ root: this.record?.agent, launchId: this.id });
  }
}
