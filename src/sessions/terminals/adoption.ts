import type { Agent, Opening } from "../../agents/agent";
import { launchSite } from "../../agents/launch";
import { type LaunchChoices, usersArguments } from "../../agents/terminal-arguments";
import type { Environment } from "../../platform/environment";
import { type ErrorKind, HandbellError } from "../../platform/errors";
import { isFolder, realPath } from "../../platform/files";
import { KeyedQueue } from "../../platform/scheduling";
import type { StateFolder } from "../../platform/state-folder";
import { readConfig, settingsFor } from "../../protocol/config";
import { type Alternative, isLive, type Refusal, type Session } from "../../protocol/session";
import type { Transcript } from "../../transcripts/transcript-index";
import { keyOf, type Listing, type SessionName } from "../listing";
import type { Tracker } from "../tracker";
import type { KeptTerminal } from "./kept-terminal";
import type { TerminalLaunch } from "./kept-terminals";

type LaunchOptions = Pick<TerminalLaunch, "prompt" | "size"> & { env: Environment };

/** Starts agents in keepers' terminals, and is the one gate through which a session is ever resumed. */
export class Adoption {
  private readonly queue = new KeyedQueue();

  constructor(
    private readonly state: StateFolder,
    private readonly tracker: Tracker,
    private readonly listing: Listing,
    private readonly gate: {
      whileStartingIn<Result>(folder: string, start: () => Promise<Result>): Promise<Result>;
      adviceOn(missingFolder: string): string | undefined;
    },
  ) {}

  async start(agent: Agent, cwd: string, options: LaunchOptions, choices?: LaunchChoices): Promise<KeptTerminal> {
    if (!isFolder(cwd)) throw new HandbellError("usage", `There is no folder ${cwd}.`);
    return this.open(agent, {
      ...options,
      cwd,
      ...(await this.prepare(agent, { kind: "new" }, cwd, options.env, choices)),
    });
  }

  async adopt(
    name: SessionName,
    options: LaunchOptions & { cwd?: string; fork?: boolean; force?: boolean },
  ): Promise<KeptTerminal> {
    const { agent, id } = name;
    if (!options.fork) this.refuseIfOwned(name, options.force);
    const transcript = await this.transcriptOf(name);
    const cwd = options.cwd ?? transcript.cwd;
    if (!cwd || !isFolder(cwd)) {
      const message = cwd
        ? `The folder ${cwd} does not exist. ${this.gate.adviceOn(cwd) ?? ""}`.trim()
        : "This session does not record its folder. Choose one.";
      throw refusal("usage", message, { session: this.listing.describe(name), alternatives: ["choose-folder"] });
    }
    const hasMoved = transcript.cwd && realPath(cwd) !== realPath(transcript.cwd);
    if (hasMoved && !options.fork && agent.terminal.resumesOnlyInPlace) {
      const message = `${agent.label} continues a session only in the folder where it began. A fork can go on in ${cwd}.`;
      throw refusal("usage", message, { session: this.listing.describe(name), alternatives: ["fork"], cwd });
    }
    const opening = { kind: options.fork ? "fork" : "resume", id, transcript: transcript.reference } as const;
    const launch = {
      ...options,
      cwd,
      ...(await this.prepare(agent, opening, cwd, options.env, { home: transcript.home })),
    };
    return options.fork
      ? this.open(agent, { ...launch, forkOf: transcript.reference })
      : this.whileUnowned(name, () => this.open(agent, { ...launch, isResumed: true }), options.force);
  }

  /** Runs `claim` only if a fresh look finds no owner, and lets nobody else look until it is done. */
  whileUnowned<Result>(name: SessionName, claim: () => Promise<Result>, force = false): Promise<Result> {
    return this.queue.run(keyOf(name), async () => {
      await this.tracker.refresh({ fresh: true });
      this.refuseIfOwned(name, force);
      return claim();
    });
  }

