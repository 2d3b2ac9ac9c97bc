import { existsSync, rmSync } from "node:fs";
import { join } from "node:path";
import { AGENTS } from "../agents";
import { awakeSince, within } from "../platform/awake-time";
import type { Environment } from "../platform/environment";
import { unlessItFails } from "../platform/errors";
import { writeIfChanged } from "../platform/files";
import { isOwnExecutableIntact } from "../platform/installation/executable";
import { type Build, pruneRuntimes } from "../platform/installation/runtime";
import type { Log } from "../platform/log";
import { reviveSshAgents } from "../platform/ssh-agent";
import type { StateFolder } from "../platform/state-folder";
import { inspectConfig } from "../protocol/config";
import { type HubRequests, hubRequests } from "../protocol/messages";
import { Peer } from "../protocol/peer";
import { Connections } from "../sessions/setup/connections";
import type { Caller } from "./caller";
import { type HubHandlers, withAccessChecks } from "./dispatcher";
import { checkHandlers } from "./handlers/checks";
import { contextHandlers } from "./handlers/context";
import { delegationHandlers } from "./handlers/delegation";
import { hostHandlers } from "./handlers/hosts";
import { olderHookHandlers } from "./handlers/older-hooks";
import { permissionHandlers } from "./handlers/permissions";
import { questionHandlers } from "./handlers/questions";
import { readingHandlers } from "./handlers/reading";
import { reviewHandlers } from "./handlers/review";
import { sessionHandlers } from "./handlers/sessions";
import { setupHandlers } from "./handlers/setup";
import { subagentHandlers } from "./handlers/subagents";
import { taskHandlers } from "./handlers/tasks";
import { terminalHandlers } from "./handlers/terminals";
import { turnHandlers } from "./handlers/turns";
import { usageHandlers } from "./handlers/usage";
import { waitingHandlers } from "./handlers/waiting";
import { worktreeHandlers } from "./handlers/worktrees";
import { HookDispatcher, inOrder } from "./hooks/hook-dispatcher";
import { messagesHookHandler, permissionHookHandler, rulesHookHandler, stateHookHandler } from "./hooks/hook-handlers";
import { serveHooks } from "./hooks/hook-server";
import { outrunningHookHandler } from "./hooks/outrunning";
import { startRinging } from "./ringing";
import { createServices, type Services } from "./services";
import { TurnHooks } from "./turns/turn-hooks";
import { passOnChanges, saveMemoryOnceLarge, startTidying } from "./upkeep";

const IDLE_LIMIT_MS = 10 * 60_000;
const IDLE_CHECK_MS = 5000;
const FAREWELL_MS = 1000;

/** The server. It holds the state folder's lock for as long as it lives. */
export class Hub {
  private readonly services: Services;
  private readonly hooks: HookDispatcher;
  private readonly turnHooks: TurnHooks;
  /** Those that said hello; hooks do not, and so keep no hub alive. */
  private readonly clients = new Set<Caller>();
  private hooksAreCurrent: Promise<void> | undefined;
  private lastNeededAt = Date.now();

  constructor(
    private readonly state: StateFolder,
    private readonly build: Build,
    private readonly log: Log,
  ) {
    this.services = createServices(state, log);
    const { services } = this;
    this.turnHooks = new TurnHooks(services);
    const hookHandlers = [
      stateHookHandler(services),
      rulesHookHandler(services, (hook) => this.turnHooks.dueAfterWrite(hook) !== undefined),
      inOrder(outrunningHookHandler(services), this.turnHooks),
      permissionHookHandler(services),
      messagesHookHandler(services),
    ];
    this.hooks = new HookDispatcher(hookHandlers, log);
  }

  async start(): Promise<void> {
    const { tracker, tasks, outbox, followUps } = this.services;
    passOnChanges(this.services);
    startRinging(this.services);
    for (const { agent, home } of new Connections(this.state, inspectConfig(this.state).config, {}).recorded) {
      tracker.homes.add(agent, home);
    }
    // Claims are recovered before any request is taken, or a session under a keeper could pass for idle.
    await tracker.start();
    outbox.start();
    followUps.start();
    startTidying(this.services, this.turnHooks);
    saveMemoryOnceLarge(this.services);
    await tasks.reconcile();

    await this.state.listen("hooks", (address) => serveHooks(address, this.hooks, this.log));
    await this.state.listen("hub", (address) =>
      Peer.listen(address, (peer: Caller["peer"]) => this.serve({ peer, env: {}, pid: 0 })),
    );
    // On a full disk, sessions can still be listed and stopped.
    unlessItFails(() => writeIfChanged(this.state.file("hub.pid"), `${process.pid}\n`));
    setInterval(() => this.leaveIfUnneeded(), IDLE_CHECK_MS);
    if (!this.hasWork) pruneRuntimes(this.state);
    this.log(`Hub ${this.build.version} started`);
  }

