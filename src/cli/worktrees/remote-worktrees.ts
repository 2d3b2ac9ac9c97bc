import { resolve } from "node:path";
import { HandbellError } from "../../platform/errors";
import type { HubClient } from "../../protocol/client";
import { describeLeftOut, type Worktree } from "../../protocol/worktrees/worktree";
import { chosenHost } from "../hosts/chosen-host";
import { request, withHub, withLocalHub } from "../hub-access";
import { tell } from "../output";

const SHORTEST_PREFIX = 4;

interface RemoteWorktree {
  host: string;
  id: string;
  /** The folder here from which its task was sent. */
  madeIn?: string;
}

/** Nothing unless the id is that of a task which was sent to a worktree on another machine, or of that worktree. */
export async function remoteWorktreeOf(given: string): Promise<RemoteWorktree | undefined> {
  if (chosenHost() !== undefined || given.length < SHORTEST_PREFIX) return undefined;
  const { tasks } = await request("tasks", { brief: true });
  const found = tasks.flatMap(({ id, host, remoteWorktree, madeIn }) =>
    host && remoteWorktree && (id.startsWith(given) || remoteWorktree === given)
      ? { host, id: remoteWorktree, madeIn }
      : [],
  );
  return new Set(found.map(({ id }) => id)).size === 1 ? found[0] : undefined;
}

/** Asks the hub of the machine that has the worktree. `ask` gets the id by which that hub knows it. */
export function whereverItIs<Result>(
  given: string,
  ask: (hub: HubClient, id: string) => Promise<Result>,
): Promise<Result> {
  return withHub((hub) => ask(hub, given)).catch(async (error) => {
    const remote = error instanceof HandbellError && error.kind === "usage" && (await remoteWorktreeOf(given));
    if (!remote) throw error;
    tell(`That worktree is on ${remote.host}.`);
    return withHub((hub) => ask(hub, remote.id), remote.host);
  });
}

/** Copies its work into a worktree here. */
export async function fetchWorktree({ host, id, madeIn = resolve(".") }: RemoteWorktree): Promise<Worktree> {
  const patch = await withHub((hub) => hub.request("worktreePatch", { id }), host);
  const fetched = await withLocalHub((hub) => hub.request("worktreeFromPatch", { ...patch, cwd: madeIn }));
  const leftOut = describeLeftOut(patch, host);
  if (leftOut) tell(leftOut);
  return fetched;
}
