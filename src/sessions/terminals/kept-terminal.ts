import type { Agent, ScreenReading } from "../../agents/agent";
import type { KeeperLink } from "../../keeper/keeper-link";
import type { Exit, KeeperRecord, Screen, WaitingPrompt } from "../../keeper/messages";
import { awakeSince } from "../../platform/awake-time";
import type { Environment } from "../../platform/environment";
import { Emitter } from "../../platform/events";
import { writeJson } from "../../platform/files";
import type { StateFolder } from "../../platform/state-folder";

/** How long a starting agent may show some other session before Handbell believes that it never opened the claimed one. */
const CONFIRMATION_MS = 10_000;
const ILLEGIBLE_AFTER_MS = { up: 8000, perhapsStarting: 30_000 };
const REDRAW_MS = 1000;
const HISTORY_LOADS_WITHIN_MS = 60_000;

/** The hub's hold on a session, from before its process starts until that has ended. */
export interface Claim {
  format: 1;
  keeper: string;
  agent: string;
  home: string;
  cwd: string;
  createdAt: number;
  /** Absent until an agent that chooses its own ids has told it. */
  sessionId?: string;
  /** The transcript that the session is a fork of. */
  forkOf?: string;
  isResumed?: boolean;
  /** The agent's own records have agreed. */
  isConfirmed?: boolean;
  /** It only shows a session that another process owns. */
  isViewer?: boolean;
}

export function claimPath(state: StateFolder, keeper: string): string {
  return state.file("claims", `${keeper}.json`);
}

/** An agent in a keeper's terminal, as the hub sees it. */
export class KeptTerminal {
  readonly changes = new Emitter();
  /** Its environment at launch, which the tasks that it delegates get. */
  env: Environment | undefined;
  screen: Screen | undefined;
  reading: ScreenReading = {};
  waiting: WaitingPrompt[] = [];
  record: KeeperRecord | undefined;
  end: { exit?: Exit; lastText?: string } | undefined;
  /** When the agent first showed its prompt or a dialog. */
  upSince: number | undefined;
  /** The keystroke count when Handbell interrupted a turn: the agent may put that turn's prompt back in its box. */
  interruptedAt: number | undefined;
  private hasLoaded = false;
  private illegibleSince: number | undefined;

  constructor(
    private readonly state: StateFolder,
    readonly agent: Agent,
    readonly claim: Claim,
    readonly keeper: KeeperLink,
  ) {
    keeper.onNotice("screen", (screen) => this.show(screen));
    keeper.onNotice("exited", ({ record, lastText }) => this.finish({ exit: record.exit, lastText }));
    keeper.onClose(() => this.finish({}));
  }

  get sessionId(): string {
    return this.claim.sessionId ?? this.claim.keeper;
  }

  /** Whether a person has left text in the prompt box. */
  get hasDraft(): boolean {
    return Boolean(this.reading.draft) && this.interruptedAt !== this.screen?.keystrokes;
  }

  get reboundSubmitKeys(): string[] | undefined {
    return this.agent.terminal.reboundSubmitKeys(this.claim.home, this.env ?? {});
  }

  async supervise(): Promise<void> {
    const { brief, record, screen } = await this.keeper.requestPatiently("supervise", {});
    this.env = brief.env;
    this.waiting = brief.waiting;
    this.record = record;
    if (screen) this.show(screen);
    if (record.exit) this.finish({ exit: record.exit });
  }

  /** The screen as it is now, since notices trail it. */
  async look(): Promise<Screen> {
    const screen = await this.keeper.request("screen", {});
    this.show(screen);
    return screen;
  }

  /** An agent erases its prompt box in order to draw it again, and is not busy for that. */
  async lookBetweenRedraws(): Promise<Screen> {
    const screen = await this.look();
    if (!this.upSince || this.reading.state || this.reading.isAway) return screen;
    await this.changes.until(() => this.reading.state ?? this.end, REDRAW_MS);
    return this.look();
  }

  /** Follows the process to the session that it really owns, as after /clear. */
  bind(sessionId: string): void {
    const { claim } = this;
    if (claim.sessionId === sessionId && claim.isConfirmed) return;
    const isSettled = claim.isConfirmed || !claim.sessionId || awakeSince(this.upSince ?? Date.now()) > CONFIRMATION_MS;
    if (claim.sessionId !== sessionId && !isSettled) return;
    this.changeClaim({ sessionId, isConfirmed: true });
  }

  /** Follows the process into a conversation that has no id yet. It goes by its keeper's id again. */
  unbind(): void {
    if (this.claim.isConfirmed) this.changeClaim({ sessionId: undefined, isConfirmed: false, forkOf: undefined });
  }

  becomeViewerOf(sessionId: string): void {
    const { claim } = this;
    if (claim.isViewer && claim.sessionId === sessionId) return;
    this.changeClaim({ sessionId, isViewer: true });
  }

  /** Whether the screen has long shown neither a prompt box nor a dialog. An agent that says it is up gets less time. */
  isIllegible(isKnownToBeUp: boolean): boolean {
    const patience = isKnownToBeUp ? ILLEGIBLE_AFTER_MS.up : ILLEGIBLE_AFTER_MS.perhapsStarting;
    return awakeSince(this.illegibleSince ?? Date.now()) > patience;
  }

  async setWaiting(waiting: WaitingPrompt[]): Promise<void> {
    this.waiting = waiting;
    await this.keeper.request("setWaiting", { waiting });
    this.changes.fire();
  }

  private changeClaim(changes: Partial<Claim>): void {
    Object.assign(this.claim, changes);
    if (!this.end) writeJson(claimPath(this.state, this.claim.keeper), this.claim);
    this.changes.fire();
  }

  private show(screen: Screen): void {
    this.screen = screen;
    this.reading = this.agent.terminal.read(screen);
    const isLegible = this.reading.state || this.reading.isAway || screen.lines.every((line) => line === "");
    this.illegibleSince = isLegible ? undefined : (this.illegibleSince ?? Date.now());
    this.hasLoaded ||= this.showsLoaded(screen);
    if (!this.hasLoaded && this.reading.state !== "needs-input") this.reading = {};
    if (this.reading.state) this.upSince ??= Date.now();
    this.changes.fire();
  }

  private showsLoaded(screen: Screen): boolean {
    const { isResumed, forkOf, createdAt } = this.claim;
    const { showsHistory } = this.agent.terminal;
    if (!showsHistory || !(isResumed || forkOf) || awakeSince(createdAt) > HISTORY_LOADS_WITHIN_MS) return true;
    return this.reading.draft !== undefined && showsHistory(screen);
  }

  private finish(end: NonNullable<KeptTerminal["end"]>): void {
    this.end ??= end;
    this.changes.fire();
  }
}
