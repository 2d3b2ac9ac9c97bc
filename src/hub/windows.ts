import { awakeSince } from "../platform/awake-time";
import { Emitter } from "../platform/events";
import { batched } from "../platform/scheduling";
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
  /** By session, the last ring that no window is known to have had. */
  readonly unheard = new Map<string, Ring["event"]>();
  readonly remoteArrivals = new Emitter();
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
    this.changes.fire();
    if (!isNew || !window.isRemote) return;
    this.hasHadRemote = true;
    this.remoteArrivals.fire();
  }

  noteHeard(keys: string[]): void {
    for (const key of keys) this.unheard.delete(key);
  }

  addWatcher(peer: Caller["peer"]): void {
    if (peer.isClosed || this.watchers.has(peer)) return;
    this.watchers.add(peer);
    peer.onClose(() => this.remove(peer));
  }

  isWatched(key: string): boolean {
    return this.windows.values().some(({ focused, watching }) => focused && watching === key);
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
    const [holder] = [...this.windows].findLast(([, { folders }]) => workspaceOf(folders)(folder)) ?? [];
    const anyWindowFocused = this.windows.values().some(({ focused }) => focused);
    return { peer: holder ?? this.lastUsed, inWorkspace: holder !== undefined, anyWindowFocused };
  }

  ring(rings: Ring[]): void {
    const placed = rings.map((ring) => ({ ring, ...this.listenerFor(ring.session.cwd) }));
    for (const [peer, its] of Map.groupBy(placed, (one) => one.peer)) {
      const isHeard = peer !== undefined && !this.windows.get(peer)?.isRemote;
      for (const { ring } of its)
        if (isHeard) this.unheard.delete(sessionKey(ring.session));
        else this.unheard.set(sessionKey(ring.session), ring.event);
      const anyWindowFocused = its.some((one) => one.anyWindowFocused);
      void peer?.notify("ring", {
        rings: its.map(({ ring, inWorkspace }) => ({ ...ring, inWorkspace })),
        anyWindowFocused,
      });
    }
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
