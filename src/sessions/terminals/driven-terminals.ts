import { setTimeout as delay } from "node:timers/promises";
import { KeyedQueue } from "../../platform/scheduling";
import { keyOf, type Listing, type SessionName } from "../listing";
import type { LiveSession } from "../live-session";
import type { Tracker } from "../tracker";
import { notOurs } from "./adoption";
import type { KeptTerminal } from "./kept-terminal";

/** An agent may draw its prompt box and only then cover it with a first dialog. */
const FIRST_DIALOG_MS = 600;
export const AWAY = "Its terminal shows something other than this conversation";
export const TURN_START_TIMEOUT_MS = 1500;

/** Finds the terminal of a session under a keeper. One thing at a time is typed into each. */
export class DrivenTerminals {
  private readonly queue = new KeyedQueue();

  constructor(
    private readonly tracker: Tracker,
    private readonly listing: Listing,
  ) {}

  terminalOf(name: SessionName): KeptTerminal {
    const terminal = this.runningUnder(this.tracker.live.get(keyOf(name))?.owner.keeper);
    if (!terminal) throw notOurs(this.listing.describe(name));
    return terminal;
  }

  runningUnder(keeper: string | undefined): KeptTerminal | undefined {
    return this.tracker.terminals.all.find(({ claim, end }) => claim.keeper === keeper && !end);
  }

  stateOf(terminal: KeptTerminal) {
    return this.liveOf(terminal)?.state;
  }

  liveOf(terminal: KeptTerminal): LiveSession | undefined {
    return this.tracker.live.get(keyOf({ agent: terminal.agent, id: terminal.sessionId }));
  }

  isAway(terminal: KeptTerminal): boolean {
    return Boolean(terminal.reading.isAway || this.liveOf(terminal)?.record?.isUnwatched);
  }

  oneAtATime<Result>(terminal: KeptTerminal, job: () => Promise<Result>): Promise<Result> {
    return this.queue.run(terminal.claim.keeper, job);
  }
}

export async function settled({ upSince = 0 }: KeptTerminal): Promise<void> {
  await delay(Math.max(0, upSince + FIRST_DIALOG_MS - Date.now()));
}
