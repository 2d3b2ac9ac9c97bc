import type { Environment } from "../../platform/environment";
import { HandbellError, messageOf } from "../../platform/errors";
import { Emitter } from "../../platform/events";
import { fieldsOf, stringOf } from "../../platform/json";
import { coalesced } from "../../platform/scheduling";
import type { StateFolder } from "../../platform/state-folder";
import type { HubClient } from "../client";
import type { HubNotices, HubRequests } from "../messages";
import { machineIdOf } from "./greeting";
import { HostLink } from "./host-link";
import { projectsIn } from "./projects";
import { partsOfId } from "./remote-ids";

/** The fields of requests that hold ids. */
const NAMING_FIELDS = ["id", "task"];
/** All else takes paths here, or keeps what a window shows from this machine's hub alone. */
const WORKS_ON_HOSTS = new Set<string>([
  "agents",
  "session",
  "subagentSessions",
  "mark",
  "markRead",
  "start",
  "adopt",
  "attach",
  "send",
  "checkSend",
  "withdraw",
  "dialog",
  "answer",
  "interrupt",
  "stop",
  "output",
  "terminalClosed",
  "permission",
  "answerPermission",
  "question",
  "answerQuestion",
  "review",
  "answerReview",
  "conversation",
  "exportForReading",
  "changes",
  "brief",
  "turns",
  "undo",
  "redo",
  "givenRules",
  "pauseHolds",
  "checkReports",
  "sessionOfTask",
  "task",
  "connect",
  "worktreePatch",
  "worktreeSides",
  "worktreeChanges",
  "discardWorktree",
  "restoreWorktree",
] satisfies (keyof HubRequests)[]);

type Topic = HubNotices["changed"]["topics"][number];

interface Window {
  state: StateFolder;
  env(): Environment;
  describe(): { folders: string[]; focused: boolean; watching?: string };
  warn(message: string): void;
}

/** The hosts that one window lists. */
export class HostLinks {
  /** A host has come or gone, or its state has changed. */
  readonly changes = new Emitter<HostLink>();
  readonly notices = new Emitter<{ link: HostLink; name: keyof HubNotices; notice: unknown }>();
  private readonly links = new Map<string, HostLink>();

  constructor(private readonly window: Window) {}

  get all(): HostLink[] {
    return [...this.links.values()];
  }

  named(host: string): HostLink {
    const link = this.links.get(host);
    if (link) return link;
    throw new HandbellError("usage", `${host} is not among your machines. Run Handbell: Add Machine… to list it.`);
  }

  setHosts(hosts: string[]): void {
    for (const link of this.all.filter(({ host }) => !hosts.includes(host))) {
      this.links.delete(link.host);
      link.dispose();
    }
    for (const host of hosts.filter((one) => !this.links.has(one))) this.add(host);
    for (const link of this.all) if (link.status.state !== "unreachable") void link.connect();
  }

  /** The host that a request is about, and the request as that host takes it. Nothing if it is about this machine. */
  route(method: string, params: unknown, host?: string): { hub: HubClient; params: unknown } | undefined {
    const ids = NAMING_FIELDS.flatMap((field) => {
      const value = stringOf(fieldsOf(params)[field]);
      return value ? [{ field, ...partsOfId(value) }] : [];
    });
    const named = host ?? ids.find((one) => one.host)?.host;
    if (!named) return undefined;
    if (!WORKS_ON_HOSTS.has(method))
      throw new HandbellError(
        "usage",
        `That cannot be done on ${named} from here. Open its folder with Remote-SSH, and do it there.`,
      );
    const own = Object.fromEntries(ids.map(({ field, id }) => [field, id]));
    return { hub: this.named(named).connected.hub, params: { ...fieldsOf(params), ...own } };
  }

  /**
   * Keeps what `load` gives for each host, which loads at its own pace, so that a slow one holds up no other.
   * `isCurrent` is false for what a connection gave that has since been lost.
   */
  follow<Value>(topics: Topic[], load: (hub: HubClient, link: HostLink) => Promise<Value>, onChange: () => unknown) {
    const kept = new WeakMap<
      HostLink,
      { value?: Value; connection?: unknown; failure?: string; reload(): Promise<void> }
    >();
    const reload = (link: HostLink) => {
      const entry: NonNullable<ReturnType<typeof kept.get>> = kept.get(link) ?? {
        reload: coalesced(async () => {
          const { connection } = link;
          if (!connection) return;
          try {
            Object.assign(entry, { value: await load(connection.hub, link), connection, failure: undefined });
          } catch (error) {
            if (link.connection !== connection) return;
            Object.assign(entry, { connection: undefined, failure: messageOf(error) });
            this.window.warn(messageOf(error));
          }
          onChange();
        }),
      };
      kept.set(link, entry);
      return entry.reload();
    };
    this.changes.on((link) => (link.connection ? reload(link) : onChange()));
    this.notices.on(({ link, name, notice }) => {
      if (name === "changed" && (notice as HubNotices["changed"]).topics.some((topic) => topics.includes(topic)))
        void reload(link);
    });
    return {
      reload: async () => void (await Promise.all(this.all.map(reload))),
      values: () =>
        this.all.map((link) => {
          const { value, connection, failure } = kept.get(link) ?? {};
          return { link, value, failure, isCurrent: connection !== undefined && connection === link.connection };
        }),
    };
  }

  describeWindow(): void {
    for (const link of this.all) link.describeWindow();
  }

  private add(host: string): void {
    const { window } = this;
    const link = new HostLink(host, {
      env: window.env,
      whyDuplicate: (asking, machine) => {
        if (machine === machineIdOf(window.state)) return `${host} is the machine that this window is on.`;
        const twin = this.all.find((other) => other !== asking && other.machine === machine);
        return twin && `${host} is the same machine as ${twin.host}.`;
      },
      describeWindow() {
        const { folders, focused, watching = "" } = window.describe();
        const watched = partsOfId(watching);
        return {
          folders: [],
          projects: projectsIn(folders),
          focused,
          watching: watched.host === host ? watched.id : undefined,
          isRemote: true,
        };
      },
    });
    this.links.set(host, link);
    link.changes.on(() => this.changes.fire(link));
    link.notices.on((message) => this.notices.fire({ link, ...message }));
  }
}