  /** Agents go on, and their keepers know not to start another hub. */
  async stop(): Promise<void> {
    const { tracker, tasks } = this.services;
    const farewells = [
      ...tracker.terminals.all.map(({ keeper }) => keeper.request("hubLeaving", {})),
      ...tasks.runs.values().map(({ runContext }) => runContext.keeper.sayHubIsLeaving()),
    ];
    await within(FAREWELL_MS, Promise.allSettled(farewells));
    tracker.index.store.save();
    rmSync(this.state.file("hub.pid"), { force: true });
    process.exit(0);
  }

  private get hasWork(): boolean {
    const { tracker, tasks, outbox } = this.services;
    const hasMailToDeliver = outbox.store.bySession.keys().some((key) => tracker.live.has(key));
    return (
      tracker.terminals.all.length > 0 ||
      tasks.runs.size > 0 ||
      this.services.recorder.open.size > 0 ||
      hasMailToDeliver
    );
  }

  private serve(caller: Caller): void {
    const { services } = this;
    caller.peer.onClose(() => this.clients.delete(caller));
    const handlers: HubHandlers<HubRequests> = {
      hello: async ({ env, pid }) => {
        this.clients.add(Object.assign(caller, { env, pid }));
        this.lastNeededAt = Date.now();
        const { config, problems } = inspectConfig(this.state, AGENTS);
        services.tracker.homes.addCallers(env, config);
        reviveSshAgents(this.state, env).catch((error) => this.log("Could not repoint SSH_AUTH_SOCK", error));
        this.hooksAreCurrent ??= this.updateInstalledHooks(env);
        await this.hooksAreCurrent;
        return { pid: process.pid, ...this.build, hasLostRuntime: !isOwnExecutableIntact(), problems };
      },
      stopHub: () => this.stop(),
      window: (window) => services.windows.update(caller.peer, window),
      ...setupHandlers(services, caller),
      ...sessionHandlers(services, caller),
      ...terminalHandlers(services, caller),
      ...waitingHandlers(services, caller),
      ...permissionHandlers(services),
      ...questionHandlers(services, caller),
      ...usageHandlers(services),
      ...readingHandlers(services, caller),
      ...worktreeHandlers(services, caller),
      ...reviewHandlers(services),
      ...turnHandlers(services),
      ...checkHandlers(services, caller),
      ...contextHandlers(services, caller),
      ...taskHandlers(services, caller),
      ...subagentHandlers(services, caller),
      ...delegationHandlers(services, caller),
      ...hostHandlers(services),
      ...olderHookHandlers(this.hooks, caller),
    };
    caller.peer.serve(hubRequests, withAccessChecks(handlers, caller, services), this.log);
  }

  /** Once for each build, so that those who use only the command get mended hooks too. */
  private async updateInstalledHooks(env: Environment): Promise<void> {
    const done = join(__dirname, "hooks-updated");
    if (existsSync(done)) return;
    try {
      const changes = await new Connections(this.state, inspectConfig(this.state).config, env).refresh();
      for (const { agent, error } of changes) if (error) this.log(`Could not update the hooks of ${agent}: ${error}`);
      if (changes.every(({ error }) => !error)) writeIfChanged(done, "");
    } catch (error) {
      this.log("Could not update the installed hooks", error);
    }
  }

  private leaveIfUnneeded(): void {
    // Without a hub, a write that needs a review is refused.
    const guards = this.services.tracker.live.size > 0 && inspectConfig(this.state).config.context.mode === "review";
    // A window on another machine may only be asleep, and is to hear of what happens meanwhile.
    const listens = this.services.tracker.live.size > 0 && this.services.windows.hasHadRemote;
    if (this.clients.size > 0 || this.hasWork || guards || listens) this.lastNeededAt = Date.now();
    if (awakeSince(this.lastNeededAt) > IDLE_LIMIT_MS) void this.stop();
  }
}
