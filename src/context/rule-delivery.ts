import type { HookEvent } from "../agents/agent";
import type { Fields } from "../platform/json";
import { oneLine } from "../platform/text";
import { ADDED_NOTICE, type ContextEntry, type GivenRule } from "../protocol/context";
import type { Ledger } from "./ledger";
import { brief, type Item, MAX_BRIEFING_CHARACTERS } from "./rule-text";
import { placeOf } from "./rules/rule-places";
import { Handover, type SeenRules } from "./seen-rules";
import type { Writer } from "./writer";

export interface Hook {
  writer: Writer;
  event: HookEvent;
  payload: Fields;
}

/** Puts rules into the answer to one hook, less those that the conversation has had, from Handbell or from its agent. */
export class RuleDelivery {
  private readonly handover = new Handover();

  constructor(
    private readonly hook: Hook,
    readonly seenRules: SeenRules,
    private readonly ledger: Ledger,
  ) {}

  /** What the model had not read when it made this call. */
  unseen(entries: ContextEntry[]): ContextEntry[] {
    return entries.filter((entry) => !this.seenRules.hasSeen(entry.content) && !this.agentLoads(entry, "start"));
  }

  /** The rules as part of the reason for stopping a write, or for not ending a turn. */
  giveInReason(items: Item[], occasion: "before" | "after" = "before"): string {
    this.handover.isHold = true;
    const { text, shown, left } = brief(items, this.hook.writer.root, MAX_BRIEFING_CHARACTERS);
    for (const item of [...shown, ...left]) this.tell(item, occasion);
    return text;
  }

  /** The rules as text to add to a prompt or a result. */
  add(items: Item[], occasion: "start" | "read" | "after"): string {
    const { writer } = this.hook;
    const { hooks } = writer.agent;
    const isUntold = ({ entry }: Item) => !this.seenRules.isTold(entry.content);
    for (const { entry, path } of items.filter(isUntold)) {
      if (this.agentLoads(entry, path ? occasion : "start")) this.seenRules.tell(this.handover, entry.content);
    }
    const ours = items.filter(isUntold);
    const { text, shown, left } = brief(ours, writer.root, hooks.maxAddedCharacters ?? MAX_BRIEFING_CHARACTERS);
    // A rule that did not fit beside a read can still hold a write, whose reason has more room.
    const named = left.filter(({ entry }) => occasion !== "read" || entry.general);
    for (const item of [...shown, ...named]) this.tell(item, occasion);
    return text && `${ADDED_NOTICE}\n\n${text}`;
  }

  /** Counts a warning as part of this answer. */
  warn(key: string, onDelivery?: () => void): void {
    this.seenRules.tell(this.handover, key, onDelivery);
  }

  settle(isReceived: boolean): void {
    this.seenRules.noteReceipt(this.handover, isReceived);
    // A prompt goes to the model at once.
    if (isReceived && this.hook.event.opensTurn) this.seenRules.settle("delivered");
  }

  private agentLoads({ source, format, general }: ContextEntry, occasion: "start" | "read" | "after"): boolean {
    const { writer, payload } = this.hook;
    const base = placeOf(source)?.base ?? writer.root;
    return writer.agent.hooks.loadsItself(
      { source, format, general, base },
      { folder: writer.folder, occasion, payload },
    );
  }

  private tell({ entry: { content, source, line }, path }: Item, occasion: GivenRule["occasion"]): void {
    const { writer, event } = this.hook;
    const subagentId = event.subagentId === event.sessionId ? undefined : event.subagentId;
    const given = { at: new Date().toISOString(), occasion, path, source, line, excerpt: oneLine(content), subagentId };
    this.seenRules.tell(this.handover, content, () => this.ledger.record(writer.session, given));
  }
}
