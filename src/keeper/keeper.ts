import type { Server } from "node:net";
import { setAwakeTimeout } from "../platform/awake-time";
import { HandbellError } from "../platform/errors";
import { Emitter } from "../platform/events";
import { isDeleted, writeJson } from "../platform/files";
import type { Log } from "../platform/log";
import { type ProcessIdentity, processes } from "../platform/processes";
import { endTree } from "../platform/processes/tree";
import { batched } from "../platform/scheduling";
import { restoreSshAgent } from "../platform/ssh-agent";
import type { StateFolder } from "../platform/state-folder";
import { type Handlers, Peer } from "../protocol/peer";
import { type KeeperClient, keeperRecordPath, removeKeeperFiles } from "./client";
import { HubWatch } from "./hub-watch";
import {
  type Command,
  type Exit,
  type HeadlessIo,
  type KeeperBrief,
  type KeeperRecord,
  type KeeperRequests,
  keeperRequests,
} from "./messages";
import type { Run } from "./run";
import type { TerminalRun } from "./terminal-run";

const SCREEN_NOTICE_MS = 80;
const FAREWELL_MS = 2000;
/** With nothing running and no hub for this long, none is coming. */
const ABANDONED_MS = 10 * 60_000;
/** The second is that of Ctrl+C. */
const EXIT_CODES_OF_QUITTING = [0, 130];
/** A viewer this far behind is dropped, and attaches again, rather than make the agent wait or memory grow. */
const MAX_VIEWER_BACKLOG_BYTES = 16 * 1024 * 1024;

const UPKEEP_MS = 1000;

/** What the process around a keeper does for it. */
export interface KeeperHost {
  runHeadless(command: Command, io: HeadlessIo): Run;
  onLeft(): unknown;
}

/** Owns one agent: a terminal session, or the attempts of one task, one after another. */
export class Keeper {
  private readonly peers = new Set<KeeperClient>();
  /** Only those who have asked are told anything: on Windows any user can open a pipe, though only to read. */
  private readonly followers = new WeakSet<KeeperClient>();
  private readonly peerLeft = new Emitter();
  private readonly hubWatch: HubWatch;
  private hub: KeeperClient | undefined;
  private record: KeeperRecord;
  private server: Server | undefined;
  private run: Run | undefined;
  private terminal: TerminalRun | undefined;
  /** Settles once the current run has ended, been swept up and been recorded. */
  private finished: Promise<void> | undefined;
  private endsAbruptly: boolean | undefined;
  private stopping: Promise<void> | undefined;
  private stopCause: Exit["cause"];
  private timeLeftMs: number | undefined;
  private outputPath: string | undefined;
  private upkeep: NodeJS.Timeout | undefined;
  private stayOn: (() => void) | undefined;

  constructor(
    private readonly state: StateFolder,
    private readonly brief: KeeperBrief,
    self: ProcessIdentity,
    private readonly log: Log,
    private readonly host: KeeperHost,
  ) {
    this.record = { format: 1, keeper: { pid: self.pid, start: self.start } };
    this.hubWatch = new HubWatch(state, log);
  }

  async listen(): Promise<void> {
    const welcome = (peer: KeeperClient) => {
      this.peers.add(peer);
      peer.serve(keeperRequests, this.handlersFor(peer), this.log);
      peer.onClose(() => {
        this.peers.delete(peer);
        if (this.hub === peer) this.loseHub({ restart: true });
        this.peerLeft.fire();
      });
    };
    this.server = await this.state.listen(this.brief.id, (address) => Peer.listen(address, welcome));
    writeJson(keeperRecordPath(this.state, this.brief.id), this.record);
    this.upkeep = setInterval(() => this.keepUp(), UPKEEP_MS);
    this.loseHub({ restart: true });
  }

  /** The keeper itself was told to end: its agent must not run on unseen. */
  async shutDown(): Promise<void> {
    await this.stop([]);
    await this.leave();
  }

  private handlersFor(peer: KeeperClient): Handlers<KeeperRequests> {
    const terminal = () => {
      if (!this.terminal) throw new HandbellError("failed", "This agent has no terminal.");
      return this.terminal;
    };
    return {
      supervise: async () => {
        this.hub = peer;
        this.followers.add(peer);
        this.hubWatch.hubIsHere();
        this.stayOn?.();
        return { screen: await this.terminal?.screen(), brief: this.brief, record: this.record };
      },
      hubLeaving: () => this.loseHub({ restart: false }),
      runInTerminal: async ({ command, size }) => {
        // Loaded only now: a task's keeper needs neither the native module nor the screen.
        const { TerminalRun } = await import("./terminal-run");
        return this.begin("terminal", () => {
          this.terminal = new TerminalRun(command, size);
          this.terminal.onDrawn(
            batched(SCREEN_NOTICE_MS, async () => this.hub?.notify("screen", await terminal().screen())),
          );
          return this.terminal;
        });
      },
      runHeadless: ({ run, command, ...io }) =>
        this.begin(run, () => {
          this.endsAbruptly = command.endsAbruptly;
          this.outputPath = io.stdoutPath;
          return this.host.runHeadless(command, io);
        }),
      attach: async ({ size }) => {
        this.followers.add(peer);
        if (size) terminal().resize(size);
        const show = (data: string) =>
          peer.backlog > MAX_VIEWER_BACKLOG_BYTES ? peer.close() : peer.notify("data", { data });
        peer.onClose(terminal().attach(show));
        // An agent that fails at once may have ended before anyone looked.
        if (this.record.exit) await peer.notify("exited", { record: this.record, lastText: await terminal().text() });
      },
      resize: (size) => terminal().resize(size),
      input: ({ data }) => terminal().input(data),
      type: ({ data, keystrokes }) => terminal().type(data, keystrokes),
      screen: () => terminal().screen(),
      text: () => terminal().text(),
      setWaiting: ({ waiting }) => {
        this.brief.waiting = waiting;
      },
      limitTime: ({ milliseconds }) => {
        this.timeLeftMs ??= milliseconds;
        return this.timeLeftMs;
      },
      stop: ({ spare }) => this.stop(spare),
      release: async () => {
        await this.stop([]);
        this.hub = undefined;
        removeKeeperFiles(this.state, this.brief.id);
        void this.leave();
      },
    };
  }

