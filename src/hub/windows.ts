import { Emitter } from "../platform/events";
import { batched } from "../platform/scheduling";
import type { HubNotices } from "../protocol/messages";
import type { Ring } from "../protocol/session";
import type { Task } from "../protocol/task";
import { workspaceOf } from "../transcripts/workspace-scope";
import type { Caller } from "./caller";

const CHANGE_BURST_MS = 30;

type Topic = HubNotices["changed"]["topics"][number];

export interface Window {
  folders: string[];
  focused: boolean;
  /** The key of the session whose terminal is in front. */
  watching?: string;
}

/** The editor windows that are connected. */
export class Windows {
  readonly changes = new Emitter();
  /** The one that last had the focus comes last. */
  private readonly windows = new Map<Caller["peer"], Window>();
  private readonly changedTopics = new Set<Topic>();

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
    if (!this.windows.has(peer)) peer.onClose(() => this.windows.delete(peer));
    if (window.focused) this.windows.delete(peer);
    if (!peer.isClosed) this.windows.set(peer, window);
    this.changes.fire();
  }

  isWatched(key: string): boolean {
    return this.windows.values().some(({ focused, watching }) => focused && watching === key);
  }

  announce(topic: Topic): void {
    this.changedTopics.add(topic);
    this.sendChanges();
  }

  warn(message: string): void {
    void this.lastUsed?.notify("warning", { message });
  }

  /** To the last used of the windows that hold the task's folder. A delegated task reports to whoever delegated it. */
  tellOfEnd(task: Task): void {
    const [peer] = [...this.windows].findLast(([, { folders }]) => workspaceOf(folders)(task.madeIn ?? task.cwd)) ?? [];
    if (!task.parentId && !task.origin) void peer?.notify("taskEnded", { task, anyWindowFocused: this.anyIsFocused });
  }

  /** Each ring goes to one window: the last used of those that hold its session, else the last used of all. */
  ring(rings: Ring[]): void {
    const windows = [...this.windows].map(([peer, { folders }]) => ({ peer, holds: workspaceOf(folders) }));
    const ringsByWindow = Map.groupBy(
      rings,
      ({ session }) => windows.findLast(({ holds }) => holds(session.cwd)) ?? windows.at(-1),
    );
    for (const [window, its] of ringsByWindow) {
      const placed = its.map((ring) => ({ ...ring, inWorkspace: window?.holds(ring.session.cwd) ?? false }));
      void window?.peer.notify("ring", { rings: placed, anyWindowFocused: this.anyIsFocused });
    }
  }

  private get anyIsFocused(): boolean {
    return this.windows.values().some(({ focused }) => focused);
  }

  private readonly sendChanges = batched(CHANGE_BURST_MS, () => {
    const topics = [...this.changedTopics];
    this.changedTopics.clear();
    for (const peer of this.windows.keys()) void peer.notify("changed", { topics });
  });
}
