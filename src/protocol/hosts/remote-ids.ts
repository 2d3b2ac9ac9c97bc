// A window holds the sessions, keepers and questions of several machines, so each id of a host's names that host.
import type { Task } from "../task";

/** No host's name can hold it, and no agent puts it in an id. */
const SEPARATOR = "⇢";

export const idOnHost = (id: string, host: string) => `${id}${SEPARATOR}${host}`;

/** The id as its own machine knows it. No host if that is this one. */
export function partsOfId(named: string): { id: string; host?: string } {
  const at = named.lastIndexOf(SEPARATOR);
  return at === -1 ? { id: named } : { id: named.slice(0, at), host: named.slice(at + SEPARATOR.length) };
}

/** For a request about a task's session or turns, which only the machine that ran it has. */
export function idWhereItRan({ id, host, remoteId }: Pick<Task, "id" | "host" | "remoteId">): string {
  return host && remoteId ? idOnHost(remoteId, host) : id;
}
