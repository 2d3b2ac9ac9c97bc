import { type Fields, stringOf } from "../../../platform/json";
import { WRITING_TOOLS } from "../../../protocol/policy";
import { excerptOf } from "../../shell-reads";
import { promptIn } from "../messages";
import { toolOf } from "../tools";
import type { CallInput } from "./api";
import type { Line } from "./line";

/** Asks the hub before each write, adds its rules to prompts and results, and tells it when the model has had them. */
export class Holds {
  /** The sessions whose model has yet to read something of Handbell's. */
  private readonly owingReceipts = new Set<string>();
  /** By session, what ends its waits for a review or a check. */
  private readonly waits = new Map<string, AbortController>();

  constructor(private readonly line: Line) {}

  async addToPrompt(sessionID: string, message: Fields, parts: Fields[]): Promise<void> {
    const text = stringOf((await this.line.ask(sessionID, "prompt", { prompt: promptIn(parts) }))?.text);
    // Parts are in the order of their ids.
    const id = `${parts.at(-1)?.id ?? "prt_"}z`;
    if (text) parts.push({ id, sessionID, messageID: message.id, type: "text", text, synthetic: true });
  }

  /** Why the call must not run, if it must not. */
  async beforeCall({ tool, sessionID }: CallInput, input: Fields): Promise<string | undefined> {
    if (tool !== "bash" && !WRITING_TOOLS.includes(toolOf(tool))) return undefined;
    const signal = this.signalOf(sessionID);
    const reason = stringOf((await this.line.ask(sessionID, "tool_call", { tool, input }, { signal }))?.reason);
    if (reason) this.owingReceipts.add(sessionID);
    return reason;
  }

  async addToResult(
    { tool, sessionID, args }: CallInput & { args: Fields },
    result: { output?: string },
  ): Promise<void> {
    if (tool !== "bash" && tool !== "read" && !WRITING_TOOLS.includes(toolOf(tool))) return;
    const output = tool === "bash" ? result.output : excerptOf(args, result.output);
    const answer = await this.line.ask(
      sessionID,
      "tool_result",
      { tool, input: args, output },
      { signal: this.signalOf(sessionID) },
    );
    if (!stringOf(answer?.text)) return;
    result.output = `${result.output ?? ""}\n\n${answer?.text}`;
    this.owingReceipts.add(sessionID);
  }

  async beforeRequest(sessionID: string): Promise<void> {
    if (this.owingReceipts.delete(sessionID)) await this.line.ask(sessionID, "request");
  }

  endWaits(sessionID: string): void {
    this.waits.get(sessionID)?.abort();
    this.waits.delete(sessionID);
  }

  private signalOf(sessionID: string): AbortSignal {
    const waits = this.waits.get(sessionID) ?? new AbortController();
    this.waits.set(sessionID, waits);
    return waits.signal;
  }
}
