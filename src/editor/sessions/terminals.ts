import * as vscode from "vscode";
import { connectToKeeper, type KeeperViewer } from "../../keeper/client";
import { batched, poll } from "../../platform/scheduling";
import { oneLine } from "../../platform/text";
import { partsOfId } from "../../protocol/hosts/remote-ids";
import { type Session, sessionKey } from "../../protocol/session";
import { offer, running } from "../commands";
import type { EditorServices } from "../editor-services";
import { KeeperTerminal } from "./keeper-terminal";
import { keepingFrontTabs, type Layout, readLayout, tabOf, writeLayout } from "./terminal-layout";

/** A terminal that moves, is renamed or closes with its window is nowhere for a moment. */
const SETTLE_MS = 150;
const TAB_TIMEOUT_MS = 5000;
const USERS_TIMEOUT_MS = 20_000;

/** This window's terminals: Handbell's own, by keeper, and the user's, in which an agent may run. */
export class Terminals {
  private readonly kept = new Map<string, { terminal: vscode.Terminal; pty: KeeperTerminal }>();
  private readonly shellPids = new Map<vscode.Terminal, number | undefined>();
  /** As it was before a reload, until those that still run are back. */
  private toRestore: Layout | undefined;
  private restoring: Promise<void> | undefined;
  private activeInPanel: vscode.Terminal | undefined;
  private isShuttingDown = false;
  private readonly remember = batched(SETTLE_MS, () => this.writeLayout());
  /** The user's own terminal that they went to, until they do something in an editor. */
  private visited: vscode.Terminal | undefined;

  constructor(private readonly services: EditorServices) {
    const { liveSessions, context } = services;
    this.toRestore = readLayout(context.workspaceState);
    const notePid = async (terminal: vscode.Terminal) => this.shellPids.set(terminal, await terminal.processId);
    const visit = (terminal: vscode.Terminal | undefined) => {
      this.visited = terminal;
      this.tellWhatIsWatched();
    };
    vscode.window.terminals.forEach(notePid);
    context.subscriptions.push(
      vscode.window.onDidOpenTerminal(notePid),
      vscode.window.onDidCloseTerminal((terminal) => this.closed(terminal)),
      vscode.window.onDidChangeActiveTerminal(visit),
      vscode.window.onDidChangeActiveTerminal(this.remember),
      vscode.window.tabGroups.onDidChangeTabs(this.remember),
      vscode.window.tabGroups.onDidChangeTabGroups(this.remember),
      vscode.window.onDidStartTerminalShellExecution(({ terminal }) => visit(terminal)),
      vscode.window.onDidChangeTextEditorSelection(({ kind }) => kind && visit(undefined)),
    );
    liveSessions.changes.on(() => this.followSessions());
  }

  /** False if it runs in no terminal that this window can show. */
  show(session: Session): boolean {
    const keeper = session.owner?.keeper;
    const terminal = keeper
      ? (this.kept.get(keeper)?.terminal ?? this.open(keeper, session))
      : this.usersTerminalOf(session);
    terminal?.show();
    return terminal !== undefined;
  }

  /** Gives it a terminal in the panel, and leaves the screen as it is. */
  add(session: Session): void {
    const keeper = session.owner?.keeper;
    if (keeper && !this.kept.has(keeper)) this.open(keeper, session, vscode.TerminalLocation.Panel);
  }

  canShow(session: Session): boolean {
    return session.owner?.keeper !== undefined || this.usersTerminalOf(session) !== undefined;
  }

  private open(
    keeper: string,
    session: Pick<Session, "agent" | "title" | "host">,
    location?: vscode.ExtensionTerminalOptions["location"],
  ): vscode.Terminal {
    const name = this.nameFor(keeper, session);
    const [{ hub }, { id, host }] = [this.services, partsOfId(keeper)];
    const connect = async (givenUp: AbortSignal): Promise<KeeperViewer | undefined> =>
      host ? hub.hosts.named(host).openKeeper(id, givenUp) : connectToKeeper(hub.state, id);
    const pty = new KeeperTerminal(connect, name, host);
    const terminal = vscode.window.createTerminal({
      name,
      location,
      pty,
      iconPath: new vscode.ThemeIcon("bell"),
      isTransient: true,
      // The Python extension types its venv command into any terminal without this. VS Code ignores it for a pty.
      ...{ hideFromUser: true },
    });
    pty.focusChanges.on(() => this.tellWhatIsWatched());
    this.kept.set(keeper, { terminal, pty });
    this.remember();
    return terminal;
  }

  private usersTerminalOf({ owner, host }: Session): vscode.Terminal | undefined {
    const pids = host ? [] : [owner?.pid, ...(owner?.ancestors ?? [])];
    return [...this.shellPids].find(([, pid]) => pid !== undefined && pids.includes(pid))?.[0];
  }

  private followSessions(): void {
    if (this.services.hub.failure || !this.services.liveSessions.hasLoaded) return;
    this.restoring ??= this.restore().catch((error) => this.services.log.error(error));
    for (const session of this.services.liveSessions.all) {
      const keeper = session.owner?.keeper ?? "";
      this.kept.get(keeper)?.pty.rename(this.nameFor(keeper, session));
    }
    this.tellWhatIsWatched();
  }

