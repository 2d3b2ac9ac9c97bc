import { existsSync, rmSync } from "node:fs";
import { join } from "node:path";
import type { Environment } from "../platform/environment";
import { isOwnExecutableIntact } from "../platform/executable";
import { writeIfChanged } from "../platform/files";
import { ECHO_AGENT, type HookCall } from "../platform/hook-call";
import type { Log } from "../platform/log";
import { type Build, pruneRuntimes } from "../platform/runtime";
import { reviveSshAgents } from "../platform/ssh-agent";
import type { StateFolder } from "../platform/state-folder";
import { hubRequests } from "../protocol/messages";
import { Peer } from "../protocol/peer";
import { Connections } from "../sessions/connections";
import { answerHook, contextHandlers } from "./context-handlers";
import { dailyHandlers, wireDaily } from "./daily-handlers";
import { serveHooks } from "./hook-server";
import { readingHandlers } from "./reading-handlers";
import { startRinging } from "./ringing";
import { type Caller, configOrDefaults, createServices, type Services } from "./services";
import { sessionHandlers } from "./session-handlers";
import { setupHandlers } from "./setup-handlers";
import { taskHandlers } from "./task-handlers";
import { wireTasks } from "./task-wiring";
import { messagesFor, toolHandlers } from "./tool-handlers";

const IDLE_LIMIT_MS = 10 * 60_000;
const IDLE_CHECK_MS = 5000;
const FAREWELL_MS = 1000;
/** Whoever started the hub is served first. Until then, hooks use the full client. */
const HOOK_SERVER_DELAY_MS = 300;

/** The server. It holds the state folder's lock for as long as it lives. */
export class Hub {
  private readonly services: Services;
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
  }

  async start(): Promise<void> {
    const { tracker, driving, windows, tasks } = this.services;
    tracker.changes.on(() => windows.announce("sessions"));
    driving.warnings.on((message) => {
      this.log(message);
      windows.warn(message);
    });
    startRinging(this.services);
    for (const { agent, home } of new Connections(this.state, configOrDefaults(this.state).config, {}).recorded) {
      tracker.homes.add(agent, home);
    }
    // Claims are recovered before any request is taken, or a session under a keeper could pass for idle.
    await tracker.start();
    wireTasks(this.services);
    wireDaily(this.services);
    await tasks.reconcile();

    await this.state.listen("hub", (address) =>
      Peer.listen(address, (peer: Caller["peer"]) => this.serve({ peer, env: {}, pid: 0 })),
    );
    writeIfChanged(this.state.file("hub.pid"), `${process.pid}\n`);
    if (process.platform !== "win32") setTimeout(() => this.serveHooks(), HOOK_SERVER_DELAY_MS);
    setInterval(() => this.leaveIfUnneeded(), IDLE_CHECK_MS);
    if (!this.hasWork) pruneRuntimes(this.state);
    this.log(`Hub ${this.build.version} started`);
  }

  /** Agents go on, and their keepers know not to start another hub. */
  async stop(): Promise<void> {
    const { tracker, tasks } = this.services;
    const farewells = [
      ...tracker.terminals.all.map(({ keeper }) => keeper.request("hubLeaving", {})),
      ...tasks.runs.values().map(({ bench }) => bench.keeper.sayHubIsLeaving()),
    ];
    await Promise.race([Promise.allSettled(farewells), new Promise((resolve) => setTimeout(resolve, FAREWELL_MS))]);
    tracker.index.save();
    rmSync(this.state.file("hub.pid"), { force: true });
    process.exit(0);
  }

  private get hasWork(): boolean {
    const { tracker, tasks, outbox } = this.services;
    const hasMailToDeliver = outbox.letters.bySession.keys().some((key) => tracker.live.has(key));
    return tracker.terminals.all.length > 0 || tasks.runs.size > 0 || hasMailToDeliver;
  }

  private serve(caller: Caller): void {
    const { services } = this;
    caller.peer.onClose(() => this.clients.delete(caller));
    caller.peer.serve(
      hubRequests,
      {
        hello: async ({ env, pid }) => {
          this.clients.add(Object.assign(caller, { env, pid }));
          this.lastNeededAt = Date.now();
          services.tracker.homes.addCallers(env, configOrDefaults(this.state).config);
          reviveSshAgents(this.state, env).catch((error) => this.log("Could not repoint SSH_AUTH_SOCK", error));
          this.hooksAreCurrent ??= this.updateInstalledHooks(env);
          await this.hooksAreCurrent;
          return { pid: process.pid, ...this.build, hasLostRuntime: !isOwnExecutableIntact() };
        },
        stopHub: () => this.stop(),
        window: (window) => services.windows.update(caller.peer, window),
        ...setupHandlers(services, caller),
        ...sessionHandlers(services, caller),
        ...dailyHandlers(services, caller),
        ...readingHandlers(services),
        ...taskHandlers(services, caller),
        ...toolHandlers(services, caller),
        ...contextHandlers(services, caller),
        hook: (call) => this.answerHook(call),
      },
      this.log,
    );
  }

  /** Once for each build, so that those who use only the command get mended hooks too. */
  private async updateInstalledHooks(env: Environment): Promise<void> {
    const done = join(__dirname, "hooks-updated");
    if (existsSync(done)) return;
    try {
      const changes = await new Connections(this.state, configOrDefaults(this.state).config, env).refresh();
      for (const { agent, error } of changes) if (error) this.log(`Could not update the hooks of ${agent}: ${error}`);
      if (changes.every(({ error }) => !error)) writeIfChanged(done, "");
    } catch (error) {
      this.log("Could not update the installed hooks", error);
    }
  }

  private answerHook(call: HookCall) {
    if (call.agent === ECHO_AGENT) return { output: call.payload };
    return messagesFor(this.services, call) ?? answerHook(this.services, call);
  }

  private serveHooks(): void {
    serveHooks(this.state.socket("hooks"), (call) => this.answerHook(call), this.log).catch((error) =>
      this.log("Could not listen for hooks from curl", error),
    );
  }

  private leaveIfUnneeded(): void {
    // With its lock deleted, a second hub could start beside this one.
    if (!existsSync(this.state.file("hub.lock"))) process.exit(0);
    // Without a hub, a write that needs a review would go through.
    const guards = this.services.tracker.live.size > 0 && configOrDefaults(this.state).config.context.mode === "review";
    if (this.clients.size > 0 || this.hasWork || guards) this.lastNeededAt = Date.now();
    if (Date.now() - this.lastNeededAt > IDLE_LIMIT_MS) void this.stop();
  }
}
