import type { HookCall } from "../../platform/hook-call";
import type { olderHookRequests } from "../../protocol/requests/older-hooks";
import type { Caller } from "../caller";
import type { HubHandlers } from "../dispatcher";
import type { HookDispatcher, HookReply } from "../hooks/hook-dispatcher";

export function olderHookHandlers(hooks: HookDispatcher, { peer }: Caller): HubHandlers<typeof olderHookRequests> {
  const sent = async (pending: Promise<HookReply>) => {
    const { settle, ...reply } = await pending;
    settle?.(!peer.isClosed);
    return reply;
  };
  const awaitPerson = (call: HookCall) => sent(hooks.awaitPerson(call, peer.closed));
  return {
    hook: (call) => sent(hooks.answer(call)),
    reviewedHook: awaitPerson,
    offerPermission: async (call) => ({
      output: (await hooks.answer({ ...call, asksPerson: true })).waitMs ? "wait" : "",
    }),
    awaitPermission: (call) => awaitPerson({ ...call, asksPerson: true }),
  };
}
