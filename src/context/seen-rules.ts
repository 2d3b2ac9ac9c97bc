import { rmSync, writeFileSync } from "node:fs";
import type { HookEvent } from "../agents/agent";
import { awakeSince } from "../platform/awake-time";
import { unlessItFails } from "../platform/errors";
import type { StateFolder } from "../platform/state-folder";
import { NOTHING_HELD_MARKER } from "../platform/unanswered-hooks";
import type { Action } from "../protocol/context";
import { remember } from "./recent";

/** If an agent never says that its model has had the reason, a write must get through all the same. */
const MAX_BLIND_HOLDS_OF_A_FILE = 24;
const MAX_CONVERSATIONS = 2000;
/** An agent that was killed must not leave all the others waiting for hooks. */
const AWAIT_DELIVERY_MS = 10 * 60_000;

/** What is in the answer to one hook. */
export class Handover {
  /** By key, what to do once the model has read it. */
  readonly told = new Map<string, (() => void) | undefined>();
  /** The agent has the answer. */
  isReceived = false;
  /** It stops a write. */
  isHold = false;
}

/** What one model has been told: rules by their text, and warnings by a key. */
export class SeenRules {
  /** Whether each file that it set out to write was there at the time. */
  readonly actions = new Map<string, Action>();
  /** How many writes in a row found nobody to review them. */
  unreviewed = 0;
  private readonly seen = new Set<string>();
  /** In answers that the model has yet to read. Until then, its writes are blind. */
  private readonly underway = new Set<Handover>();
  private readonly blindHolds = new Map<string, number>();
  private toldAt = 0;
  private summary: string | undefined;
  private response: string | undefined;

  constructor(readonly session: string) {}

  get isWaiting(): boolean {
    return this.underway.size > 0 && awakeSince(this.toldAt) < AWAIT_DELIVERY_MS;
  }

  hasSeen(key: string): boolean {
    return this.seen.has(key);
  }

  /** Hooks that run side by side add a rule once. But the agent goes on from a hold only once it has it, or has lost it. */
  isTold(key: string): boolean {
    const tells = ({ told, isReceived, isHold }: Handover) => told.has(key) && (isReceived || !isHold);
    return this.seen.has(key) || this.underway.values().some(tells);
  }

  tell(handover: Handover, key: string, onDelivery?: () => void): void {
    this.toldAt = Date.now();
    if (!handover.told.has(key)) handover.told.set(key, onDelivery);
    this.underway.add(handover);
  }

  noteReceipt(handover: Handover, isReceived: boolean): void {
    handover.isReceived = isReceived;
    if (!isReceived) this.underway.delete(handover);
  }

  /** Counts a hold, and says no once there have been too many with no word from the model in between. */
  mayHold(path: string): boolean {
    const holds = (this.blindHolds.get(path) ?? 0) + 1;
    this.blindHolds.set(path, holds);
    if (holds > MAX_BLIND_HOLDS_OF_A_FILE) this.settle("delivered");
    return holds <= MAX_BLIND_HOLDS_OF_A_FILE;
  }

  follow({ conversation: outcome, summary, response, opensTurn }: HookEvent): void {
    if (response && response !== this.response) this.settle("delivered");
    this.response = response ?? this.response;
    if (summary && summary !== this.summary) this.seen.clear();
    this.summary = summary ?? this.summary;
    if (outcome) this.settle(outcome);
    if (opensTurn) this.unreviewed = 0;
  }

  settle(outcome: NonNullable<HookEvent["conversation"]>): void {
    const read = [...this.underway].filter(({ isReceived }) => isReceived && outcome === "delivered");
    for (const [key, onDelivery] of read.flatMap(({ told }) => [...told])) {
      if (!this.seen.has(key)) onDelivery?.();
      this.seen.add(key);
    }
    if (outcome === "forgotten") this.seen.clear();
    this.underway.clear();
    this.blindHolds.clear();
  }
}

/** The conversations that were heard from last: one for each session, and for each of its agent's own subagents. */
export class SeenRulesRegistry {
  private readonly all = new Map<string, SeenRules>();
  private isMarked: boolean | undefined;

  constructor(private readonly state: StateFolder) {
    this.mark();
  }

  get(key: string, session: string): SeenRules {
    return remember(this.all, key, this.all.get(key) ?? new SeenRules(session), MAX_CONVERSATIONS);
  }

  abandon(session: string): void {
    for (const seenRules of this.all.values()) if (seenRules.session === session) seenRules.settle("abandoned");
  }

  /** To be called before the agent gets its answer. */
  mark(): void {
    const isWaiting = this.all.values().some((seenRules) => seenRules.isWaiting);
    if (isWaiting === this.isMarked) return;
    // Either file brings the hooks: an earlier release's launcher knows only `held`, and a full disk can only remove one.
    const markers = [this.state.file("held"), this.state.file(NOTHING_HELD_MARKER)];
    const [present = "", absent = ""] = isWaiting ? markers : markers.toReversed();
    this.isMarked = isWaiting;
    // Holding needs only memory.
    unlessItFails(() => rmSync(absent, { force: true }));
    unlessItFails(() => writeFileSync(present, "", { mode: 0o600 }));
  }
}
