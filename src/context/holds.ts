import { existsSync, rmSync, writeFileSync } from "node:fs";
import { relative } from "node:path";
import type { HookEvent } from "../agents/agent";
import { Emitter } from "../platform/events";
import { realPath } from "../platform/files";
import type { StateFolder } from "../platform/state-folder";
import { type ContextEntry, type HeldWrite, HOLD_NOTICE } from "../protocol/context";
import { sessionKey } from "../protocol/session";
import type { Rulebook } from "./rulebook";

/** If an agent never says that its model has had the reason, a write must get through all the same. */
const MAX_BLIND_HOLDS_OF_A_FILE = 12;
const MAX_CONVERSATIONS = 2000;
/** How long the editor shows a held write: so long after its turn, and at most so long in all. */
const SHOWN_AFTER_TURN_MS = 60_000;
const SHOWN_AT_MOST_MS = 30 * 60_000;

interface Conversation {
  session: string;
  seen: Set<string>;
  /** In a reason that the model has yet to read. Until it has, its other writes are just as blind. */
  underway: Set<string>;
  blindHolds: Map<string, number>;
}

export interface Writer {
  agent: string;
  /** For the user to read. */
  name: string;
  root: string;
}

/** Holds a write until the conversation behind it has read the file's rules. */
export class Holds {
  readonly changes = new Emitter();
  private readonly conversations = new Map<string, Conversation>();
  private readonly shown = new Map<string, { write: HeldWrite; session: string; timer: NodeJS.Timeout }>();
  /** While this file is absent, the hooks that only end a hold start no runtime. */
  private readonly marker: string;

  constructor(
    state: StateFolder,
    private readonly rulebook: Rulebook,
  ) {
    this.marker = state.file("held");
    rmSync(this.marker, { force: true });
  }

  get heldWrites(): HeldWrite[] {
    return [...this.shown.values()].map(({ write }) => write);
  }

  /** The reason to give the model, if the event is a write that must wait. */
  consider(event: HookEvent, writer: Writer): string | undefined {
    const session = sessionKey({ agent: writer.agent, id: event.sessionId });
    const conversation = this.conversationOf(session, event.subagentId);
    if (event.conversation) settle(conversation, event.conversation);
    if (event.lifecycle === "end") {
      for (const other of this.conversations.values()) if (other.session === session) settle(other, "abandoned");
    }
    if (event.lifecycle === "end" || event.lifecycle === "stop") {
      for (const entry of this.shown.values())
        if (entry.session === session) this.show(entry.write, session, SHOWN_AFTER_TURN_MS);
    }

    const held = (event.writes ?? []).map(realPath).flatMap((path) => {
      const context = this.unseenContext(conversation, path, writer.root);
      return context.length > 0
        ? [{ path, context, agent: writer.agent, sessionId: event.sessionId, writer: writer.name }]
        : [];
    });
    for (const write of held) {
      for (const { content } of write.context) conversation.underway.add(content);
      this.show(write, session, SHOWN_AT_MOST_MS);
    }
    if (this.conversations.values().some(({ underway }) => underway.size > 0)) writeFileSync(this.marker, "");
    else rmSync(this.marker, { force: true });
    if (held.length > 0) this.changes.fire();
    return held.length > 0 ? reasonFor(held, writer.root) : undefined;
  }

  private unseenContext(conversation: Conversation, path: string, root: string): ContextEntry[] {
    const context = this.rulebook.contextOf(path, root, { on: existsSync(path) ? "edit" : "create", when: "before" });
    const unseen = context.filter(({ content }) => !conversation.seen.has(content));
    // Decisions go along with rules, and hold nothing by themselves.
    if (!unseen.some(({ kind }) => kind === "rule")) return [];
    const holds = (conversation.blindHolds.get(path) ?? 0) + 1;
    conversation.blindHolds.set(path, holds);
    if (holds <= MAX_BLIND_HOLDS_OF_A_FILE) return unseen;
    settle(conversation, "delivered");
    return [];
  }

  private conversationOf(session: string, subagentId = ""): Conversation {
    const key = `${session}/${subagentId}`;
    const conversation = this.conversations.get(key) ?? {
      session,
      seen: new Set(),
      underway: new Set(),
      blindHolds: new Map(),
    };
    this.conversations.delete(key);
    this.conversations.set(key, conversation);
    const [leastRecent = ""] = this.conversations.keys();
    if (this.conversations.size > MAX_CONVERSATIONS) this.conversations.delete(leastRecent);
    return conversation;
  }

  private show(write: HeldWrite, session: string, forMs: number): void {
    const key = `${session}/${write.path}`;
    clearTimeout(this.shown.get(key)?.timer);
    const hide = () => {
      this.shown.delete(key);
      this.changes.fire();
    };
    this.shown.set(key, { write, session, timer: setTimeout(hide, forMs).unref() });
  }
}

function settle(conversation: Conversation, outcome: NonNullable<HookEvent["conversation"]>): void {
  if (outcome === "delivered") for (const content of conversation.underway) conversation.seen.add(content);
  if (outcome === "forgotten") conversation.seen.clear();
  conversation.underway.clear();
  conversation.blindHolds.clear();
}

function reasonFor(writes: HeldWrite[], root: string): string {
  const sections = writes.map(({ path, context }) => {
    const entries = context.map(
      ({ kind, content, source, line }) => `[${kind}, ${relative(root, source)}:${line}]\n${content.trim()}`,
    );
    return [`For ${relative(root, path)}:`, ...entries].join("\n\n");
  });
  return [
    HOLD_NOTICE,
    ...sections,
    "Now apply the change again, adjusted to these rules if need be. It will go through.",
  ].join("\n\n");
}
