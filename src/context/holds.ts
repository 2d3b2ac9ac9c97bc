import { relative } from "node:path";
import type { HookAnswer } from "../agents/hook-answers";
import { Emitter } from "../platform/events";
import { realPath, statOf } from "../platform/files";
import { isUninstalled } from "../platform/installation/removal";
import type { StateFolder } from "../platform/state-folder";
import { type ContextEntry, HOLD_NOTICE } from "../protocol/context";
import type { ContextSettings } from "../protocol/context-settings";
import { parseSessionKey, sessionKey } from "../protocol/session";
import type { QuestionQueue } from "../sessions/questions/queue";
import { type Collision, Collisions, type Model } from "./collisions";
import {
  changedBySession,
  changedOnDisk,
  MAX_DIFF_CHARACTERS,
  outdated,
  rejection,
  unreviewed,
  unsavedChanges,
} from "./hold-reasons";
import type { Ledger } from "./ledger";
import { hasRule, type PlannedWrite, planWrites } from "./planned-writes";
import { Reviews } from "./reviews";
import { type Hook, RuleDelivery } from "./rule-delivery";
import type { Item } from "./rule-text";
import type { Rulebook } from "./rules/rulebook";
import { SeenRulesRegistry } from "./seen-rules";
import { UpcomingWrites } from "./upcoming-writes";
import type { SessionDirectory, Writer } from "./writer";

/** How much longer than a review its hook waits for the hub's word. */
const REVIEW_MARGIN_MS = 5000;
/** Of one turn, whose rules are looked up while its hook waits. */
const MAX_CHANGED_FILES = 300;

export interface Dependencies {
  state: StateFolder;
  rulebook: Rulebook;
  directory: SessionDirectory;
  settings(): ContextSettings;
  questions: QuestionQueue;
  hasPerson(): boolean;
  ledger: Ledger;
}

/** Answers agents' hooks: adds rules to prompts and results, and holds a write that was made blind. It never allows anything. */
export class Holds {
  readonly changes = new Emitter();
  readonly collisions: Collisions;
  readonly upcoming: UpcomingWrites;
  readonly reviews: Reviews;
  readonly ledger: Ledger;
  private readonly seenRulesRegistry: SeenRulesRegistry;

  constructor(private readonly dependencies: Dependencies) {
    this.collisions = new Collisions(dependencies.directory);
    this.upcoming = new UpcomingWrites(dependencies.directory);
    this.reviews = new Reviews(dependencies.directory, dependencies.questions, (path) =>
      this.collisions.isUnsaved(path),
    );
    this.ledger = dependencies.ledger;
    this.seenRulesRegistry = new SeenRulesRegistry(dependencies.state);
    for (const { changes } of [this.collisions, this.upcoming, this.reviews]) changes.on(() => this.changes.fire());
  }

  /** With `waitMs` the hook must ask for a `review`, and the denial stands only if that fails. */
  answer(hook: Hook): HookAnswer {
    const { event, writer } = hook;
    const delivery = this.deliveryFor(hook);
    delivery.seenRules.follow(event);
    if (event.lifecycle === "end") this.seenRulesRegistry.abandon(writer.session);
    if ((event.lifecycle === "stop" || event.lifecycle === "end") && !event.subagentId)
      this.upcoming.endTurn(writer.session);
    if (event.outruns === "stop" || event.lifecycle === "stop")
      this.reviews.noteLeftRunning(writer.session, event.outruns === "stop");
    const answer = event.writes?.length ? this.beforeWrite(hook, delivery) : { context: this.addition(hook, delivery) };
    return this.handOver(answer, delivery);
  }

  /** For a write whose rules could not be looked at. */
  unchecked(): HookAnswer | undefined {
    return this.dependencies.settings().mode === "review" ? { deny: unreviewed("unchecked", 1) } : undefined;
  }

