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
  /** Stands in for an answer that fails or is late, where silence would let through what must not pass. */
  otherwise?(hook: IncomingHook): HookAnswer | undefined;
  /** The second step, after an answer with `waitMs`, for a person or a check. `gone` says that the hook has stopped waiting. */
  awaitPerson?(hook: IncomingHook, gone: AbortSignal): Promise<HookAnswer | undefined>;
}

/** Both answer, but `second` does not hear of the end of a turn that `first` keeps from ending. */
export function inOrder(first: HookHandler, second: HookHandler): HookHandler {
  return {
    async answer(hook) {
      const answer = await first.answer(hook);
      return answer?.continueTurn ? answer : mergeAnswers([answer, await second.answer(hook)]);
    },
    awaitPerson: async (hook, gone) =>
      mergeAnswers(await Promise.all([first, second].map((handler) => handler.awaitPerson?.(hook, gone)))),
  };
}

/** What the hook prints. With `waitMs` it goes on to wait for a person, and prints `output` only if that comes to nothing. */
export interface HookReply {
  output: string;
  waitMs?: number;
  /** Whoever sends this on must say whether it arrived. */
  settle?(isReceived: boolean): void;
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
      if (!isOver && performance.now() - began <= deadlineMs) return { answer };
      answer?.settle?.(false);
      return undefined;
    };
    const answerOf = async (handler: HookHandler) => {
      const outcome = await Promise.race([inTime(handler), deadline]).catch(
        (error) => void this.log("A hook failed", error),
      );
      return outcome ? outcome.answer : handler.otherwise?.(hook);
    };
    return replyTo(hook, await Promise.all(this.handlers.map(answerOf)));
  }

  async awaitPerson(call: HookCall, gone: AbortSignal): Promise<HookReply> {
    const hook = incomingHookOf(call);
    if (!hook) return { output: "" };
    // A failure must not pass for the person's leave, so it goes to the client, which then keeps the first reply.
    const answers = await Promise.all(this.handlers.map((handler) => handler.awaitPerson?.(hook, gone)));
    return { ...replyTo(hook, answers), waitMs: undefined };
  }
}

function replyTo({ agent, payload }: IncomingHook, answers: (HookAnswer | undefined)[]): HookReply {
  const merged = mergeAnswers(answers);
  return { output: inDialect(merged, agent, payload), waitMs: merged.waitMs, settle: merged.settle };
}

function incomingHookOf(call: HookCall): IncomingHook | undefined {
  const [agent, payload] = [findAgent(call.agent), parseRecord(call.payload) ?? {}];
  return agent && { ...call, agent, payload, event: agent.hooks.read(payload) };
}