  /** Opens the agent's own viewer on a background session, unless a keeper already shows it. */
  view(name: SessionName, options: LaunchOptions): Promise<void> {
    return this.queue.run(keyOf(name), async () => {
      const live = this.tracker.live.get(keyOf(name));
      if (live?.owner.keeper) return;
      const args = live?.record?.attachArguments;
      if (!live || !args) throw notOurs(this.listing.describe(name), this.alternativesTo(name));
      const site = await launchSite(name.agent, { state: this.state, env: options.env, home: live.home });
      const cwd = live.cwd && isFolder(live.cwd) ? live.cwd : site.home;
      await this.open(name.agent, { site, cwd, args, size: options.size, sessionId: name.id, isViewer: true });
    });
  }

  private async transcriptOf({ agent, id }: SessionName): Promise<Transcript> {
    const { catalog, index } = this.tracker;
    await index.complete(catalog.get(agent, id)?.reference ?? "");
    const transcript = catalog.get(agent, id);
    if (!transcript)
      throw new HandbellError(
        "usage",
        "Nothing has been said in this session yet, so there is nothing to continue. Start a new one.",
      );
    if (transcript.parentId)
      throw new HandbellError(
        "usage",
        `This is one of an agent's own helpers. Adopt its session, ${transcript.parentId}.`,
      );
    if (transcript.howToUnarchive)
      throw new HandbellError("refused", `This session cannot be opened. ${transcript.howToUnarchive}`);
    return transcript;
  }

  private refuseIfOwned(name: SessionName, force = false): void {
    const session = this.listing.describe(name);
    if (session.state === "idle" || session.parentId || (session.state === "unknown" && force)) return;
    const message = isLive(session.state)
      ? `"${session.title}" is live: ${session.owner?.description} has it open. Opening it twice would split its history.`
      : `"${session.title}" may be open elsewhere: ${session.detail}.`;
    throw refusal("refused", message, { session, alternatives: this.alternativesTo(name) });
  }

  private alternativesTo(name: SessionName): Alternative[] {
    const live = this.tracker.live.get(keyOf(name));
    const possible: Partial<Record<Alternative, unknown>> = {
      show: live?.owner.keeper,
      attach: !live?.owner.keeper && live?.record?.attachArguments,
      fork: this.tracker.catalog.get(name.agent, name.id),
      wait: true,
      force: !live,
    };
    return (Object.keys(possible) as Alternative[]).filter((alternative) => possible[alternative]);
  }

  private async prepare(
    agent: Agent,
    opening: Opening,
    cwd: string,
    env: Environment,
    { home, ...choices }: LaunchChoices & { home?: string } = {},
  ) {
    const config = readConfig(this.state);
    const usersOwn = usersArguments(agent, settingsFor(config, agent.id).args, choices);
    const site = await launchSite(agent, { state: this.state, config, env, home });
    const integration = await agent.integration.forLaunch?.(site, cwd);
    const own = await agent.terminal.open(opening, site, cwd);
    // The user's arguments go last, where an option that takes a list cannot swallow ours.
    const args = [...own.args, ...(integration?.args ?? []), ...usersOwn];
    return { site, args, env: { ...integration?.env, ...own.env }, sessionId: own.sessionId };
  }

  private open(agent: Agent, launch: TerminalLaunch): Promise<KeptTerminal> {
    return this.gate.whileStartingIn(launch.cwd, async () => {
      this.tracker.homes.add(agent, launch.site.home, launch.site.env);
      const terminal = await this.tracker.terminals.open(agent, launch);
      await this.tracker.refresh();
      return terminal;
    });
  }
}

/** For what needs a keeper, asked of a session that has none. */
export function notOurs(session: Session, alternatives: Alternative[] = []): HandbellError {
  const message = session.owner
    ? `"${session.title}" is live: ${session.owner.description} has it open, and Handbell cannot type there. Use it in that place.`
    : `"${session.title}" is not running in a Handbell terminal. Adopt it first.`;
  return refusal("refused", message, { session, alternatives: session.owner ? alternatives : [] });
}

function refusal(kind: ErrorKind, message: string, details: Refusal): HandbellError {
  return new HandbellError(kind, message, details);
}
