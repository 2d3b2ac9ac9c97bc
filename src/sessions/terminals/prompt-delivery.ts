import type { WaitingPrompt } from "../../keeper/messages";
import { HandbellError, messageOf } from "../../platform/errors";
import { Emitter } from "../../platform/events";
import { oneLine } from "../../platform/text";
import type { HubNotices } from "../../protocol/messages";
import { keyOf, type SessionName } from "../listing";
import { ILLEGIBLE, type LiveSession } from "../live-session";
import type { Tracker } from "../tracker";
import type { AwaitedMessages } from "../waiting/awaited-messages";
import { AWAY, type DrivenTerminals, settled, TURN_START_TIMEOUT_MS } from "./driven-terminals";
import type { KeptTerminal } from "./kept-terminal";
import { isCommand, obstacleIn, submitKeyOf, submitPrompt } from "./typing";

const TURN_PROOF_TIMEOUT_MS = 15_000;
const MAX_WAITING_PROMPTS = 20;

/** A way into a session that types nothing. The agent then shows the text as a message, and runs no command in it. */
export interface UntypedRoute {
  /** False if this session has no such way in. */
  sendFromUser(live: LiveSession, text: string): boolean;
  /** The texts that `sendFromUser` took and the agent has not been handed. */
  withdrawFromUser(name: SessionName): string[];
}

export interface Typing {
  /** A prompt is on its way into the terminal, or may be. */
  isPending: boolean;
  /** What keeps it from being typed now. */
  obstacle?: ReturnType<typeof obstacleIn>;
  /** The last prompt that this hub began to type there. */
  last?: { at: number; isCommand: boolean; isUnderway: boolean };
}

/** Gets prompts into a session under a keeper, now or once its turn is over. */
export class PromptDelivery {
  /** Messages for the user about prompts that were accepted and then could not be submitted. */
  readonly warnings = new Emitter<HubNotices["warning"]>();
  private readonly delivering = new Set<KeptTerminal>();
  private readonly lastTyping = new WeakMap<KeptTerminal, Typing["last"]>();

  constructor(
    private readonly tracker: Tracker,
    private readonly terminals: DrivenTerminals,
    private readonly untyped: UntypedRoute,
    private readonly awaitedMessages: AwaitedMessages,
  ) {
    const deliverAll = () => {
      for (const terminal of tracker.terminals.all) void this.deliverWaiting(terminal);
    };
    tracker.changes.on(deliverAll);
    tracker.terminals.changes.on(deliverAll);
    tracker.terminals.endings.on((terminal) => {
      for (const prompt of terminal.waiting)
        this.warnUndelivered(terminal, prompt, "The session ended first. Adopt it, and send the message again.");
    });
  }

  /** Refuses as `send` would now, so that nobody writes a message in vain. */
  checkSend(name: SessionName): Promise<void> {
    const terminal = this.terminals.terminalOf(name);
    return this.terminals.oneAtATime(terminal, async () => {
      await terminal.look();
      this.refuseIfUnreceptive(terminal);
    });
  }

  /** With `messageId`, what becomes of the message is put on record for whoever waits for its answer. */
  send(name: SessionName, text: string, messageId?: string): Promise<{ waiting: boolean; note?: string }> {
    const terminal = this.terminals.terminalOf(name);
    return this.terminals.oneAtATime(terminal, async () => {
      const { keystrokes } = await terminal.lookBetweenRedraws();
      const obstacle = obstacleIn(terminal);
      this.refuseIfUnreceptive(terminal);
      const hindrance = this.hindranceToTyping(terminal);
      if (hindrance && messageId)
        throw new HandbellError("refused", `${hindrance}, so no answer could be waited for, and nothing was sent.`);
      if (hindrance) return { waiting: true, note: this.sendUntyped(terminal, text, hindrance) };
      // A working agent may open a dialog at any moment, which Enter would then answer.
      const mustWait =
        obstacle === "busy" || this.terminals.stateOf(terminal) === "working" || terminal.waiting.length > 0;
      if (mustWait && terminal.waiting.length >= MAX_WAITING_PROMPTS) {
        throw new HandbellError(
          "refused",
          `${MAX_WAITING_PROMPTS} messages are waiting for this session already. Let it read those first.`,
        );
      }
      const prompt = { text, sessionId: terminal.claim.sessionId, messageId };
      if (messageId) this.awaitedMessages.add(messageId, terminal, text);
      await (mustWait ? terminal.setWaiting([...terminal.waiting, prompt]) : this.submit(terminal, prompt, keystrokes));
      return { waiting: mustWait };
    });
  }

