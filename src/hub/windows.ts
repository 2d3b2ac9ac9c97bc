import { awakeSince } from "../platform/awake-time";
import { Emitter } from "../platform/events";
import { batched } from "../platform/scheduling";
import { isOfProjects } from "../protocol/hosts/projects";
import type { HubNotices } from "../protocol/messages";
import { type Ring, sessionKey } from "../protocol/session";
import { workspaceOf } from "../transcripts/workspace-scope";
import type { Caller } from "./caller";

const CHANGE_BURST_MS = 30;
/** A window that is reloaded is back within this time. */
const RELOAD_MS = 30_000;

type Topic = HubNotices["changed"]["topics"][number];

export interface Window {
  folders: string[];
  focused: boolean;
  /** The key of the session whose terminal is in front. */
  watching?: string;
  /** It is on another machine, and its connection may be dead long before that shows. */
  isRemote?: boolean;
  /** What such a window has in place of folders. */
  projects?: string[];
}

/** The editor windows that are connected. */
export class Windows {
  readonly changes = new Emitter();
  /** The one that last had the focus comes last. */
  private readonly windows = new Map<Caller["peer"], Window>();
  private readonly changedTopics = new Set<Topic>();

  /** The commands that wait for a question to show. */
  private readonly watchers = new Set<Caller["peer"]>();
  private lastClosedAt: number | undefined;
  /** By session, the last ring that a window on another machine is not known to have had. */
  readonly unheard = new Map<string, Ring["event"]>();
  readonly remoteArrivals = new Emitter();
  /** A window on another machine has just said that it shows the session with this key. */
  readonly remoteLooks = new Emitter<string>();
  hasHadRemote = false;

  /** Whether a question would be seen, now or in a moment. */
  get hasPerson(): boolean {
    const isReloading = this.lastClosedAt !== undefined && awakeSince(this.lastClosedAt) < RELOAD_MS;
    return this.windows.size > 0 || this.watchers.size > 0 || isReloading;
  }

  get folders(): string[] {
    return [...this.windows.values()].flatMap(({ folders }) => folders);
  }

  get lastUsed(): Caller["peer"] | undefined {
    return [...this.windows.keys()].at(-1);
  }

  has(peer: Caller["peer"]): boolean {
    return this.windows.has(peer);
  }

  update(peer: Caller["peer"], window: Window): void {
    const isNew = !this.windows.has(peer);
    if (isNew) peer.onClose(() => this.remove(peer));
    if (window.focused) this.windows.delete(peer);
    if (!peer.isClosed) this.windows.set(peer, window);
    this.hasHadRemote ||= Boolean(window.isRemote);
    if (window.isRemote && window.focused && window.watching) this.remoteLooks.fire(window.watching);
    if (window.isRemote && isNew) this.remoteArrivals.fire();
    this.changes.fire();
  }

  noteHeard(keys: string[]): void {
    for (const key of keys) this.unheard.delete(key);
  }

  addWatcher(peer: Caller["peer"]): void {
    if (peer.isClosed || this.watchers.has(peer)) return;
    this.watchers.add(peer);
    peer.onClose(() => this.remove(peer));
  }

  /** A remote window may be asleep, so only its own answer to a ring shows that it was looking. */
  isWatched(key: string, { trustsRemote = false } = {}): boolean {
    return this.windows
      .values()
      .some(({ focused, watching, isRemote }) => focused && watching === key && (trustsRemote || !isRemote));
  }

  announce(topic: Topic): void {
    this.changedTopics.add(topic);
    this.sendChanges();
  }

  warn(message: string, unsent?: HubNotices["warning"]["unsent"]): void {
    void this.lastUsed?.notify("warning", { message, unsent });
  }

  /** The one window that is told of what happens in a folder: the last used of those that hold it, else the last used of all. */
  listenerFor(folder: string) {
    const here = this.listenerAmong("local", folder);
    return here.peer ? here : { ...this.listenerAmong("remote", folder), inWorkspace: false };
  }

  /** One here and one on another machine, since a window may be left open where nobody sits. */
  listenersFor(folder: string, key?: string) {
    const [local, remote] = [this.listenerAmong("local", folder), this.listenerAmong("remote", folder, key)];
    return remote.anyWindowFocused && !local.anyWindowFocused ? [remote] : [local, remote];
  }

  /** The windows here have had a `belated` ring already. */
  ring(rings: Ring[], belated: ReadonlySet<string>): void {
    const placed = rings.flatMap((ring) => {
      const key = sessionKey(ring.session);
      const listeners = this.listenersFor(ring.session.cwd, key).filter(
        ({ peer, side }) => peer && (side === "remote" || !belated.has(key)),
      );
      if (this.hasHadRemote || listeners.length === 0) this.unheard.set(key, ring.event);
      return listeners.map((listener) => ({ ring, ...listener }));
    });
    for (const [peer, its] of Map.groupBy(placed, (one) => one.peer))
      void peer?.notify("ring", {
        rings: its.map(({ ring, inWorkspace }) => ({ ...ring, inWorkspace })),
        anyWindowFocused: its.some((one) => one.anyWindowFocused),
      });
  }

  private listenerAmong(side: "local" | "remote", folder: string, key?: string) {
    const windows = [...this.windows].filter(([, { isRemote = false }]) => isRemote === (side === "remote"));
    const holds = ({ folders, projects = [] }: Window) =>
      workspaceOf(folders)(folder) || isOfProjects(folder, projects);
    const last = windows.at(-1);
    // One that is watching the session keeps the ring quiet. Any but the last used may be left from a dead connection.
    const isWatching = key !== undefined && last?.[1].focused && last[1].watching === key;
    const [holder] = (isWatching ? last : windows.findLast(([, window]) => holds(window))) ?? [];
    const anyWindowFocused = windows.some(([, { focused }]) => focused);
    return { side, peer: holder ?? last?.[0], inWorkspace: holder !== undefined, anyWindowFocused };
  }

  private remove(peer: Caller["peer"]): void {
    this.windows.delete(peer);
    this.watchers.delete(peer);
    this.lastClosedAt = Date.now();
  }

  private readonly sendChanges = batched(CHANGE_BURST_MS, () => {
    const topics = [...this.changedTopics];
    this.changedTopics.clear();
    for (const peer of this.windows.keys()) void peer.notify("changed", { topics });
  });
}
