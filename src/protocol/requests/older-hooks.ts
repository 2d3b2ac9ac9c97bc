import * as z from "zod";
import { ANYONE, openTo } from "../access";
import { name } from "../fields";

const hookCall = z.object({ agent: name, payload: z.string(), pid: z.int().default(0), at: z.number().default(0) });

/** How the hooks of the first release reach the hub, which a pi that has run since then still does. `output` is what the hook prints. */
export const olderHookRequests = {
  /** With `waitMs`, the client goes on to ask `reviewedHook`. */
  hook: openTo(ANYONE).returning<{ output: string; waitMs?: number }>().takes(hookCall),
  reviewedHook: openTo(ANYONE).returning<{ output: string }>().takes(hookCall),
  /** With any output, the client goes on to ask `awaitPermission`. */
  offerPermission: openTo(ANYONE).returning<{ output: string }>().takes(hookCall),
  awaitPermission: openTo(ANYONE).returning<{ output: string }>().takes(hookCall),
};
