import * as vscode from "vscode";
import type { KeeperViewer } from "../../keeper/client";
import type { Exit } from "../../keeper/messages";
import { messageOf } from "../../platform/errors";
import { Emitter } from "../../platform/events";
import { withoutControls } from "../../platform/text";

const RESET = "\x1bc";
const REPORT_FOCUS = "\x1b[?1004h";
const FOCUS_REPORTS: Record<string, boolean> = { "\x1b[I": true, "\x1b[O": false };
// biome-ignore lint/suspicious/noControlCharactersInRegex: a terminal sequence
const FOCUS_MODE = /\x1b\[\?(?:\d+;)*1004(?:;\d+)*([hl])/g;

/** A VS Code terminal's end of a keeper. Closing it only detaches: a window reload closes it too. */
export class KeeperTerminal implements vscode.Pseudoterminal {
  private readonly output = new vscode.EventEmitter<string>();
  private readonly closing = new vscode.EventEmitter<undefined>();
  private readonly naming = new vscode.EventEmitter<string>();
  readonly onDidWrite = this.output.event;
  readonly onDidClose = this.closing.event;
  readonly onDidChangeName = this.naming.event;
  readonly focusChanges = new Emitter();
  /** VS Code does not tell whether a terminal is in view, but the terminal itself tells when it has the keyboard. */
  hasFocus = false;
  private agentWantsFocusReports = false;
  private keeper: KeeperViewer | undefined;
  private readonly closer = new AbortController();
  private size: { columns: number; rows: number } | undefined;
  private phase: "new" | "open" | "ended" | "closed" = "new";

  constructor(
    /** Nothing if the keeper has ended. */
    private readonly connect: (givenUp: AbortSignal) => Promise<KeeperViewer | undefined>,
    public name: string,
    /** The other machine that it runs on. */
    private readonly host?: string,
  ) {}

  get hasEnded(): boolean {
    return this.phase === "ended";
  }

  open(dimensions: vscode.TerminalDimensions | undefined): void {
    this.phase = "open";
    // These date from when the terminal was made. Its real size may have overtaken them, and is not told again.
    if (dimensions && !this.size) this.setDimensions(dimensions);
    this.attach().catch(() => {});
  }

  close(): void {
    if (this.phase !== "ended") this.phase = "closed";
    this.closer.abort();
    this.keeper?.close();
  }

  handleInput(data: string): void {
    const focus = Object.hasOwn(FOCUS_REPORTS, data) ? FOCUS_REPORTS[data] : undefined;
    if (focus !== undefined) {
      this.hasFocus = focus;
      this.focusChanges.fire();
      if (!this.agentWantsFocusReports) return;
    }
    if (this.phase === "ended" && !data.startsWith("\x1b")) this.closing.fire(undefined);
    else this.keeper?.request("input", { data }).catch(() => {});
  }

  setDimensions({ columns, rows }: vscode.TerminalDimensions): void {
    this.size = { columns: Math.max(2, columns), rows: Math.max(2, rows) };
    this.keeper?.request("resize", this.size).catch(() => {});
  }

  rename(name: string): void {
    if (name === this.name || this.phase !== "open") return;
    this.name = name;
    this.naming.fire(name);
  }

  private async attach(): Promise<void> {
    if (this.host)
      this.output.fire(
        [`Waiting for ${this.host}.`, "The agent goes on there.", "What you type meanwhile is not sent."]
          .map((line) => `\r\n\x1b[0m\x1b[7m ${line} \x1b[0m\x1b[K`)
          .join(""),
      );
    let failure: string | undefined;
    const keeper = await this.connect(this.closer.signal).catch((error) => {
      failure = this.host && `${messageOf(error)} The agent may still be running there.`;
    });
    if (this.phase !== "open") return keeper?.close();
    if (!keeper) return this.end(undefined, failure);
    this.keeper = keeper;
    keeper.onNotice("data", ({ data }) => this.show(data));
    keeper.onNotice("exited", ({ record }) => this.end(record.exit));
    // A keeper drops a viewer that falls far behind.
    keeper.onClose(() => this.phase === "open" && this.attach().catch(() => {}));
    this.output.fire(RESET + REPORT_FOCUS);
    await keeper.request("attach", { size: this.size });
  }

  private show(data: string): void {
    const mode = [...data.matchAll(FOCUS_MODE)].at(-1)?.[1];
    if (mode) this.agentWantsFocusReports = mode === "h";
    this.output.fire(mode === "l" ? data + REPORT_FOCUS : data);
  }

  /** After a failure the terminal stays, since what the agent printed last is the only account of it. */
  private end(exit: Exit | undefined, failure?: string): void {
    this.phase = "ended";
    this.keeper?.close();
    const how = exit?.signal ?? (exit ? `exit code ${exit.code}` : "Handbell lost its connection to it");
    if (exit && (exit.stopped || exit.code === 0)) this.closing.fire(undefined);
    else
      this.output.fire(
        `\r\n\x1b[0m\x1b[7m ${withoutControls(failure ?? `The agent has ended (${how}).`)} Press Enter to close this terminal. \x1b[0m\r\n`,
      );
  }
}