  /** No two are alike, since a name is all that tells which tab is whose. */
  private nameFor(keeper: string, { agent, title, host }: Pick<Session, "agent" | "title" | "host">): string {
    const plain = `${agent}${host ? ` on ${host}` : ""}: ${oneLine(title, 40)}`.replaceAll("$", "$\u200b");
    const taken = [...this.kept].flatMap(([other, { pty }]) => (other === keeper ? [] : pty.name));
    let name = plain;
    for (let number = 2; taken.includes(name); number++) name = `${plain} (${number})`;
    return name;
  }

  private async restore(): Promise<void> {
    const { places = [], active, isUsersActive } = this.toRestore ?? {};
    const terminalOf = (keeper = "") => this.kept.get(keeper)?.terminal;
    const inFront = places.filter(({ isInFront }) => isInFront);
    try {
      const areUsersRestored = vscode.workspace.getConfiguration("terminal.integrated").get("enablePersistentSessions");
      // VS Code brings the user's own back some seconds later. Until then an agent's would get what is typed.
      const waitsForUsers = isUsersActive && places.length > 0 && areUsersRestored;
      const users = waitsForUsers ? await poll(() => vscode.window.activeTerminal, USERS_TIMEOUT_MS) : undefined;
      await keepingFrontTabs(
        inFront.flatMap(({ column }) => column ?? []),
        async () => {
          for (const { keeper, column } of places) {
            const { host } = partsOfId(keeper);
            // A host may answer much later, and its terminal waits for it in its place.
            const awaited = this.services.hub.hosts.all.some((link) => link.host === host) && {
              agent: "agent",
              title: "connecting",
              host,
            };
            const session = this.services.liveSessions.all.find(({ owner }) => owner?.keeper === keeper) ?? awaited;
            if (!session || this.kept.has(keeper)) continue;
            const location = column ? { viewColumn: column, preserveFocus: true } : vscode.TerminalLocation.Panel;
            const terminal = this.open(keeper, session, location);
            if (column) await poll(() => tabOf([terminal.name]), TAB_TIMEOUT_MS);
          }
        },
      );
      // The last to be shown is the active one.
      for (const { keeper } of inFront) if (keeper !== active) terminalOf(keeper)?.show(true);
      if (inFront.some(({ keeper }) => keeper === active)) terminalOf(active)?.show(true);
      if (vscode.window.activeTerminal !== users || inFront.length > 0) users?.show(true);
    } finally {
      this.toRestore = undefined;
      this.remember();
    }
  }

  private tellWhatIsWatched(): void {
    const watched = this.services.liveSessions.all.find((session) => {
      const kept = this.kept.get(session.owner?.keeper ?? "");
      return kept ? kept.pty.hasFocus : this.visited !== undefined && this.usersTerminalOf(session) === this.visited;
    });
    this.services.hub.watch(watched && sessionKey(watched));
  }

  private async closed(terminal: vscode.Terminal): Promise<void> {
    this.shellPids.delete(terminal);
    const [keeper, entry] = [...this.kept].find(([, candidate]) => candidate.terminal === terminal) ?? [];
    if (!keeper || !entry) return;
    this.kept.delete(keeper);
    entry.pty.close();
    this.tellWhatIsWatched();
    const reason = terminal.exitStatus?.reason;
    this.isShuttingDown ||= reason === vscode.TerminalExitReason.Shutdown;
    if (this.isShuttingDown) return;
    this.remember();
    if (reason !== vscode.TerminalExitReason.User || entry.pty.hasEnded) return;
    const { hub, liveSessions } = this.services;
    const session = liveSessions.all.find(({ owner }) => owner?.keeper === keeper);
    const { kept } = await hub.request("terminalClosed", { id: keeper }).catch(() => ({ kept: undefined }));
    if (kept && session)
      await offer("info", `"${session.title}" ${kept}, so it goes on. It stays in the Sessions view.`, {
        Show: running("show", session),
        Stop: running("stop", session),
      });
  }

  private writeLayout(): void {
    if (this.toRestore || this.isShuttingDown) return;
    const { activeTerminal } = vscode.window;
    const all = [...this.kept].map(([keeper, { terminal, pty }]) => ({
      keeper,
      terminal,
      tab: tabOf([terminal.name, pty.name]),
    }));
    if (activeTerminal && !tabOf([activeTerminal.name])) this.activeInPanel = activeTerminal;
    const indexOf = (tab?: vscode.Tab) => tab?.group.tabs.indexOf(tab) ?? 0;
    const places = all
      .sort(
        (a, b) => (a.tab?.group.viewColumn ?? 0) - (b.tab?.group.viewColumn ?? 0) || indexOf(a.tab) - indexOf(b.tab),
      )
      .map(({ keeper, terminal, tab }) => ({
        keeper,
        column: tab?.group.viewColumn,
        isInFront: tab ? tab.isActive : terminal === this.activeInPanel,
      }));
    const active = all.find(({ terminal }) => terminal === activeTerminal)?.keeper;
    writeLayout(this.services.context.workspaceState, { places, active, isUsersActive: activeTerminal && !active });
  }
}