  /** Of all prompts for this keeper's terminal, or of the one with this id. */
  typingIn(keeper: string | undefined, messageId?: string): Typing {
    const terminal = this.terminals.runningUnder(keeper);
    if (!terminal) return { isPending: false };
    const last = this.lastTyping.get(terminal);
    const isQueued = terminal.waiting.some((prompt) => !messageId || prompt.messageId === messageId);
    // A keeper that has shown no screen has not told what it holds either.
    const isPending = isQueued || !terminal.screen || this.delivering.has(terminal) || last?.isUnderway === true;
    return { isPending, last, obstacle: isQueued && !last?.isUnderway ? obstacleIn(terminal) : undefined };
  }

  async withdraw(name: SessionName): Promise<string[]> {
    const keeper = this.tracker.live.get(keyOf(name))?.owner.keeper;
    const terminal = keeper ? this.terminals.terminalOf(name) : undefined;
    const typed = terminal ? await this.terminals.oneAtATime(terminal, () => this.takeWaiting(terminal)) : [];
    return [...this.untyped.withdrawFromUser(name), ...typed];
  }

  /** The end of a turn lets queued messages in. With `withdraws` they are returned instead. Only within `oneAtATime`. */
  async afterInterruption(name: SessionName, terminal: KeptTerminal, withdraws: boolean): Promise<string[]> {
    if (withdraws) return [...this.untyped.withdrawFromUser(name), ...(await this.takeWaiting(terminal))];
    for (const { text } of terminal.waiting)
      this.warnings.fire({
        message: `The turn was interrupted, so the queued message "${oneLine(text, 300)}" is sent now.`,
      });
    return [];
  }

  private async deliverWaiting(terminal: KeptTerminal): Promise<void> {
    const hindrance = () => this.hindranceToTyping(terminal);
    const isFree = () =>
      !terminal.end && (hindrance() || !obstacleIn(terminal)) && this.terminals.stateOf(terminal) === "ready";
    if (terminal.waiting.length === 0 || this.delivering.has(terminal) || !isFree()) return;
    this.delivering.add(terminal);
    await this.terminals.oneAtATime(terminal, async () => {
      await settled(terminal);
      while (isFree()) {
        const [next, ...later] = terminal.waiting;
        if (!next) return;
        try {
          // Taken off first: if the hub dies now, a prompt that is lost is better than one that is sent twice.
          await terminal.setWaiting(later);
          if ((next.sessionId ?? terminal.sessionId) !== terminal.sessionId)
            throw new Error("Another conversation had begun in its terminal. Send it again if it belongs there.");
          const { keystrokes } = await terminal.look();
          const why = hindrance();
          if (why) {
            const note = this.sendUntyped(terminal, next.text, why);
            this.awaitedMessages.drop(next.messageId, "unknown", `${note} Read the session for its answer.`);
          } else if (obstacleIn(terminal)) await terminal.setWaiting([next, ...later]).catch(() => {});
          else await this.submit(terminal, next, keystrokes);
        } catch (error) {
          this.warnUndelivered(terminal, next, messageOf(error));
        }
      }
    });
    this.delivering.delete(terminal);
  }