  /** The answer once the user has decided, or failed to. `hookGone` says that nobody waits any more. */
  async review(hook: Hook, hookGone: AbortSignal): Promise<HookAnswer> {
    const { writer } = hook;
    const writes = this.plan(hook);
    const timeoutMs = this.dependencies.settings().reviewSeconds * 1000;
    const { outcome, note } = await this.reviews.ask(writer, writes, timeoutMs, hookGone);
    const delivery = this.deliveryFor(hook);
    const { seenRules } = delivery;
    seenRules.unreviewed = outcome === "unanswered" ? seenRules.unreviewed + 1 : 0;
    if (outcome === "approved") return {};
    for (const { path } of writes) this.upcoming.remove(writer.session, path);
    if (outcome === "outdated") {
      const changed = writes.map(({ path }) => ({ path, collisions: this.collisionsOf(hook, delivery, path) }));
      const files = writes.map(({ path }) => relative(writer.root, path));
      return this.handOver({ deny: outdated(files, this.warn(hook, delivery, changed)) }, delivery);
    }
    if (outcome === "unanswered") return { deny: unreviewed("no-answer", seenRules.unreviewed) };
    const rules = delivery.giveInReason(writes.flatMap(({ path, context }) => itemsOf(delivery.unseen(context), path)));
    return this.handOver({ deny: rejection(note, rules) }, delivery);
  }

  /** The rules of files that a session has changed past its write tools, less those that it knows. They count as given. */
  rulesAfterChanges(writer: Writer, paths: string[]): string | undefined {
    const { rulebook, settings } = this.dependencies;
    if (paths.length === 0 || settings().mode === "off" || this.ledger.paused.has(writer.session)) return undefined;
    const event = { sessionId: parseSessionKey(writer.session).id, opensTurn: true };
    const delivery = this.deliveryFor({ writer, event, payload: {} });
    const unknown = filesAmong(
      paths.filter((path) => !this.collisions.wroteByTool(writer.session, path)).slice(0, MAX_CHANGED_FILES),
    );
    const items = unknown.flatMap((path) => {
      const entries = (["edit", "create"] as const).flatMap((on) => rulebook.contextOf(path, writer.root, { on }));
      const untold = delivery
        .unseen(entries)
        .filter(({ general, content }) => !general && !delivery.seenRules.isTold(content));
      return hasRule(untold) ? itemsOf(untold, path) : [];
    });
    if (items.length === 0) return undefined;
    const text = delivery.giveInReason(items, "after");
    delivery.settle(true);
    return text;
  }

  /** Drops what belongs to turns and sessions that are over. */
  sweep(): void {
    for (const part of [this.collisions, this.upcoming, this.reviews]) part.sweep();
  }

  /** What it tells counts as given only once the agent has it. */
  private handOver(answer: HookAnswer, delivery: RuleDelivery): HookAnswer {
    this.seenRulesRegistry.mark();
    const settle = (isReceived: boolean) => {
      delivery.settle(isReceived);
      this.seenRulesRegistry.mark();
    };
    return { ...answer, settle };
  }

  private deliveryFor(hook: Hook): RuleDelivery {
    const { writer, event } = hook;
    const key = sessionKey({ agent: writer.agent.id, id: event.subagentId ?? event.sessionId });
    return new RuleDelivery(hook, this.seenRulesRegistry.get(key, writer.session), this.ledger);
  }

  private plan({ event, writer }: Hook): PlannedWrite[] {
    return planWrites(event.writes ?? [], this.dependencies.rulebook, writer.root);
  }

  private beforeWrite(hook: Hook, delivery: RuleDelivery): HookAnswer {
    const { writer } = hook;
    const { seenRules } = delivery;
    const settings = this.dependencies.settings();
    if (settings.mode === "off") return {};
    const writes = this.plan(hook);
    for (const { path, action, context } of writes) {
      seenRules.actions.set(path, action);
      if (hasRule(context)) this.upcoming.add(writer.session, path, context);
    }
    if (this.ledger.paused.has(writer.session)) return {};

    const needsReview = settings.mode === "review" && writes.some(({ context }) => hasRule(context));
    if (needsReview && !this.dependencies.hasPerson())
      return isUninstalled(this.dependencies.state) ? {} : { deny: unreviewed("no-window", ++seenRules.unreviewed) };
    const reason = this.reasonToHold(hook, delivery, writes, settings);
    if (reason) return { deny: reason };
    if (!needsReview) return {};
    const deny = unreviewed("no-answer", seenRules.unreviewed + 1);
    return { deny, waitMs: settings.reviewSeconds * 1000 + REVIEW_MARGIN_MS };
  }

