import { HandbellError } from "../../platform/errors";
import { poll } from "../../platform/scheduling";
import type { Dialog } from "../../protocol/session";
import { keyOf, type Listing, type SessionName } from "../listing";
import type { Tracker } from "../tracker";
import { notOurs } from "./adoption";
import { AWAY, type DrivenTerminals, settled, TURN_START_TIMEOUT_MS } from "./driven-terminals";
import type { KeptTerminal } from "./kept-terminal";
import type { PromptDelivery } from "./prompt-delivery";
import { dialogIn, pickOption } from "./typing";

const START_TIMEOUT_MS = 90_000;
const ID_TIMEOUT_MS = 10_000;
const INTERRUPT_TIMEOUT_MS = 4000;
const INTERRUPT_TRIES = 3;

/** Starts, answers, interrupts and stops a session under a keeper. */
export class Driving {
  constructor(
    private readonly tracker: Tracker,
    private readonly listing: Listing,
    private readonly terminals: DrivenTerminals,
    private readonly delivery: PromptDelivery,
  ) {}

  /** Resolves once the agent takes keys and its opening prompt is in, or it shows a dialog. */
  async waitUntilUp(terminal: KeptTerminal): Promise<void> {
    const isUp = () => terminal.upSince && (terminal.reading.state === "needs-input" || terminal.waiting.length === 0);
    const isSettled = () => terminal.end || isUp() || this.terminals.liveOf(terminal)?.isIllegible;
    await poll(() => Boolean(isSettled()), START_TIMEOUT_MS);
    if (terminal.end) {
      await this.tracker.terminals.gone(terminal);
      const { exit, lastText = "" } = terminal.end;
      const how = exit?.signal ?? `exit code ${exit?.code ?? "unknown"}`;
      throw new HandbellError(
        "failed",
        `${terminal.agent.label} ended as it started (${how}).\n${lastText.slice(-2000)}`.trim(),
      );
    }
    await this.terminals.oneAtATime(terminal, () => settled(terminal));
    const hasId = async () => {
      await this.tracker.refresh();
      return Boolean(terminal.claim.sessionId || terminal.end || terminal.reading.state === "needs-input");
    };
    await poll(hasId, ID_TIMEOUT_MS, 100);
  }

  async dialog(name: SessionName): Promise<Dialog> {
    const { question, options, hasMore } = dialogIn(await this.askingTerminalOf(name));
    return { question, options, hasMore };
  }

  async answer(name: SessionName, option: string, question?: string): Promise<string> {
    const terminal = await this.askingTerminalOf(name);
    return this.terminals.oneAtATime(terminal, () => pickOption(terminal, option, question));
  }

  /** With `withdraws`, it gives back the queued messages. */
  interrupt(name: SessionName, withdraws = false): Promise<string[]> {
    const terminal = this.terminals.terminalOf(name);
    const onlySubagentsWork = () => this.tracker.live.get(keyOf(name))?.onlySubagentsWork;
    const isOver = () => this.terminals.stateOf(terminal) === "ready" || Boolean(terminal.end || onlySubagentsWork());
    return this.terminals.oneAtATime(terminal, async () => {
      const { keystrokes } = await terminal.look();
      if (!isOver() && this.terminals.isAway(terminal))
        throw new HandbellError("refused", `${AWAY}. Go back to it there.`);
      if (onlySubagentsWork())
        throw new HandbellError(
          "refused",
          "Only its own helpers are working, and they cannot be interrupted. Stop the session to end them.",
        );
      if (!isOver() && !terminal.hasDraft) terminal.interruptedAt = keystrokes;
      for (let tries = 0; tries < INTERRUPT_TRIES && !isOver(); tries++) {
        await terminal.keeper.request("type", { data: terminal.agent.terminal.keys.interrupt });
        await this.tracker.changes.until(isOver, INTERRUPT_TIMEOUT_MS);
      }
      if (!isOver())
        throw new HandbellError(
          "failed",
          `${terminal.agent.label} did not end its turn. Look at its terminal, or stop it.`,
        );
      // Nothing else is typed into this terminal until this job is over.
      return this.delivery.afterInterruption(name, terminal, withdraws);
    });
  }

  output(name: SessionName): Promise<string> {
    return this.terminals.terminalOf(name).keeper.request("text", {});
  }

  async stop(name: SessionName): Promise<void> {
    const terminal = this.terminals.terminalOf(name);
    if (terminal.claim.isViewer) throw notOurs(this.listing.describe(name));
    await this.end(terminal);
  }

  /** Ends the agent if nothing would be lost by that; otherwise says what would. */
  async closeIfDone(name: SessionName): Promise<string | undefined> {
    const terminal = this.terminals.terminalOf(name);
    const { viewers } = await terminal.look();
    const live = this.tracker.live.get(keyOf(name));
    const reasons = {
      "is still working": live?.state === "working" && terminal.upSince,
      "is asking you something": live?.state === "needs-input",
      "holds a draft": terminal.hasDraft,
      "has a message waiting": terminal.waiting.length > 0,
      "runs a background job": live?.record?.hasBackgroundJob || terminal.reading.hasBackgroundJob,
    };
    const reason = terminal.claim.isViewer ? undefined : Object.entries(reasons).find(([, holds]) => holds)?.[0];
    if (viewers > 0) return reason ?? "is open in another terminal";
    if (!reason) await this.end(terminal);
    return reason;
  }

  private async end(terminal: KeptTerminal): Promise<void> {
    const inBackground = [...this.tracker.live.values()].filter(({ owner }) => owner.kind === "background");
    const spare = inBackground.flatMap(({ owner }) => owner.pid ?? []);
    await terminal.keeper.request("stop", { spare }).catch((error) => {
      if (!terminal.end) throw error;
    });
    await this.tracker.terminals.gone(terminal);
    await this.tracker.refresh();
  }

  /** The agent's own record may tell of a dialog a moment before it is drawn. */
  private async askingTerminalOf(name: SessionName): Promise<KeptTerminal> {
    const terminal = this.terminals.terminalOf(name);
    const { keystrokes } = await terminal.look();
    if (this.terminals.isAway(terminal)) throw new HandbellError("refused", `${AWAY}. Go back to it there.`);
    const { dialogKey } = terminal.reading;
    if (dialogKey) await terminal.keeper.request("type", { data: dialogKey, keystrokes });
    if (this.terminals.stateOf(terminal) === "needs-input")
      await terminal.changes.until(() => terminal.reading.dialog, TURN_START_TIMEOUT_MS);
    return terminal;
  }
}
