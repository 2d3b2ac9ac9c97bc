import { existsSync } from "node:fs";
import { relative } from "node:path";
import type { Write } from "../agents/context-hooks";
import type { HookAnswer } from "../agents/hook-answers";
import { Emitter } from "../platform/events";
import { realPath, statOf } from "../platform/files";
import type { StateFolder } from "../platform/state-folder";
import { type Action, type ContextEntry, HOLD_NOTICE } from "../protocol/context";
import type { ContextSettings } from "../protocol/context-settings";
import { sessionKey } from "../protocol/session";
import { Collisions } from "./collisions";
import { rejection, unreviewed, warningOf } from "./hold-reasons";
import type { Ledger } from "./ledger";
import { Reviews } from "./reviews";
import { Exchange, type Hook } from "./rule-delivery";
import type { Item } from "./rule-text";
import type { Rulebook } from "./rules/rulebook";
import { Conversations } from "./seen-rules";
import { UpcomingWrites } from "./upcoming-writes";
import type { Roster } from "./writer";

/** How much longer than a review its hook waits for the hub's word. */
const REVIEW_MARGIN_MS = 5000;

export interface Surroundings {
  state: StateFolder;
  rulebook: Rulebook;
  roster: Roster;
  settings(): ContextSettings;
  hasWindow(): boolean;
  ledger: Ledger;
}

type PlannedWrite = Write & { action: Action; context: ContextEntry[] };

/** Answers agents' hooks: adds rules to prompts and results, and holds a write that was made blind. It never allows anything. */
export class Holds {
  readonly changes = new Emitter();
  readonly collisions: Collisions;
  readonly upcoming: UpcomingWrites;
  readonly reviews: Reviews;
  readonly ledger: Ledger;
  private readonly conversations: Conversations;

  constructor(private readonly around: Surroundings) {
    this.collisions = new Collisions(around.roster);
    this.upcoming = new UpcomingWrites(around.roster);
    this.reviews = new Reviews(around.roster);
    this.ledger = around.ledger;
    this.conversations = new Conversations(around.state);
    for (const { changes } of [this.collisions, this.upcoming, this.reviews]) changes.on(() => this.changes.fire());
  }

  /** With `waitMs` the hook must ask for a `review`, and the denial stands only if that fails. */
  answer(hook: Hook): HookAnswer {
    const { event, writer } = hook;
    const exchange = this.exchangeOf(hook);
    exchange.conversation.follow(event);
    if (event.lifecycle === "end") this.conversations.abandon(writer.session);
    if ((event.lifecycle === "stop" || event.lifecycle === "end") && !event.subagentId)
      this.upcoming.endTurn(writer.session);
    const answer = event.writes?.length ? this.beforeWrite(hook, exchange) : { context: this.addition(hook, exchange) };
    this.conversations.mark();
    const settle = (isInTime: boolean) => {
      // A hook may give up, as when a huge rule file is read for the first time. A prompt goes to the model at once.
      if (!isInTime || event.opensTurn) exchange.conversation.settle(isInTime ? "delivered" : "abandoned");
      this.conversations.mark();
    };
    return { ...answer, settle };
  }

  /** The answer once the user has decided, or failed to. `hookGone` says that nobody waits any more. */
  async review(hook: Hook, hookGone: AbortSignal): Promise<HookAnswer> {
    const { writer } = hook;
    const writes = this.plan(hook);
    const patience = new AbortController();
    const timer = setTimeout(() => patience.abort(), this.around.settings().reviewSeconds * 1000);
    hookGone.addEventListener("abort", () => patience.abort());
    const { outcome, note } = await this.reviews.ask(writer.session, writes, patience.signal);
    clearTimeout(timer);

    const exchange = this.exchangeOf(hook);
    const { conversation } = exchange;
    conversation.unreviewed = outcome === "unanswered" ? conversation.unreviewed + 1 : 0;
    if (outcome === "approved") return {};
    for (const { path } of writes) this.upcoming.remove(writer.session, path);
    if (outcome === "unanswered") return { deny: unreviewed("no-answer", conversation.unreviewed) };
    const rules = exchange.giveInReason(writes.flatMap(({ path, context }) => itemsOf(exchange.unseen(context), path)));
    this.conversations.mark();
    return { deny: rejection(note, rules) };
  }

  /** Drops what belongs to turns and sessions that are over. */
  sweep(): void {
    for (const part of [this.collisions, this.upcoming, this.reviews]) part.sweep();
  }

  private exchangeOf(hook: Hook): Exchange {
    const { writer, event } = hook;
    const key = sessionKey({ agent: writer.agent.id, id: event.subagentId ?? event.sessionId });
    return new Exchange(hook, this.conversations.get(key, writer.session), this.ledger);
  }

