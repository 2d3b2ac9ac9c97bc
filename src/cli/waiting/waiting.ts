import { type Command, InvalidArgumentError } from "commander";
import { awakeSince, setAwakeTimeout, watchForSleep } from "../../platform/awake-time";
import { HandbellError } from "../../platform/errors";
import type { HubClient } from "../../protocol/client";
import type { Patience } from "../../protocol/requests/waiting";
import { askingEachHub } from "../../protocol/task-waiting";
import type { WaitResult } from "../../protocol/waiting";
import { chosenHost } from "../hosts/chosen-host";
import { openHub } from "../hub-access";
import { EXIT_CODES, tell } from "../output";

const UNIT_MS: Record<string, number> = { "": 1000, ms: 1, s: 1000, m: 60_000, h: 3_600_000 };
/** The hub keeps the time. This is for one that has to start first, or that does not answer. */
const OVERTIME_MS = 10_000;

export interface WaitOptions {
  /** In milliseconds. */
  timeout?: number;
  keepWaiting?: boolean;
}

export type Ask<Result = WaitResult> = (hub: HubClient, patience: Patience) => Promise<Result>;

export function withWaitOptions(command: Command): Command {
  return command
    .option(
      "--timeout <time>",
      "stop waiting after this many seconds, or such as 5m, and exit 1; the work goes on",
      milliseconds,
    )
    .option("--keep-waiting", "if a question is in the way, say so and wait on, rather than exit 3");
}

export function refuseWaitOptions(command: Command): void {
  const { timeout, keepWaiting } = command.opts<WaitOptions>();
  if (timeout !== undefined || keepWaiting)
    throw new HandbellError("usage", `${keepWaiting ? "--keep-waiting" : "--timeout"} goes only with --wait.`);
}

/** One command's waiting, which outlasts any hub. */
export class Waiting {
  private readonly startedAt = Date.now();
  /** Shared, or each of a hundred waits would start a hub when one is lost. */
  private connection: Promise<HubClient> | undefined;
  private isStopping = false;
  private isOver = false;

  private constructor(private readonly options: WaitOptions) {}

  /** The time runs from this call. */
  static async with<Result>(options: WaitOptions, use: (waiting: Waiting) => Promise<Result>): Promise<Result> {
    const { timeout } = options;
    if (timeout !== undefined) watchForSleep();
    const cancelOvertime = timeout === undefined ? undefined : setAwakeTimeout(giveUpOnHub, timeout + OVERTIME_MS);
    const waiting = new Waiting(options);
    try {
      return await use(waiting);
    } finally {
      cancelOvertime?.();
      waiting.isOver = true;
      await waiting.hangUp();
    }
  }

  /** A question that ends one wait ends the others too, each with how things stand then. */
  async for<Result extends WaitResult>(ask: Ask<Result>): Promise<Result> {
    const { keepWaiting } = this.options;
    let knownQuestion: string | undefined;
    const askOnce = async () => ask(await this.hub(), { timeoutMs: this.timeLeft, knownQuestion });
    const result = await askingEachHub(askOnce, (found) => {
      if (found.outcome !== "question" || !keepWaiting) return true;
      knownQuestion = found.question?.summary;
      tell(describeQuestion(found));
      return false;
    });
    if (result.outcome === "question" && !this.isStopping) {
      this.isStopping = true;
      // The others then ask again, with no time left.
      await this.hangUp();
    }
    return result;
  }

  private get timeLeft(): number | undefined {
    const { timeout } = this.options;
    if (this.isStopping) return 0;
    return timeout === undefined ? undefined : Math.max(0, Math.round(timeout - awakeSince(this.startedAt)));
  }

  private hub(): Promise<HubClient> {
    if (this.isOver) throw new HandbellError("failed", "Nobody is waiting any more.");
    const forget = () => {
      this.connection = undefined;
    };
    this.connection ??= openHub().then(
      (hub) => {
        hub.onClose(forget);
        return hub;
      },
      (error) => {
        forget();
        throw error;
      },
    );
    return this.connection;
  }

  private async hangUp(): Promise<void> {
    (await this.connection?.catch(() => undefined))?.close();
  }
}

/** Says what kept each from completing, and sets the exit code. A question counts first, as the one thing left to act on. */
export function concludeWith(results: WaitResult[]): void {
  const isAsked = results.some(({ outcome }) => outcome === "question");
  for (const result of results) {
    const { kind, id, outcome, error, question, queued } = result;
    if (outcome === "timeout" && !isAsked) tell(`Timed out: ${kind} ${id} is not done.`);
    if (question) tell(describeQuestion(result));
    if (error) tell(kind === "session" && results.length > 1 ? `Session ${id}: ${error}` : error);
    if (queued) tell(`The message is still queued. To take it back: handbell withdraw ${id}`);
  }
  if (isAsked) process.exitCode = EXIT_CODES.refused;
  else if (results.some(({ outcome }) => outcome !== "completed")) process.exitCode = EXIT_CODES.failed;
}

function describeQuestion({ kind, id, question }: WaitResult): string {
  const { id: questionId, summary = "" } = question ?? {};
  if (!questionId) return `Session ${id} needs you. ${summary}\n  To look: handbell attach ${id}`;
  return `A question is in the way of ${kind} ${id}: ${summary}\n  To see how to answer it: handbell questions ${questionId}`;
}

function giveUpOnHub(): never {
  tell(`Timed out: ${chosenHost() ?? "Handbell's background process"} has not answered.`);
  process.exit(EXIT_CODES.failed);
}

function milliseconds(text: string): number {
  const [, amount, unit = ""] = /^(\d{0,9}\.?\d{1,9})(ms|s|m|h)?$/.exec(text) ?? [];
  if (!amount) throw new InvalidArgumentError("It must be a number of seconds, or a time such as 90s, 5m or 2h.");
  return Math.min(Number(amount) * (UNIT_MS[unit] ?? 0), Number.MAX_SAFE_INTEGER);
}