  private async begin(name: string, start: () => Run): Promise<KeeperRecord> {
    if (this.finished) throw new HandbellError("failed", "The agent has been started already.");
    const run = start();
    this.run = run;
    this.stopping = undefined;
    this.stopCause = undefined;
    this.record = { format: 1, keeper: this.record.keeper, run: name };
    const identified = Promise.resolve(run.pid)
      .then((pid) => (pid === undefined ? undefined : processes.find(pid, true)))
      .then((agent) => this.save({ agent: agent && { pid: agent.pid, start: agent.start } }));
    this.finished = identified.then(() => this.see(run));
    await identified;
    return this.record;
  }

  private async see(run: Run): Promise<void> {
    const end = await run.ended;
    const stopped = this.stopping !== undefined;
    await this.stopping;
    // What an agent in a terminal leaves behind when the user quits it is the user's, as in any terminal.
    // A launcher may turn the signal that killed the agent into an exit code.
    const isQuit = this.terminal && !end.signal && EXIT_CODES_OF_QUITTING.includes(end.code ?? 0);
    // A run that is no process may have started more since it was told to stop.
    if (stopped ? run.abort : !isQuit) await this.endProcesses([]);
    this.save({ exit: { ...end, at: Date.now(), stopped, cause: stopped ? this.stopCause : undefined } });
    this.finished = undefined;
    const notice = { record: this.record, lastText: await this.terminal?.text() };
    const followers = [...this.peers].filter((peer) => this.followers.has(peer));
    await Promise.all(followers.map((peer) => peer.notify("exited", notice)));
    if (this.terminal || this.stopCause === "files-deleted") void this.leave();
    else if (!this.hub) this.loseHub({ restart: true });
  }

  /** Time is counted in steps, so that a sleep of the machine uses up none. */
  private keepUp(): void {
    if (this.timeLeftMs !== undefined) this.timeLeftMs -= UPKEEP_MS;
    if (this.finished && !this.stopping) {
      // Such a task could report nothing, and nobody could see or cancel it. A terminal is a person's, and stays.
      if (this.outputPath && isDeleted(this.outputPath)) this.stopCause = "files-deleted";
      else if ((this.timeLeftMs ?? 0) < 0) this.stopCause = "time-limit";
      if (this.stopCause) void this.stop([]);
    }
    if (isDeleted(this.state.path)) void (this.finished ?? this.leave());
    else if (this.finished) restoreSshAgent(this.brief.env, this.state, this.brief.id);
  }

  private async stop(spare: number[]): Promise<void> {
    if (this.finished) this.stopping ??= this.endProcesses(spare);
    await this.finished;
  }

  private async endProcesses(spare: number[]): Promise<void> {
    await this.run?.abort?.();
    await endTree({ root: this.record.agent, launchId: this.brief.id, spare, abruptly: this.endsAbruptly }).catch(
      (error) => this.log("Could not end the agent's processes", error),
    );
  }

  private save(changes: Partial<KeeperRecord>): void {
    this.record = { ...this.record, ...changes };
    try {
      if (!isDeleted(this.state.path)) writeJson(keeperRecordPath(this.state, this.brief.id), this.record);
    } catch (error) {
      // The hub can still ask for it, and the agent must not suffer for a full disk.
      this.log("Could not save the keeper's record", error);
    }
  }

  private loseHub({ restart }: { restart: boolean }): void {
    this.hub = undefined;
    if (!this.server?.listening) return;
    if (restart) this.hubWatch.hubIsNeeded();
    this.stayOn?.();
    this.stayOn = restart ? setAwakeTimeout(() => this.finished ?? this.leave(), ABANDONED_MS) : undefined;
  }

  private async leave(): Promise<void> {
    clearInterval(this.upkeep);
    await this.peerLeft.until(() => this.peers.size === 0, FAREWELL_MS);
    for (const peer of this.peers) peer.close();
    this.server?.close();
    this.hubWatch.hubIsHere();
    this.stayOn?.();
    this.host.onLeft();
  }
}
