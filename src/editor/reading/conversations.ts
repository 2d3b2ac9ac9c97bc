import * as vscode from "vscode";
import { partsOfId } from "../../protocol/hosts/remote-ids";
import { sessionKey } from "../../protocol/session";
import type { EditorServices } from "../editor-services";
import { ConversationPanel } from "./conversation-panel";
import type { Match, Subject } from "./page/messages";

const VIEW_TYPE = "handbell.conversation";

/** The open conversations. Like a preview tab, one that has only been looked at gives way to the next. */
export class Conversations {
  private readonly panels = new Map<string, ConversationPanel>();

  constructor(private readonly services: EditorServices) {
    for (const topic of ["sessions", "tasks"] as const) {
      services.hub.follow(topic, async () => {
        for (const panel of this.panels.values()) panel.follow();
      });
    }
    services.liveSessions.changes.on(() => {
      for (const [key, panel] of this.panels) if (partsOfId(key).host) panel.follow();
    });
    services.context.subscriptions.push(
      vscode.window.registerWebviewPanelSerializer(VIEW_TYPE, {
        deserializeWebviewPanel: async (panel, subject: Subject | undefined) => {
          if (!subject || this.panels.has(sessionKey(subject))) return void panel.dispose();
          this.add(panel, subject).isKept = true;
        },
      }),
    );
  }

  open(subject: Subject, title: string, { match, preserveFocus }: { match?: Match; preserveFocus?: boolean }): void {
    const known = this.panels.get(sessionKey(subject));
    if (known) {
      known.panel.reveal(undefined, preserveFocus);
      known.show(subject, match);
      return;
    }
    const preview = this.panels.values().find(({ isKept }) => !isKept)?.panel;
    const place = { viewColumn: preview?.viewColumn ?? vscode.ViewColumn.Active, preserveFocus };
    const options = { enableFindWidget: true, retainContextWhenHidden: true };
    this.add(vscode.window.createWebviewPanel(VIEW_TYPE, title, place, options), subject).show(subject, match);
    preview?.dispose();
  }

  private add(panel: vscode.WebviewPanel, subject: Subject): ConversationPanel {
    const conversation = new ConversationPanel(this.services, panel, subject);
    this.panels.set(sessionKey(subject), conversation);
    panel.onDidDispose(() => this.panels.delete(sessionKey(subject)));
    return conversation;
  }
}
