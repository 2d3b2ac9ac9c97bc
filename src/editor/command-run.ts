import { AsyncLocalStorage } from "node:async_hooks";
import type { Drafts } from "./drafts";

const current = new AsyncLocalStorage<CommandRun>();

/** One run of a command, which all that it calls can find. What the user types for it is a draft until it succeeds. */
export class CommandRun {
  private readonly caller = CommandRun.current;
  private typed: string[] = [];
  private hasFailed = false;
  private isOver = false;

  constructor(
    readonly drafts: Drafts,
    /** Runs the command again, as it was called. */
    readonly repeat: () => unknown,
    readonly isFromRow = false,
  ) {}

  /** A notification's button may be pressed long after the run that showed it, and is no part of that. */
  static get current(): CommandRun | undefined {
    const run = current.getStore();
    return run?.isOver ? undefined : run;
  }

  async perform<Result>(command: () => Result): Promise<Result> {
    try {
      const result = await current.run(this, command);
      if (!this.hasFailed) for (const text of this.typed) this.drafts.forget(text);
      return result;
    } finally {
      this.isOver = true;
    }
  }

  noteTyped(question: string, text: string): void {
    this.drafts.keep(question, text);
    if (text.trim()) this.typed.push(text);
  }

  /** For text that was typed earlier, and comes as an argument. */
  noteGiven(text: string): void {
    this.typed.push(text);
  }

  /** For text that has reached its agent, whatever becomes of this command. */
  noteUsed(text: string): void {
    this.drafts.forget(text);
    this.typed = this.typed.filter((other) => other !== text);
  }

  /** Keeps what was typed, for this command or for one that called it. Gives the text, and the run that asked for it. */
  fail(): { text: string; run: CommandRun } | undefined {
    this.hasFailed = true;
    const [ofCaller, text] = [this.caller?.fail(), this.typed.at(-1)];
    return ofCaller ?? (text === undefined ? undefined : { text, run: this });
  }
}
