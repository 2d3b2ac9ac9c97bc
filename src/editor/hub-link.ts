import * as vscode from "vscode";
import { type Environment, ownEnvironment, withoutVariables } from "../platform/environment";
import { messageOf } from "../platform/errors";
import { Emitter } from "../platform/events";
import { installRuntime } from "../platform/installation/runtime";
import { coalesced } from "../platform/scheduling";
import { StateFolder } from "../platform/state-folder";
import { asEditorTerminal } from "../platform/terminal-environment";
import { connectToHub, type HubClient } from "../protocol/client";
import type { HostLink } from "../protocol/hosts/host-link";
import { HostLinks } from "../protocol/hosts/host-links";
import { isOfProjects, projectsIn } from "../protocol/hosts/projects";
import { partsOfId } from "../protocol/hosts/remote-ids";
import type { HubNotices, HubRequests } from "../protocol/messages";
import { ConnectionLost, type ParamsOf, type ResultOf } from "../protocol/peer";
import { sessionKey } from "../protocol/session";
import type { Task } from "../protocol/task";
import { untilEnded } from "../protocol/task-waiting";

const RECONNECT_MS = { first: 300, longest: 30_000 };
/** The extension host's own, which would make any Electron program or `code` misbehave in an agent's shell. */
const HOST_VARIABLES =
  /^(ELECTRON_\w+|VSCODE_(?!IPC_HOOK_CLI$|GIT_|PROXY_URI$)\w+|HANDBELL_LAUNCH|PASSWORD|HASHED_PASSWORD)$/;
const NOTICES = [
  "changed",
  "warning",
  "ring",
  "ask",
  "taskEnded",
  "doctorProgress",
  "worktreeProgress",
  "checksAwaitApproval",
  "noteProblems",
  "lookForProblems",
] as const;

type Topic = HubNotices["changed"]["topics"][number];

export function workspaceFolders(): string[] {
  return (vscode.workspace.workspaceFolders ?? [])
    .filter(({ uri }) => uri.scheme === "file")
    .map(({ uri }) => uri.fsPath);
}

/** This window's connection to the hub, which is made again whenever it is lost. */
export class HubLink {
  readonly state = StateFolder.of(ownEnvironment());
  /** The other machines. A request goes to the one that its id names. */
  readonly hosts = new HostLinks({
    state: this.state,
    env: () => this.environment(),
    describe: () => this.window,
    warn: (message) => this.log.warn(message),
  });
  private readonly greetings: ((hub: HubClient) => Promise<unknown>)[] = [];
  /** Why there is no connection. */
  failure: string | undefined;
  private readonly notices = new Emitter<{ name: keyof HubNotices; notice: unknown }>();
  /** The connection was made or failed, or the workspace's folders changed: all that is shown may be out of date. */
  readonly resets = new Emitter();
  private readonly listeners: vscode.Disposable;
  private connection: Promise<HubClient> | undefined;
  private watching: string | undefined;
  private reconnectMs = RECONNECT_MS.first;
  private reconnectTimer: NodeJS.Timeout | undefined;
  private isDisposed = false;

  constructor(
    private readonly distFolder: string,
    private readonly log: vscode.LogOutputChannel,
  ) {
    this.listeners = vscode.Disposable.from(
      vscode.window.onDidChangeWindowState(() => this.describeWindow()),
      vscode.workspace.onDidChangeWorkspaceFolders(() => {
        this.describeWindow();
        this.resets.fire();
      }),
    );
    const listHosts = async (hub: Pick<HubClient, "request">) => this.hosts.setHosts(await hub.request("hosts", {}));
    this.onConnect(listHosts);
    this.onNotice(
      "changed",
      ({ topics }) => topics.includes("hosts") && listHosts(this).catch((error) => log.warn(messageOf(error))),
    );
    this.hosts.changes.on(({ host, status }) => log.info(status.problem ?? `${host} is ${status.state}.`));
    this.hosts.notices.on((message) => this.passOn(message));
  }

  async request<Method extends keyof HubRequests>(
    method: Method,
    params: ParamsOf<HubRequests[Method]>,
    host?: string,
  ): Promise<ResultOf<HubRequests[Method]>> {
    const remote = this.hosts.route(method, params, host);
    return remote
      ? remote.hub.request(method, remote.params as typeof params)
      : (await this.connected()).request(method, params);
  }

  /** That of the agents which this window starts here, and of its `ssh`. */
  environment(): Environment {
    return asEditorTerminal(withoutVariables(ownEnvironment(), HOST_VARIABLES), {
      version: vscode.version,
      language: vscode.env.language,
      detectLocale: vscode.workspace.getConfiguration("terminal.integrated").get("detectLocale"),
    });
  }

