import type { z } from "zod";
import type { Request } from "./peer";

/** Who may make a request. The hub's dispatcher checks it before the handler runs. */
export type Access =
  | { to: "anyone" }
  /** It shows or changes sessions, which a task has no business with. */
  | { to: "all-but-tasks" }
  | { to: "agent-with-grant"; grant: "write" | "message" }
  /** `deed` completes "Only a person may". */
  | { to: "person"; deed: string };

export const ANYONE: Access = { to: "anyone" };
export const ALL_BUT_TASKS: Access = { to: "all-but-tasks" };
export const withGrant = (grant: "write" | "message"): Access => ({ to: "agent-with-grant", grant });
export const personWhoMay = (deed: string): Access => ({ to: "person", deed });

export interface HubRequest<Params extends z.ZodType = z.ZodType, Result = unknown> extends Request<Params, Result> {
  access: Access;
}

/** Declares a request to the hub: `openTo(ANYONE).returning<Result>().takes(schema)`. */
export function openTo(access: Access) {
  return {
    returning: <Result = void>() => ({
      takes: <Params extends z.ZodType>(params: Params): HubRequest<Params, Result> => ({ params, access }),
    }),
  };
}
