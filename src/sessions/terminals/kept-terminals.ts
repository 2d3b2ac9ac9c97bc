import { rmSync } from "node:fs";
import { findAgent } from "../../agents";
import type { Agent } from "../../agents/agent";
import { commandFor } from "../../agents/launch";
import type { LaunchSite } from "../../agents/site";
import { newKeeperId, readKeeperRecord, removeKeeperFiles, startKeeper } from "../../keeper/client";
import { KeeperLink, TAKEOVER_MS } from "../../keeper/keeper-link";
import { within } from "../../platform/awake-time";
import type { Environment } from "../../platform/environment";
import { Emitter } from "../../platform/events";
import { entriesOf, peekJson, writeJson } from "../../platform/files";
import type { Log } from "../../platform/log";
import { endTree } from "../../platform/processes/tree";
import type { StateFolder } from "../../platform/state-folder";
import { ConnectionLost } from "../../protocol/peer";
import { type Claim, claimPath, KeptTerminal } from "./kept-terminal";
import { StartIds } from "./start-ids";

const DEFAULT_SIZE = { columns: 120, rows: 36 };

export interface TerminalLaunch {
  site: LaunchSite;
  cwd: string;
  args: string[];
  env?: Environment;
  sessionId?: string;
  forkOf?: string;
  isResumed?: boolean;
  isViewer?: boolean;
  prompt?: string;
  size?: { columns: number; rows: number };
}

/** The terminals that keepers hold. Claims are on disk, so a new hub takes over where the last one left off. */
export class KeptTerminals {
  private readonly terminals = new Set<KeptTerminal>();
  readonly changes = new Emitter();
  readonly endings = new Emitter<KeptTerminal>();
  readonly startIds: StartIds;

  constructor(
    private readonly state: StateFolder,
    private readonly log: Log,
  ) {
    this.startIds = new StartIds(state, log);
  }

  get all(): KeptTerminal[] {
    return [...this.terminals];
  }

  async recover(): Promise<void> {
    const files = entriesOf(this.state.file("claims")).filter(({ name }) => name.endsWith(".json"));
    const recoverOne = async ({ name }: { name: string }) => {
      const claim = peekJson(this.state.file("claims", name)) as Claim | undefined;
      const agent = claim && findAgent(claim.agent);
      if (!agent || typeof claim.keeper !== "string") return;
      const keeper = new KeeperLink(this.state, claim.keeper);
      const terminal = this.track(new KeptTerminal(this.state, agent, claim, keeper));
      // Until the keeper answers, this tells which process the agent is.
      terminal.record = readKeeperRecord(this.state, claim.keeper);
      try {
        await terminal.supervise();
      } catch (error) {
        if (!(error instanceof ConnectionLost)) throw error;
        return this.gone(terminal);
      }
      // The last hub ended between starting the keeper and telling it what to run.
      if (!terminal.record?.run) await keeper.request("release", {});
    };
    const recoveries = files.map((file) =>
      recoverOne(file).catch((error) => this.log(`Could not recover ${file.name}`, error)),
    );
    // The claim of a silent keeper holds, and it is taken over whenever it answers.
    await within(TAKEOVER_MS, Promise.all(recoveries));
  }

  async open(agent: Agent, launch: TerminalLaunch): Promise<KeptTerminal> {
    const { site, cwd, sessionId, isViewer, prompt } = launch;
    const id = newKeeperId();
    const claim: Claim = {
      format: 1,
      keeper: id,
      agent: agent.id,
      home: site.home,
      cwd,
      createdAt: Date.now(),
      sessionId,
      forkOf: launch.forkOf,
      isResumed: launch.isResumed,
      isViewer,
    };
    writeJson(claimPath(this.state, id), claim);
    const waiting = prompt === undefined ? [] : [{ text: prompt, sessionId }];
    const client = await startKeeper(this.state, { id, env: site.env, waiting }).catch(async (error) => {
      await this.sweep(id);
      throw error;
    });
    const keeper = new KeeperLink(this.state, id, client);
    const terminal = this.track(new KeptTerminal(this.state, agent, claim, keeper));
    try {
      await terminal.supervise();
      const command = commandFor(site, { keeperId: id, cwd, args: launch.args, env: launch.env });
      terminal.record = await keeper.requestPatiently("runInTerminal", { command, size: launch.size ?? DEFAULT_SIZE });
    } catch (error) {
      terminal.waiting = [];
      await keeper.request("release", {}).catch(() => {});
      throw error;
    }
    this.changes.fire();
    return terminal;
  }

  /** Resolves once its claim has been given up. */
  async gone(terminal: KeptTerminal): Promise<void> {
    await this.changes.until(() => !this.terminals.has(terminal));
  }

  private track(terminal: KeptTerminal): KeptTerminal {
    this.terminals.add(terminal);
    this.startIds.follow(terminal.claim);
    terminal.changes.on(() => {
      this.startIds.follow(terminal.claim);
      this.changes.fire();
    });
    void terminal.changes
      .until(() => terminal.end)
      .then(async (end) => {
        // An agent that failed at once is left to linger with its keeper, for the terminal that is about to attach.
        if (terminal.upSince || end?.exit?.stopped) terminal.keeper.close();
        else if (!terminal.keeper.isClosed) await new Promise<void>((resolve) => terminal.keeper.onClose(resolve));
        await this.sweep(terminal.claim.keeper);
        this.terminals.delete(terminal);
        this.endings.fire(terminal);
        this.changes.fire();
      });
    return terminal;
  }

  /** A keeper that was killed recorded no end, and its agent may have survived it: the claim holds until that is gone too. */
  private async sweep(keeperId: string): Promise<void> {
    try {
      const record = readKeeperRecord(this.state, keeperId);
      if (record && !record.exit) await endTree({ root: record.agent, launchId: keeperId });
      removeKeeperFiles(this.state, keeperId);
      rmSync(claimPath(this.state, keeperId), { force: true });
    } catch (error) {
      this.log(`Could not tidy up after keeper ${keeperId}`, error);
    }
  }
}
