import * as vscode from "vscode";
import { count } from "../platform/text";
import { isLive, type Session, sessionKey } from "../protocol/session";
import type { Attention } from "./attention";
import type { HubLink } from "./hub-link";
import { PagedView } from "./paged-view";
import { factSheet, usageOf } from "./plain-text";
import { captionOf, STATE_LOOKS } from "./session-look";

const CLOCK_MS = 20_000;

export class SessionsView extends PagedView<Session> {
  constructor(
    hub: HubLink,
    private readonly attention: Attention,
    memory: vscode.Memento,
  ) {
    super(hub, memory, "sessions", CLOCK_MS);
    attention.changes.on(() => {
      const { length } = attention.waiting;
      this.view.badge = { value: length, tooltip: length > 0 ? `${count(length, "session")} waiting for you` : "" };
    });
  }

  async reveal(session: Session): Promise<void> {
    const find = () => this.page.rows.find((row) => sessionKey(row) === sessionKey(session));
    if (!find()) await this.setShowsAll(true);
    const row = find();
    if (row) await this.view.reveal(row, { focus: true });
  }

  protected async fetch(query: { folders?: string[]; limit: number }) {
    const { sessions, total, totalEverywhere, problems } = await this.hub.request("sessions", {
      ...query,
      order: "urgent",
    });
    return { rows: sessions, remaining: total - sessions.length, elsewhere: totalEverywhere - total, problems };
  }

  protected override async whyEmpty(): Promise<string> {
    return (await this.hub.request("agents", {})).some(({ installed }) => installed) ? "none" : "no-agent";
  }

  protected childrenOf(session: Session | undefined) {
    return session ? this.hub.request("subagentSessions", { id: session.id, agent: session.agent }) : this.page.rows;
  }

  protected itemFor(session: Session): vscode.TreeItem {
    const { title, state, owner, unread, parentId } = session;
    const { icon, color, word } = STATE_LOOKS[state];
    const flags = [parentId ? "subagent" : "session", state, owner?.keeper && "kept", session.muted && "muted"];
    return {
      id: sessionKey(session),
      label: title,
      description: `${unread ? "● " : ""}${captionOf(session, this.showsAll && !parentId)}`,
      iconPath: new vscode.ThemeIcon(icon, color ? new vscode.ThemeColor(color) : undefined),
      contextValue: `:${flags.filter(Boolean).join(":")}:`,
      collapsibleState: session.subagents ? vscode.TreeItemCollapsibleState.Collapsed : undefined,
      accessibilityInformation: {
        label: [title, word, this.attention.labelOf(session.agent), unread && "unread"].filter(Boolean).join(", "),
      },
      // A click only shows what runs; adopting is always a deed of its own.
      command:
        isLive(state) && !parentId
          ? { title: "Show", command: "handbell.show", arguments: [session, { quietly: true }] }
          : { title: "Read", command: "handbell.read", arguments: [session, { preserveFocus: true }] },
    };
  }

  protected tooltipFor(session: Session): vscode.MarkdownString {
    return factSheet(session.title, {
      State: [STATE_LOOKS[session.state].word, session.detail].filter(Boolean).join(" – "),
      Agent: this.attention.labelOf(session.agent),
      Folder: session.cwd,
      Branch: session.branch,
      Model: session.model,
      Owner: session.owner?.description,
      Used: usageOf(session),
      "Last active": new Date(session.updatedAt).toLocaleString(vscode.env.language),
      Id: session.id,
    });
  }
}
