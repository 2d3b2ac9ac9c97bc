import * as vscode from "vscode";
import { oneLine } from "../../platform/text";
import { type Session, sessionKey } from "../../protocol/session";
import { offer, running } from "../commands";
import type { EditorServices } from "../editor-services";
import { KeeperTerminal } from "./keeper-terminal";

const OPEN_KEEPERS = "openKeepers";

/** This window's terminals: Handbell's own, by keeper, and the user's, in which an agent may run. */
export class Terminals {
  private readonly kept = new Map<string, { terminal: vscode.Terminal; pty: KeeperTerminal }>();
  private readonly shellPids = new Map<vscode.Terminal, number | undefined>();
  /** Those that were open before a reload, until the hub has said which still run. */
  private toRestore: string[];
  /** The user's own terminal that they went to, until they do something in an editor. */
  private visited: vscode.Terminal | undefined;

  constructor(private readonly services: EditorServices) {
    const { liveSessions, context } = services;
    this.toRestore = context.workspaceState.get(OPEN_KEEPERS, []);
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
      vscode.window.onDidStartTerminalShellExecution(({ terminal }) => visit(terminal)),
      vscode.window.onDidChangeTextEditorSelection(({ kind }) => kind && visit(undefined)),
    );
    liveSessions.changes.on(() => this.followSessions());
  }

  /** False if it runs in no terminal that this window can show. */
  show(session: Session, preserveFocus = false): boolean {
    const keeper = session.owner?.keeper;
    const terminal = keeper
      ? (this.kept.get(keeper)?.terminal ?? this.open(keeper, session))
      : this.usersTerminalOf(session);
    terminal?.show(preserveFocus);
    return terminal !== undefined;
  }

  canShow(session: Session): boolean {
    return session.owner?.keeper !== undefined || this.usersTerminalOf(session) !== undefined;
  }

  private open(keeper: string, session: Session): vscode.Terminal {
    const pty = new KeeperTerminal(this.services.hub.state, keeper, nameOf(session));
    const terminal = vscode.window.createTerminal({
      name: nameOf(session),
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

  private usersTerminalOf({ owner }: Session): vscode.Terminal | undefined {
    const pids = [owner?.pid, ...(owner?.ancestors ?? [])];
    return [...this.shellPids].find(([, pid]) => pid !== undefined && pids.includes(pid))?.[0];
  }

  private followSessions(): void {
    if (this.services.hub.failure) return;
    const restored = this.toRestore.splice(0);
    for (const session of this.services.liveSessions.all) {
      const keeper = session.owner?.keeper ?? "";
      if (restored.includes(keeper)) this.show(session, true);
      this.kept.get(keeper)?.pty.rename(nameOf(session));
    }
    this.tellWhatIsWatched();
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
    if (reason === vscode.TerminalExitReason.Shutdown) return;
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

  private remember(): void {
    void this.services.context.workspaceState.update(OPEN_KEEPERS, [...this.kept.keys(), ...this.toRestore]);
  }
}

function nameOf({ agent, title }: Session): string {
  return `${agent}: ${oneLine(title, 40)}`.replaceAll("$", "$\u200b");
}
