import * as vscode from "vscode";
import { age, localTime } from "../../platform/text";
import { partsOfId } from "../../protocol/hosts/remote-ids";
import { describeFailure, isLive, type Session, sessionKey } from "../../protocol/session";
import { offer, running, setContext } from "../commands";
import type { EditorServices } from "../editor-services";
import { badgeUriOf } from "../machine-badges";
import { PagedView } from "../paged-view";
import { factSheet, usageOf } from "../plain-text";
import { captionOf, lookOf, questionOf, verdictOf } from "../session-look";

const CLOCK_MS = 20_000;
const FILTER = "sessions.filter";

interface Filter {
  agent?: string;
  /** The archive, instead of the rest. */
  archived?: boolean;
}

export class SessionsView extends PagedView<Session> {
  constructor(services: EditorServices) {
    super(services, "sessions", CLOCK_MS);
    const { liveSessions, questions } = services;
    const drawBadge = () => {
      const value = questions.firstOfEachAsker.length + liveSessions.finished.length;
      this.view.badge = { value, tooltip: value > 0 ? `${value} waiting for you` : "" };
    };
    liveSessions.changes.on(drawBadge);
    questions.changes.on(drawBadge);
    services.remoteSessions.changes.on(this.reload);
  }

  get filter(): Filter {
    return this.services.context.workspaceState.get(FILTER, {});
  }

  async setFilter(filter: Filter): Promise<void> {
    await this.services.context.workspaceState.update(FILTER, filter);
    await this.reload();
  }

  protected override get filterWords(): string[] {
    const { agent, archived } = this.filter;
    return [...(agent ? [this.services.liveSessions.labelOf(agent)] : []), ...(archived ? ["archived"] : [])];
  }

  async reveal(session: Session): Promise<void> {
    const find = () => this.page.rows.find((row) => sessionKey(row) === sessionKey(session));
    if (!find()) await this.setFilter({ archived: session.archived && !isLive(session.state) });
    if (!find()) await this.setShowsAll(true);
    const row = find();
    if (row) await this.view.reveal(this.slots.of(row), { focus: true });
  }

  protected async fetch(query: { folders?: string[]; limit: number }) {
    const { agent, archived = false } = this.filter;
    const isFiltered = this.filterWords.length > 0;
    setContext("sessions.filtered", isFiltered);
    const filtered = { ...query, agent, archived, order: "urgent" } as const;
    const here = await this.services.hub.request("sessions", filtered);
    const { sessions, total, totalEverywhere, problems } = this.services.remoteSessions.addTo(here, {
      ...query,
      agent,
      archived,
    });
    return {
      rows: this.slots.keptStill(sessions, busyGroupOf),
      remaining: total - sessions.length,
      elsewhere: isFiltered ? 0 : totalEverywhere - total,
      problems,
    };
  }

  protected override async whyEmpty(): Promise<string> {
    if (this.filterWords.length > 0) return "filtered";
    if ((await this.services.hub.request("sessions", { archived: true, limit: 0 })).total > 0) return "archived";
    return (await this.services.hub.request("agents", {})).some(({ installed }) => installed) ? "none" : "no-agent";
  }

  protected idOf(session: Session): string {
    return sessionKey(session);
  }

  protected childrenOf(session: Session | undefined) {
    return session
      ? this.services.hub.request("subagentSessions", { id: session.id, agent: session.agent })
      : this.page.rows;
  }

  protected override childrenMarkOf({ subagents, workingSubagents }: Session) {
    return [subagents, workingSubagents];
  }

  protected itemFor(session: Session): vscode.TreeItem {
    const { title, state, owner, unread, parentId } = session;
    const { icon, color, word } = lookOf(session);
    const marks = (
      [
        "muted",
        "pinned",
        "archived",
        "request",
        "worktree",
        "holdsPaused",
        "failure",
        "queuedPrompts",
        "queuedMessages",
      ] as const
    ).filter((mark) => session[mark] && !session.lastSeenAt);
    const flags = [
      session.lastSeenAt ? "outOfReach" : parentId ? "subagent" : "session",
      state,
      owner?.keeper && "kept",
      ...marks,
      session.checkState === "failed" && "checksFailed",
      verdictOf(session) && "checked",
    ];
    const agent = this.services.liveSessions.labelOf(session.agent);
    const spoken = [
      title,
      ...new Set([word, verdictOf(session)]),
      questionOf(session),
      agent,
      session.host && `on ${session.host}`,
      session.pinned && "pinned",
      unread && "unread",
    ];
    return {
      label: title,
      resourceUri: session.host ? badgeUriOf(session.host) : undefined,
      description: `${unread ? "● " : ""}${captionOf(session, this.showsAll && !parentId)}`,
      iconPath: new vscode.ThemeIcon(
        session.pinned && state === "idle" ? "pinned" : icon,
        new vscode.ThemeColor(color),
      ),
      contextValue: `:${flags.filter(Boolean).join(":")}:`,
      collapsibleState: session.subagents ? vscode.TreeItemCollapsibleState.Collapsed : undefined,
      accessibilityInformation: { label: spoken.filter(Boolean).join(", ") },
    };
  }

  /** A click only shows what runs; adopting is always a deed of its own. */
  protected show(session: Session) {
    if (session.lastSeenAt)
      return offer("info", `${session.detail}.`, { "Try Again": running("addMachine", session.host) });
    return isLive(session.state) && !session.parentId
      ? running("show", session, { quietly: true })()
      : running("read", session, { preserveFocus: true })();
  }

  protected tooltipFor(session: Session): vscode.MarkdownString {
    return factSheet(session.title, {
      State: [lookOf(session).word, questionOf(session) ?? session.detail].filter(Boolean).join(" – "),
      Failed: session.failure && describeFailure(session.failure),
      Queued: session.queuedPrompts?.join(" · "),
      Agent: this.services.liveSessions.labelOf(session.agent),
      Machine: session.host,
      Folder: session.cwd,
      Worktree: session.worktree && partsOfId(session.worktree).id,
      Branch: session.branch,
      Model: session.model,
      "Open in": session.owner?.description,
      // A tooltip changes only with a redraw, and these change with each line that the agent writes.
      ...(!isBeingWritten(session) && { Used: usageOf(session), "Last active": localTime(session.updatedAt) }),
      Id: partsOfId(session.id).id,
    });
  }
}

/** The groups in which the hub sorts by latest activity, and whose rows may be active. */
function busyGroupOf({ state, pinned }: Session): string | undefined {
  if (state === "idle") return undefined;
  return state === "needs-input" ? state : pinned ? "pinned" : isLive(state) ? "live" : state;
}

function isBeingWritten({ state, updatedAt }: Session): boolean {
  return state === "working" || (!isLive(state) && age(updatedAt) === "now");
}