  private plan({ event, writer }: Hook): PlannedWrite[] {
    return (event.writes ?? []).map((write) => {
      const path = realPath(write.path);
      const action = existsSync(path) ? "edit" : "create";
      const context = this.around.rulebook.contextOf(path, writer.root, { on: action, when: "before" });
      return { ...write, path, action, context: context.filter(({ general }) => !general) };
    });
  }

  private beforeWrite(hook: Hook, exchange: Exchange): HookAnswer {
    const { writer } = hook;
    const { conversation } = exchange;
    const settings = this.around.settings();
    if (settings.mode === "off") return {};
    const writes = this.plan(hook);
    for (const { path, action, context } of writes) {
      conversation.actions.set(path, action);
      if (hasRule(context)) this.upcoming.add(writer.session, path, context);
    }
    if (this.ledger.paused.has(writer.session)) return {};

    const needsReview = settings.mode === "review" && writes.some(({ context }) => hasRule(context));
    if (needsReview && !this.around.hasWindow()) return { deny: unreviewed("no-window", ++conversation.unreviewed) };
    const reason = this.reasonToHold(hook, exchange, writes, settings);
    if (reason) return { deny: reason };
    if (!needsReview) return {};
    const deny = unreviewed("no-answer", conversation.unreviewed + 1);
    return { deny, waitMs: settings.reviewSeconds * 1000 + REVIEW_MARGIN_MS };
  }

  private reasonToHold({ writer }: Hook, exchange: Exchange, writes: PlannedWrite[], settings: ContextSettings) {
    const { conversation } = exchange;
    const held = writes.flatMap(({ path, context }) => {
      const unseen = exchange.unseen(context);
      const all = settings.collisions ? this.collisions.before(writer.session, path) : [];
      const collisions = all.filter(({ key }) => !conversation.hasSeen(key));
      // Decisions go along with rules, and hold nothing by themselves. In a review it is the user who checks the rules.
      const isDue = collisions.length > 0 || (settings.mode === "deliver" && hasRule(unseen));
      return isDue && conversation.mayHold(path) ? [{ path, unseen, collisions }] : [];
    });
    if (held.length === 0) return undefined;

    const warnings = held.flatMap(({ path, collisions }) => {
      if (collisions.length > 0) this.collisions.noteWarning(writer.session, path, collisions);
      for (const { key } of collisions) conversation.tell(key);
      const file = relative(writer.root, path);
      return collisions.map(({ other }) => warningOf(file, other && this.around.roster.nameOf(other)));
    });
    const rules = exchange.giveInReason(held.flatMap(({ path, unseen }) => itemsOf(unseen, path)));
    const purpose =
      warnings.length > 0 ? "because someone else has changed the file" : "to show the project's rules first";
    const next = settings.mode === "review" ? "It will not be paused for this again." : "It will go through.";
    const request = `Now apply the change again, adjusted to the above if need be. ${next}`;
    return [`${HOLD_NOTICE} ${purpose}. Nothing was changed.`, ...warnings, rules, request]
      .filter(Boolean)
      .join("\n\n");
  }

  /** Follows a prompt, a read or a write. What a hold did not give, because holds were paused or reviewed, is given now. */
  private addition({ event, writer }: Hook, exchange: Exchange): string {
    const { rulebook, settings } = this.around;
    const read = (event.read ?? []).map(realPath).filter((path) => statOf(path)?.isFile());
    const written = (event.written ?? []).map(realPath);
    const actions = written.map((path) => {
      const action = exchange.conversation.actions.get(path) ?? "edit";
      exchange.conversation.actions.delete(path);
      this.collisions.noteWrite(writer.session, path);
      this.upcoming.remove(writer.session, path);
      return { path, on: action };
    });
    for (const path of read) this.collisions.noteRead(writer.session, path);

    const touched = [...actions, ...read.map((path) => ({ path, on: "read" as const }))];
    if ((!event.opensTurn && touched.length === 0) || settings().mode === "off") return "";
    const ofFiles = touched.flatMap(({ path, on }) => itemsOf(rulebook.contextOf(path, writer.root, { on }), path));
    // A subagent has no prompt of its own, and a compaction may come in the middle of a turn.
    const general = itemsOf(rulebook.generalRules(writer.folder, writer.root));
    return exchange.add([...ofFiles, ...general], event.opensTurn ? "start" : read.length > 0 ? "read" : "after");
  }
}

function hasRule(context: ContextEntry[]): boolean {
  return context.some(({ kind }) => kind === "rule");
}

function itemsOf(entries: ContextEntry[], path?: string): Item[] {
  return entries.map((entry) => ({ entry, path }));
}
