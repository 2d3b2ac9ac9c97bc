import { basename } from "node:path";
import type * as vscode from "vscode";
import { messageOf } from "../../platform/errors";
import { oneLine } from "../../platform/text";
import { partsOfId } from "../../protocol/hosts/remote-ids";
import type { PageRange } from "../../protocol/requests/reading";
import { isLive, type Session } from "../../protocol/session";
import { hasEnded, type Task } from "../../protocol/task";
import type { Turn } from "../../protocol/turns/turn";
import { running } from "../commands";
import type { EditorServices } from "../editor-services";
import { usageOf } from "../plain-text";
import { STATE_LOOKS, verdictOf } from "../session-look";
import { FileReferences } from "./file-references";
import type { FromPage, Header, Match, Subject, ToPage } from "./page/messages";
import { postToPage, showPage } from "./page-html";

const BODY = `
  <header>
    <h1 id="title"></h1>
    <div id="actions"></div>
    <p id="facts"></p>
    <p id="problem" class="error" role="alert"></p>
  </header>
  <main id="scroller" tabindex="0" aria-label="Conversation">
    <button id="earlier" hidden>Show Earlier Turns</button>
    <div id="feed" role="feed" aria-labelledby="title"></div>
    <p id="empty" hidden>Nothing has been said yet.</p>
    <button id="newest" class="primary" hidden>Go to Newest</button>
  </main>
  <div id="news" role="status"></div>`;

/** One conversation's tab. The page asks for what it wants to show, and this passes that on to the hub. */
export class ConversationPanel {
  /** The user has done something in it, so the next conversation does not take its place. */
  isKept = false;
  private header: Header | undefined;
  private match: Match | undefined;
  private sentTurns = "";
  /** A double click asks once. */
  private isUndoing = false;
  private readonly files: FileReferences;

  constructor(
    private readonly services: EditorServices,
    readonly panel: vscode.WebviewPanel,
    private subject: Subject,
  ) {
    const [{ hub }, { id, agent }, { host }] = [services, subject, partsOfId(subject.id)];
    const changedFiles = async () => (await hub.request("changes", { id, agent })).files.map(({ path }) => path);
    this.files = new FileReferences(changedFiles, host ? () => hub.hosts.named(host) : undefined);
    panel.webview.onDidReceiveMessage((message: FromPage) => this.receive(message));
    panel.onDidChangeViewState(() => this.follow());
    showPage(panel, services.context.extensionUri, { script: "main.js", styles: ["page.css"], body: BODY });
  }

  show(subject: Subject, match: Match | undefined): void {
    [this.subject, this.match] = [subject, match];
    if (match && this.header) this.post({ type: "open", subject, match });
    this.follow();
  }

  follow(): void {
    if (this.panel.visible) this.post({ type: "changed" });
  }

  private async receive(message: FromPage): Promise<void> {
    const { subject, header } = this;
    if (message.type === "ready") this.sentTurns = "";
    if (message.type === "turn") await this.actOnTurn(message);
    if (message.type === "ready") this.post({ type: "open", subject, match: this.match });
    if (message.type === "used") this.isKept = true;
    if (message.type === "load") this.post(await this.load(message.range));
    if (message.type === "file") await this.files.open(message.reference);
    // Only what the header offers: the page shows a model's words, and runs no command of its own choosing.
    if (message.type === "action" && header?.actions.some(({ command }) => command === message.command))
      await running(message.command, /Task|Result/.test(message.command) ? subject.task : subject)();
  }

  private async actOnTurn({ deed, turn, file }: Extract<FromPage, { type: "turn" }>): Promise<void> {
    const { id, agent } = this.subject;
    // A session's turns include those of the tasks that ran in it.
    if (deed === "changes") return void (await running("showChanges", { id, agent }, { turn })());
    if (this.isUndoing) return;
    this.isUndoing = true;
    try {
      const wish = { turn, files: file ? [file] : undefined };
      await running(deed === "undo" ? "undoTurn" : "redoTurn", { id, agent }, wish)();
      // A dialog does not give a page its focus back.
      if (this.panel.active) this.panel.reveal();
    } finally {
      this.isUndoing = false;
    }
  }

  private async changedTurns(): Promise<Turn[] | undefined> {
    const { id, agent } = this.subject;
    const turns = await this.services.hub.request("turns", { id, agent, onlyRecorded: true });
    const [before, now] = [this.sentTurns, JSON.stringify(turns)];
    this.sentTurns = now;
    return before === now ? undefined : turns;
  }

  private async load(range: PageRange): Promise<ToPage> {
    const { hub, liveSessions } = this.services;
    const { id, agent, task: taskId } = this.subject;
    try {
      const { session, page } = await hub.request("conversation", { ...range, id, agent });
      // A task's record may have been pruned, and its session is still there to read.
      const task = taskId ? await hub.request("task", { id: taskId }).catch(() => undefined) : undefined;
      this.header = headerOf(session, task, liveSessions.labelOf(agent));
      this.panel.title = oneLine(this.header.title, 40);
      const confirmedNames = this.files.learn(page.entries, session.cwd);
      return { type: "page", page, header: this.header, confirmedNames, turns: await this.changedTurns() };
    } catch (error) {
      return { type: "failure", message: messageOf(error) };
    }
  }

  private post(message: ToPage): void {
    postToPage(this.panel, message);
  }
}

function headerOf(session: Session, task: Task | undefined, agentLabel: string): Header {
  const { state, owner, parentId, cwd, branch } = session;
  const canAdopt = !parentId && !isLive(state);
  const canShow = !parentId && isLive(state) && owner?.kind !== "task";
  const actions = [
    canAdopt && { command: "adopt", label: "Adopt", isPrimary: true },
    canShow && { command: "show", label: "Show Terminal", isPrimary: true },
    task && hasEnded(task.state) && { command: "openResult", label: "Result" },
    task ? { command: "showTaskChanges", label: "Changes" } : { command: "showChanges", label: "Changes" },
    task?.checks
      ? { command: "showTaskChecks", label: "Checks" }
      : verdictOf(session) && { command: "showChecks", label: "Checks" },
    { command: "handOff", label: "Hand Off…" },
    { command: "export", label: "Export…" },
  ];
  const facts = [
    task && canAdopt ? `task ${task.state}` : STATE_LOOKS[state].word,
    verdictOf(session),
    parentId ? `subagent of ${agentLabel}` : agentLabel,
    session.model,
    session.host,
    branch && branch !== "HEAD" ? `${basename(cwd)} on ${branch}` : basename(cwd),
    usageOf(session),
  ];
  return {
    title: task?.description ?? session.title,
    agentLabel,
    cwd,
    facts: facts.flatMap((fact) => fact || []),
    problem: task?.error,
    actions: actions.flatMap((action) => action || []),
  };
}
