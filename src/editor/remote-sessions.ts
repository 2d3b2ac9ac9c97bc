import { Emitter } from "../platform/events";
import type { HostLink } from "../protocol/hosts/host-link";
import { lastSighting, noteSighting, outOfReach } from "../protocol/hosts/last-seen";
import { projectsIn } from "../protocol/hosts/projects";
import { idOnHost, partsOfId } from "../protocol/hosts/remote-ids";
import type { SessionPage, SessionQuery } from "../protocol/requests/sessions";
import { isLive, type Session } from "../protocol/session";
import type { HubLink } from "./hub-link";

const NOTE_EVERY_MS = 60_000;

type Query = Pick<SessionQuery, "folders" | "limit" | "agent" | "archived">;

/** The rows that other machines add to the Sessions view. It never waits for one: each host's rows are those that it last sent. */
export class RemoteSessions {
  readonly changes = new Emitter();
  private query: (Omit<Query, "folders"> & { projects?: string[] }) | undefined;
  private readonly pages;
  private readonly notedAt = new WeakMap<HostLink, number>();

  constructor(private readonly hub: HubLink) {
    this.pages = hub.hosts.follow(
      ["sessions"],
      async (client, link) => {
        const page = await client.request("sessions", {
          limit: 0,
          ...this.query,
          order: "urgent",
          fresh: !this.notedAt.has(link),
        });
        if (Date.now() - (this.notedAt.get(link) ?? 0) > NOTE_EVERY_MS) this.note(link, page, new Date().toISOString());
        return page;
      },
      () => this.changes.fire(),
    );
    hub.hosts.changes.on((link) => {
      const { value } = this.pages.values().find((one) => one.link === link) ?? {};
      if (value && link.status.lastSeenAt) this.note(link, value, link.status.lastSeenAt);
    });
  }

  get reachable(): Session[] {
    return this.pages.values().flatMap(({ value, isCurrent }) => (isCurrent && value ? value.sessions : []));
  }

  /** This machine's page, with theirs merged in. */
  addTo(here: SessionPage, { folders, ...rest }: Query): SessionPage {
    const query = { ...rest, projects: folders && projectsIn(folders) };
    if (JSON.stringify(query) !== JSON.stringify(this.query)) {
      this.query = query;
      void this.pages.reload();
    }
    const others = this.pages.values().filter(({ link }) => link.status.state !== "duplicate");
    if (others.length === 0) return here;
    const pages = [
      here,
      ...others.map(({ link, value, isCurrent, failure }) =>
        isCurrent && value ? value : this.lastSeen(link, value, failure),
      ),
    ];
    const sum = (field: "total" | "totalEverywhere") => pages.reduce((total, page) => total + page[field], 0);
    const sessions = pages
      .flatMap((page) => page.sessions)
      .sort((a, b) => rankOf(a) - rankOf(b) || b.updatedAt.localeCompare(a.updatedAt));
    return {
      sessions: sessions.slice(0, rest.limit),
      total: sum("total"),
      totalEverywhere: sum("totalEverywhere"),
      problems: pages.flatMap((page) => page.problems),
    };
  }

  private lastSeen({ host, status }: HostLink, page: SessionPage | undefined, failure = status.problem): SessionPage {
    const stored = page && status.lastSeenAt ? undefined : lastSighting(this.hub.state, host);
    const { agent, archived } = this.query ?? {};
    const sessions = (
      page?.sessions ??
      stored?.sessions.map((session) => ({ ...session, id: idOnHost(session.id, host) })) ??
      []
    )
      .filter((session) => (!agent || session.agent === agent) && (page || Boolean(session.archived) === archived))
      .map((session) => outOfReach(session, host, status.lastSeenAt ?? stored?.at ?? session.updatedAt));
    return { sessions, total: sessions.length, totalEverywhere: sessions.length, problems: failure ? [failure] : [] };
  }

  private note(link: HostLink, { sessions }: SessionPage, at: string): void {
    const own = sessions.map((session) => ({ ...session, id: partsOfId(session.id).id }));
    this.notedAt.set(link, Date.now());
    if (this.query && this.hub.hosts.all.includes(link))
      noteSighting(this.hub.state, link.host, { at, version: link.status.version, sessions: own });
  }
}

/** As each hub orders its own. */
function rankOf({ state, pinned }: Session): number {
  return state === "needs-input" ? 0 : pinned ? 1 : isLive(state) ? 2 : 3;
}