  private async takeWaiting(terminal: KeptTerminal): Promise<string[]> {
    const { waiting } = terminal;
    if (waiting.length === 0) return [];
    await terminal.setWaiting([]).catch((error) => {
      if (terminal.end) return;
      terminal.waiting = waiting;
      throw error;
    });
    for (const { messageId } of waiting) this.awaitedMessages.drop(messageId, "unsent", "The message was withdrawn.");
    return waiting.map(({ text }) => text);
  }

  private async submit(terminal: KeptTerminal, { text, messageId }: WaitingPrompt, keystrokes: number): Promise<void> {
    const typing = { at: Date.now(), isCommand: isCommand(text), isUnderway: true };
    this.lastTyping.set(terminal, typing);
    this.awaitedMessages.noteTyping(terminal, messageId, typing.at);
    try {
      await this.beginTurn(terminal, text, keystrokes);
    } finally {
      typing.isUnderway = false;
    }
  }

  /** Returns once the turn shows, so that whoever asks next is not told that the session is still ready. */
  private async beginTurn(terminal: KeptTerminal, text: string, keystrokes: number): Promise<void> {
    const key = keyOf({ agent: terminal.agent, id: terminal.sessionId });
    const submittedAt = Date.now();
    await submitPrompt(terminal, text, keystrokes);
    const hasBegun = () =>
      this.terminals.stateOf(terminal) !== "ready" || (this.tracker.live.get(key)?.finishedAt ?? 0) > submittedAt;
    // If the agent has rejected the user's binding, that key may have emptied the box for another reason.
    const needsProof = !isCommand(text) && terminal.reboundSubmitKeys;
    await this.tracker.changes.until(hasBegun, needsProof ? TURN_PROOF_TIMEOUT_MS : TURN_START_TIMEOUT_MS);
    if (needsProof && !hasBegun())
      throw new HandbellError(
        "failed",
        `${terminal.agent.label} began no turn after the key that its key bindings name for submitting. Check those, and look at its terminal.`,
      );
  }

  /** Unlike an obstacle, which passes, this lasts until a person does something. */
  private hindranceToTyping(terminal: KeptTerminal): string | undefined {
    if (this.terminals.isAway(terminal)) return AWAY;
    if (this.terminals.liveOf(terminal)?.isIllegible && !terminal.reading.state) return ILLEGIBLE;
    return submitKeyOf(terminal) ? undefined : "Its key bindings have no key for submitting that Handbell can type";
  }

  /** Returns what to tell the sender. */
  private sendUntyped(terminal: KeptTerminal, text: string, hindrance: string): string {
    const live = this.terminals.liveOf(terminal);
    if (live && this.untyped.sendFromUser(live, text))
      return `${hindrance}, so the text goes to the session as a message, and is not typed.`;
    throw new HandbellError("refused", `${hindrance}, so nothing was typed. Type it there yourself.`);
  }

  private warnUndelivered(terminal: KeptTerminal, { text, sessionId, messageId }: WaitingPrompt, why: string): void {
    this.awaitedMessages.drop(messageId, "unsent", `The message was not sent. ${why}`);
    const id = sessionId ?? terminal.sessionId;
    const unsent = { id, agent: terminal.agent.id, text, hasEnded: Boolean(terminal.end) || id !== terminal.sessionId };
    this.warnings.fire({ message: `The message "${oneLine(text, 300)}" was not sent. ${why}`, unsent });
  }

  private refuseIfUnreceptive(terminal: KeptTerminal): void {
    const obstacle = obstacleIn(terminal);
    if (obstacle === "dialog" || this.terminals.stateOf(terminal) === "needs-input")
      throw new HandbellError("refused", "The session is asking a question. Answer or interrupt it first.");
    if (obstacle === "draft" && !this.hindranceToTyping(terminal))
      throw new HandbellError("refused", "Its prompt box has unsent text. Send or clear that first.");
  }
}
