import { setTimeout as delay } from "node:timers/promises";
import { findAgent } from "../../agents";
import type { Agent, HookEvent } from "../../agents/agent";
import { type HookAnswer, inDialect, mergeAnswers } from "../../agents/hook-answers";
import { ECHO_AGENT, HOOK_DEADLINE_MS, type HookCall } from "../../platform/hook-call";
import { type Fields, parseRecord } from "../../platform/json";
import type { Log } from "../../platform/log";

/** A hook as the handlers get it. */
export interface IncomingHook extends Omit<HookCall, "agent" | "payload"> {
  agent: Agent;
  payload: Fields;
  /** Absent for a payload that tells of no event, as one that fetches messages. */
  event?: HookEvent;
}

/** One feature's part in answering hooks. */
export interface HookHandler {
  answer(hook: IncomingHook): Promise<HookAnswer | undefined>;
  /** The second step, after an answer with `waitMs`. `gone` says that the hook has stopped waiting. */
  awaitPerson?(hook: IncomingHook, gone: AbortSignal): Promise<HookAnswer | undefined>;
}

/** What the hook prints. With `waitMs` it goes on to wait for a person, and prints `output` only if that comes to nothing. */
export interface HookReply {
  output: string;
  waitMs?: number;
}

/** Asks all handlers at once, and words their merged answers for the agent. */
export class HookDispatcher {
  constructor(
    private readonly handlers: HookHandler[],
    private readonly log: Log,
    /** The hook's client must be willing to wait as long. */
    private readonly deadlineOf: (hook: IncomingHook) => number = () => HOOK_DEADLINE_MS,
  ) {}

  async answer(call: HookCall): Promise<HookReply> {
    if (call.agent === ECHO_AGENT) return { output: call.payload };
    const hook = incomingHookOf(call);
    if (!hook) return { output: "" };
    const [began, deadlineMs] = [performance.now(), this.deadlineOf(hook)];
    let isOver = false;
    const deadline = delay(deadlineMs, undefined, { ref: false }).then(() => {
      isOver = true;
      return undefined;
    });
    const inTime = async (handler: HookHandler) => {
      const answer = await handler.answer(hook);
      // No timer fires while a handler holds the thread.
      const isInTime = !isOver && performance.now() - began <= deadlineMs;
      answer?.settle?.(isInTime);
      return isInTime ? answer : undefined;
    };
    return this.replyTo(
      hook,
      this.handlers.map((handler) => Promise.race([inTime(handler), deadline])),
    );
  }

  async awaitPerson(call: HookCall, gone: AbortSignal): Promise<HookReply> {
    const hook = incomingHookOf(call);
    if (!hook) return { output: "" };
    // A failure must not pass for the person's leave, so it goes to the client, which then keeps the first reply.
    const answers = await Promise.all(this.handlers.map((handler) => handler.awaitPerson?.(hook, gone)));
    return { output: inDialect(mergeAnswers(answers), hook.agent, hook.payload) };
  }

  private async replyTo(hook: IncomingHook, pending: Promise<HookAnswer | undefined>[]): Promise<HookReply> {
    const withoutFailure = (answer: Promise<HookAnswer | undefined>) =>
      answer.catch((error) => void this.log("A hook failed", error));
    const merged = mergeAnswers(await Promise.all(pending.map(withoutFailure)));
    return { output: inDialect(merged, hook.agent, hook.payload), waitMs: merged.waitMs };
  }
}

function incomingHookOf(call: HookCall): IncomingHook | undefined {
  const [agent, payload] = [findAgent(call.agent), parseRecord(call.payload) ?? {}];
  return agent && { ...call, agent, payload, event: agent.hooks.read(payload) };
}
