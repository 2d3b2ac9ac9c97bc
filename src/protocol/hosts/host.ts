import { HandbellError } from "../../platform/errors";
import { oneLine } from "../../platform/text";

export const MAX_HOSTS = 50;
/** Of the addresses of hosts' files in the editor. */
export const REMOTE_FILE_SCHEME = "handbell-remote";

/** `duplicate`: it is this machine, or another host under a second name. */
export type HostState = "connected" | "connecting" | "unreachable" | "not-installed" | "outdated" | "duplicate";

/** A machine that runs its own hub, under the name that the user's `ssh` knows it by. */
export interface HostStatus {
  host: string;
  state: HostState;
  /** Of its Handbell. */
  version?: string;
  /** Why it is not connected, and what to do. */
  problem?: string;
  lastSeenAt?: string;
}

/** There is no connection to a host. What became of a request that was under way is not known. */
export class Unreachable extends HandbellError {
  constructor(
    message: string,
    readonly state: Exclude<HostState, "connected" | "connecting"> = "unreachable",
  ) {
    super("failed", message);
  }

  /** Trying again is no use. Each try may also be a failed login, for which a server bans the user. */
  get needsPerson(): boolean {
    return this.state !== "unreachable" || /wants a password|host key/.test(this.message);
  }
}

/** So that `ssh` cannot take it for an option. */
export const isHostName = (host: unknown): host is string =>
  typeof host === "string" && /^\w[\w.@:%+-]{0,254}$/.test(host);

export function requireHostName(host: string): void {
  if (!isHostName(host)) throw new HandbellError("usage", `"${oneLine(host)}" is not the name of an SSH host.`);
}

export const canInstallOn = (state: HostState) => state === "not-installed" || state === "outdated";

/** An error that a host has sent, of a kind that is known here. */
export function errorOnHost(host: string, kind: unknown, message: string, details?: unknown): HandbellError {
  return new HandbellError(kind === "usage" || kind === "refused" ? kind : "failed", `On ${host}: ${message}`, details);
}