  private reasonToHold(hook: Hook, delivery: RuleDelivery, writes: PlannedWrite[], settings: ContextSettings) {
    const held = writes.flatMap(({ path, context }) => {
      const unseen = delivery.unseen(context);
      const collisions = this.collisionsOf(hook, delivery, path);
      // Decisions go along with rules, and hold nothing by themselves. In a review it is the user who checks the rules.
      const isDue = collisions.length > 0 || (settings.mode === "deliver" && hasRule(unseen));
      return isDue && (collisions.some(isUnsaved) || delivery.seenRules.mayHold(path))
        ? [{ path, unseen, collisions }]
        : [];
    });
    if (held.length === 0) return undefined;

    const warnings = this.warn(hook, delivery, held);
    const rules = delivery.giveInReason(held.flatMap(({ path, unseen }) => itemsOf(unseen, path)));
    const purpose =
      warnings.length > 0 ? "because someone else has changed the file" : "to show the project's rules first";
    const next = settings.mode === "review" ? "It will not be paused for this again." : "It will go through.";
    const mustWait = held.some(({ collisions }) => collisions.some(isUnsaved));
    const request = !mustWait && `Now apply the change again, adjusted to the above if need be. ${next}`;
    return [`${HOLD_NOTICE} ${purpose}. Nothing was changed.`, ...warnings, rules, request]
      .filter(Boolean)
      .join("\n\n");
  }

  /** Being told is enough for a change that is on disk. Unsaved changes hold for as long as they last. */
  private collisionsOf(hook: Hook, { seenRules }: RuleDelivery, path: string): Collision[] {
    const all = this.dependencies.settings().collisions ? this.collisions.before(modelOf(hook), path) : [];
    return all.filter((collision) => isUnsaved(collision) || !seenRules.hasSeen(collision.key));
  }

  private warn(hook: Hook, delivery: RuleDelivery, files: { path: string; collisions: Collision[] }[]): string[] {
    const room = MAX_DIFF_CHARACTERS / files.filter(({ collisions }) => collisions.length > 0).length;
    return files.flatMap(({ path, collisions }) => {
      this.collisions.noteWarning(modelOf(hook), path, collisions);
      const file = relative(hook.writer.root, path);
      return collisions.map((collision) => {
        delivery.warn(collision.key, collision.kind === "disk" ? collision.markSeen : undefined);
        if (collision.kind === "disk") return changedOnDisk(file, collision, room);
        if (collision.kind === "unsaved") return unsavedChanges(file, delivery.seenRules.hasSeen(collision.key));
        return changedBySession(file, this.dependencies.directory.nameOf(collision.other));
      });
    });
  }

  /** Follows a prompt, a read or a write. What a hold did not give, because holds were paused or reviewed, is given now. */
  private addition(hook: Hook, delivery: RuleDelivery): string {
    const { event, writer } = hook;
    const { rulebook, settings } = this.dependencies;
    const read = filesAmong(event.read);
    const written = (event.written ?? []).map(realPath);
    const actions = written.map((path) => {
      const action = delivery.seenRules.actions.get(path) ?? "edit";
      delivery.seenRules.actions.delete(path);
      this.upcoming.remove(writer.session, path);
      return { path, on: action };
    });
    this.collisions.note(modelOf(hook), { ...event, written, read: [...read, ...filesAmong(event.printed)] });

    const touched = [...actions, ...read.map((path) => ({ path, on: "read" as const }))];
    if ((!event.opensTurn && touched.length === 0) || settings().mode === "off") return "";
    const ofFiles = touched.flatMap(({ path, on }) => itemsOf(rulebook.contextOf(path, writer.root, { on }), path));
    // A subagent has no prompt of its own, and a compaction may come in the middle of a turn.
    const general = itemsOf(rulebook.generalRules(writer.folder, writer.root));
    return delivery.add([...ofFiles, ...general], event.opensTurn ? "start" : read.length > 0 ? "read" : "after");
  }
}

const isUnsaved = ({ kind }: Collision) => kind === "unsaved";

function modelOf({ writer, event }: Hook): Model {
  return { session: writer.session, subagentId: event.subagentId };
}

function filesAmong(paths: string[] = []): string[] {
  return paths.map(realPath).filter((path) => statOf(path)?.isFile());
}

function itemsOf(entries: ContextEntry[], path?: string): Item[] {
  return entries.map((entry) => ({ entry, path }));
}
