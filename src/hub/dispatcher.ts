import type { z } from "zod";
import { findAgent } from "../agents";
import { HandbellError } from "../platform/errors";
import { fieldsOf, stringOf } from "../platform/json";
import type { Access, HubRequest } from "../protocol/access";
import { type HubRequests, hubRequests } from "../protocol/messages";
import type { Handlers, ResultOf } from "../protocol/peer";
import type { Delegator } from "../tasks/delegation/delegator";
import type { Caller } from "./caller";
import type { Services } from "./services";

/** Who is calling. It is found out once for each request, and only if that matters. */
export type Identify = () => Promise<Delegator>;

export type HubHandlers<Requests extends Record<string, HubRequest>> = {
  [Method in keyof Requests]: (
    params: z.output<Requests[Method]["params"]>,
    identify: Identify,
  ) => ResultOf<Requests[Method]> | Promise<ResultOf<Requests[Method]>>;
};

type Dependencies = Pick<Services, "authority" | "windows" | "tasks">;

/** The handlers, each behind the check that its request declares. */
export function withAccessChecks(
  handlers: HubHandlers<HubRequests>,
  caller: Caller,
  dependencies: Dependencies,
): Handlers<HubRequests> {
  const { windows, authority } = dependencies;
  const checked = (method: keyof HubRequests) => async (params: never) => {
    let identity: Promise<Delegator> | undefined;
    // A window is a person even if the editor was opened from an agent's shell.
    const identify: Identify = async () => {
      if (windows.has(caller.peer)) return { kind: "person", env: caller.env };
      // Nothing could be known of it, and so it would pass for a person.
      if (!caller.pid) throw new HandbellError("refused", `A client must say hello before it asks for ${method}.`);
      identity ??= authority.identify(caller).then((by) => ({ ...by, job: jobIn(params), gone: caller.peer.closed }));
      return identity;
    };
    await check(hubRequests[method].access, identify, dependencies);
    return handlers[method](params, identify);
  };
  const methods = Object.keys(hubRequests) as (keyof HubRequests)[];
  return Object.fromEntries(methods.map((method) => [method, checked(method)])) as Handlers<HubRequests>;
}

async function check(access: Access, identify: Identify, { authority, tasks }: Dependencies): Promise<void> {
  if (access.to === "person") authority.requirePerson(await identify(), access.deed);
  if (access.to === "agent-with-grant") await authority.permitDriving(await identify(), access.grant);
  // While no task runs, none can be calling, and a listing need not wait for a look at processes.
  if (access.to === "all-but-tasks" && tasks.runs.size > 0) authority.refuseTask(await identify());
}

/** What a person is shown if the request needs a grant. */
export function jobIn(params: unknown): Delegator["job"] {
  const { prompt, text, message, agent, id } = fieldsOf(params);
  return { text: stringOf(prompt ?? text ?? message), agent: id ? undefined : findAgent(String(agent))?.label };
}