  untilEnded(id: string): Promise<Task> {
    return untilEnded(() => this.request("task", { id, wait: true }));
  }

  onNotice<Name extends keyof HubNotices>(wanted: Name, listener: (notice: HubNotices[Name]) => unknown): () => void {
    return this.notices.on(({ name, notice }) => name === wanted && listener(notice as HubNotices[Name]));
  }

  /** Runs `load`, one run at a time, whenever a topic may have changed. Returns the function that asks for a run. */
  follow(topic: Topic | undefined, load: () => Promise<void>): () => Promise<void> {
    const reload = coalesced(() =>
      load().catch((error) => (this.failure || this.isDisposed ? undefined : this.log.warn(messageOf(error)))),
    );
    this.resets.on(reload);
    this.onNotice("changed", ({ topics }) => topic && topics.includes(topic) && reload());
    return reload;
  }

  /** `key` is of the session that the user is looking at. */
  watch(key: string | undefined): void {
    if (key === this.watching) return;
    this.watching = key;
    this.describeWindow();
  }

  /** Runs `greet` on each new connection, before anyone else may use it. */
  onConnect(greet: (hub: HubClient) => Promise<unknown>): void {
    this.greetings.push(greet);
  }

  reconnect(): Promise<HubClient> {
    if (this.failure) this.connection = undefined;
    return this.connected();
  }

  dispose(): void {
    this.isDisposed = true;
    clearTimeout(this.reconnectTimer);
    this.listeners.dispose();
    this.hosts.setHosts([]);
    this.connection?.then((hub) => hub.close()).catch(() => {});
  }

  private connected(): Promise<HubClient> {
    if (this.isDisposed) return Promise.reject(new Error("The window is closing."));
    this.connection ??= this.connect().then(
      (hub) => {
        this.failure = undefined;
        this.reconnectMs = RECONNECT_MS.first;
        setImmediate(() => this.resets.fire());
        return hub;
      },
      (error) => {
        this.failure = messageOf(error);
        this.log.error(`Could not reach the hub: ${this.failure}`);
        this.reconnectSoon();
        setImmediate(() => this.resets.fire());
        throw error;
      },
    );
    return this.connection;
  }

  private async connect(): Promise<HubClient> {
    const { state, distFolder } = this;
    // Even with a hub running, the launchers must point at this editor's runtime, which moves with each update.
    await installRuntime(state, distFolder);
    const { hub, status } = await connectToHub({ state, distFolder, env: this.environment() });
    for (const name of NOTICES) hub.onNotice(name, (notice) => this.notices.fire({ name, notice }));
    await hub.request("window", this.window);
    for (const greet of this.greetings) await greet(hub).catch((error) => this.log.warn(messageOf(error)));
    if (hub.isClosed) throw new ConnectionLost();
    hub.onClose(() => {
      this.connection = undefined;
      this.reconnectSoon();
    });
    this.log.info(`Connected to hub ${status.version} (pid ${status.pid}). Its log is ${state.file("hub.log")}.`);
    return hub;
  }

  private passOn({ link, name, notice }: { link: HostLink; name: keyof HubNotices; notice: unknown }): void {
    if (name === "ring") {
      const isOfWorkspace = (cwd: string) => isOfProjects(cwd, projectsIn(workspaceFolders()));
      const { rings, anyWindowFocused } = notice as HubNotices["ring"];
      const { focused, watching } = this.window;
      const unseen = rings
        .filter(({ session }) => !focused || sessionKey(session) !== watching)
        .map((ring) => ({ ...ring, inWorkspace: isOfWorkspace(ring.session.cwd) }));
      if (unseen.length > 0) this.notices.fire({ name, notice: { anyWindowFocused, rings: unseen } });
      // That takes the unread mark off what the user is looking at.
      if (unseen.length < rings.length) link.describeWindow();
      const keys = rings.map(({ session }) => partsOfId(sessionKey(session)).id);
      link.connection?.hub.request("ringsHeard", { keys }).catch(() => {});
    } else if (name !== "changed") {
      const told = notice as { message: string };
      this.notices.fire({ name, notice: { ...told, message: `On ${link.host}: ${told.message}`, inWorkspace: false } });
    }
  }

  private reconnectSoon(): void {
    clearTimeout(this.reconnectTimer);
    if (!this.isDisposed) this.reconnectTimer = setTimeout(() => this.reconnect().catch(() => {}), this.reconnectMs);
    this.reconnectMs = Math.min(this.reconnectMs * 3, RECONNECT_MS.longest);
  }

  private get window() {
    return { folders: workspaceFolders(), focused: vscode.window.state.focused, watching: this.watching };
  }

  private describeWindow(): void {
    this.hosts.describeWindow();
    this.connection?.then((hub) => hub.request("window", this.window)).catch(() => {});
  }
}
