import { randomUUID } from "node:crypto";
import type { Agent } from "../agents/agent";
import { Emitter } from "../platform/events";
import type { Fields } from "../platform/json";
import { oneLine } from "../platform/text";
import type { Permission } from "../protocol/requests/permissions";
import type { Session } from "../protocol/session";
import { keyOf } from "./listing";
import type { Tracker } from "./tracker";

/** If the agent's own prompt is not up by then, the hook may be what holds it back. */
const PROMPT_TIMEOUT_MS = 1500;
const MAX_SUMMARY_CHARACTERS = 160;

interface Pending extends Permission {
  id: string;
  settle(allow?: boolean): void;
}

/** Permission prompts that can be answered from outside, each for as long as the agent's own prompt shows too. */
export class Permissions {
  readonly changes = new Emitter();
  private readonly bySession = new Map<string, Pending>();

  constructor(private readonly tracker: Tracker) {
    // When the terminal allows first, the agent leaves the hook waiting.
    tracker.changes.on(() => {
      for (const key of this.bySession.keys()) if (!this.isPrompting(key)) this.bySession.get(key)?.settle();
    });
  }

  /** Whether the hook may wait for a person. The session's earlier request is over, or may be, and is withdrawn. */
  offer(agent: Agent, payload: Fields): boolean {
    const key = keyIn(agent, payload);
    this.bySession.get(key)?.settle();
    return Boolean(agent.permission?.isAnswerable(payload)) && this.hasKeyboard(key);
  }

  /** Whether it is allowed; nothing unless a person answered here first. `gone` says that the hook has ended. */
  async wait(agent: Agent, payload: Fields, gone: AbortSignal): Promise<boolean | undefined> {
    const dialect = agent.permission;
    const key = keyIn(agent, payload);
    if (!dialect?.isAnswerable(payload)) return undefined;
    await this.tracker.refresh();
    if (!(await this.tracker.changes.until(() => this.isPrompting(key), PROMPT_TIMEOUT_MS)) || gone.aborted)
      return undefined;

    const asked = dialect.read(payload);
    const summary = oneLine(asked.summary, MAX_SUMMARY_CHARACTERS);
    const isWhole = asked.isWhole && summary === asked.summary && !/\p{C}/u.test(summary);
    const { promise, resolve } = Promise.withResolvers<boolean | undefined>();
    const settle = (allow?: boolean) => {
      if (this.bySession.get(key) === pending) this.bySession.delete(key);
      resolve(allow);
      this.changes.fire();
    };
    const pending: Pending = { ...asked, summary, isWhole, id: randomUUID(), settle };
    this.bySession.get(key)?.settle();
    this.bySession.set(key, pending);
    gone.addEventListener("abort", () => settle());
    this.changes.fire();
    return promise;
  }

  requestOf(key: string): Session["request"] {
    const pending = this.bySession.get(key);
    return pending && { id: pending.id, summary: pending.summary, isWhole: pending.isWhole };
  }

  get(id: string): Permission | undefined {
    const pending = this.find(id);
    return pending && { summary: pending.summary, isWhole: pending.isWhole, kind: pending.kind, body: pending.body };
  }

  /** Says whether this answer came first. */
  async answer(id: string, allow: boolean): Promise<boolean> {
    await this.tracker.refresh();
    const pending = this.find(id);
    pending?.settle(allow);
    return pending !== undefined;
  }

  private find(id: string): Pending | undefined {
    return this.bySession.values().find((pending) => pending.id === id);
  }

  private hasKeyboard(key: string): boolean {
    const kind = this.tracker.live.get(key)?.owner.kind;
    return kind === "handbell" || kind === "terminal";
  }

  /** By the agent's own record, which knows what is on its screen. A hook does not. */
  private isPrompting(key: string): boolean {
    return this.hasKeyboard(key) && this.tracker.live.get(key)?.record?.state === "needs-input";
  }
}

function keyIn(agent: Agent, payload: Fields): string {
  return keyOf({ agent, id: agent.hooks.read(payload)?.sessionId ?? "" });
}
