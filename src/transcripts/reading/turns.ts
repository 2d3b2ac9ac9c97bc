import { createHash } from "node:crypto";
import { COMPACTED, INTERRUPTED } from "../../agents/conversation";
import type { Edit } from "../../agents/edits";
import { type Entry, isShown } from "../../protocol/conversation";
import { MAX_PROMPT_OF_A_TURN } from "../../protocol/turns/turn";
import type { TranscriptAddress } from "../sources";
import { mergeInto, OpenConversation } from "./open-conversation";

/** How to know the prompt that Handbell typed among those of a transcript. */
export interface TypedPrompt {
  digest: string;
  typedAt: number;
  /** When Handbell next typed into that terminal. */
  nextTypedAt?: number;
}

/** What a transcript has of one turn. It may be running still. */
export interface RecordedTurn {
  startedAt: number;
  /** `call` and `prompt` are what it stops at if it has come to no end. */
  last: "answer" | "error" | "interruption" | "call" | "prompt";
  /** The answer, or the error. */
  text?: string;
  /** Another turn has begun, so this one is over. */
  isFollowed: boolean;
}

type Entries = Entry<Edit>[];

/** Agents change the spaces in a prompt, and Handbell takes control characters out and puts spaces of no width in. */
export function digestOfPrompt(text: string): string {
  return createHash("sha256")
    .update(text.replace(/[\s\p{Cc}\u200b]/gu, ""))
    .digest("hex");
}

export async function readTurnOf(address: TranscriptAddress, typed: TypedPrompt): Promise<RecordedTurn | undefined> {
  const { digest, typedAt, nextTypedAt = Number.POSITIVE_INFINITY } = typed;
  const isNew = ({ at = 0 }: Entry<Edit>) => at >= typedAt;
  // One old entry proves nothing, since an agent may write its history again.
  const tail = await readTail(address, (_, earliest) => earliest.length > 0 && !earliest.some(isNew));
  const entries = tail.filter(isNew);
  const prompts = entries.filter((entry) => entry.kind === "prompt");
  const isBeforeNext = ({ at = 0 }: Entry<Edit>) => at < nextTypedAt;
  // An agent records a command or a template as what it stands for.
  const prompt =
    prompts.find((entry) => entry.kind === "prompt" && digestOfPrompt(entry.text) === digest) ??
    prompts.find(isBeforeNext);
  if (!prompt) return undefined;

  const later = entries.slice(entries.indexOf(prompt) + 1);
  // What a person types during a turn is taken in after a call, or in place of the first response, and the turn goes on.
  const isMidTurn = (index: number) => {
    const before = lastBefore(later, index);
    return before ? before.kind === "call" : !isOwnCommand(prompt);
  };
  const end = later.findIndex((entry, index) => entry.kind === "prompt" && !(isBeforeNext(entry) && isMidTurn(index)));
  return { ...endingOf(end === -1 ? later : later.slice(0, end)), startedAt: prompt.at ?? 0, isFollowed: end !== -1 };
}

export async function readLastTurn(address: TranscriptAddress): Promise<RecordedTurn | undefined> {
  const entries = await readTail(address, (tail) => startOfLastTurn(tail) !== -1);
  const start = startOfLastTurn(entries);
  if (start === -1) return undefined;
  return { ...endingOf(entries.slice(start + 1)), startedAt: entries[start]?.at ?? 0, isFollowed: false };
}

/** `isLatest` unless the conversation has gone on since. */
export async function readLastAnswer(
  address: TranscriptAddress,
): Promise<{ text: string; isLatest: boolean } | undefined> {
  const endIn = (entries: Entries) => entries.findLastIndex(({ kind }) => kind === "answer") + 1;
  const isWhole = (tail: Entries) => tail.slice(0, endIn(tail)).some(({ kind }) => kind !== "answer");
  const entries = await readTail(address, isWhole);
  const { text } = endingOf(entries.slice(0, endIn(entries)));
  const isLatest = endingOf(entries.slice(startOfLastTurn(entries) + 1)).last === "answer";
  return text === undefined ? undefined : { text, isLatest };
}

/** The start of each prompt, oldest first. */
export async function readPrompts(address: TranscriptAddress): Promise<{ text: string; at: number }[]> {
  const prompts = new Map<string, { text: string; at: number }>();
  await OpenConversation.with(address, async (conversation) => {
    conversation.wantsResults = () => false;
    for await (const entry of conversation.entries())
      if (entry.kind === "prompt" && !prompts.has(entry.id))
        prompts.set(entry.id, { text: entry.text.slice(0, MAX_PROMPT_OF_A_TURN).toWellFormed(), at: entry.at ?? 0 });
  });
  return [...prompts.values()];
}

/** Reads backwards until it has enough. `earliest` is the part of `tail` that was read last. */
function readTail(
  address: TranscriptAddress,
  isEnough: (tail: Entries, earliest: Entries) => boolean,
): Promise<Entries> {
  return OpenConversation.with(address, async (conversation) => {
    conversation.wantsResults = () => false;
    let tail: Entries = [];
    for await (const { entries } of conversation.backwards(conversation.transcript.end)) {
      const earliest = entries.filter(isShown).map(withoutDetails);
      tail = earliest.concat(tail);
      if (isEnough(tail, earliest)) break;
    }
    return [...mergeInto(new Map(), tail).values()];
  });
}

function withoutDetails(entry: Entry<Edit>): Entry<Edit> {
  return entry.kind === "call" ? { kind: "call", id: entry.id, offset: entry.offset, at: entry.at } : entry;
}

/** A command of the agent's own, such as `/exit`, is a turn only if the model did something for it. */
function startOfLastTurn(entries: Entries): number {
  const lastDeed = entries.findLastIndex(isDeed);
  return entries.findLastIndex((entry, index) => entry.kind === "prompt" && (index < lastDeed || !isOwnCommand(entry)));
}

function lastBefore(entries: Entries, index: number): Entry<Edit> | undefined {
  return entries.slice(0, index).findLast((entry) => entry.kind !== "prompt" && !isCompaction(entry));
}

function endingOf(turn: Entries): Pick<RecordedTurn, "last" | "text"> {
  const entries = turn.filter((entry) => !isCompaction(entry));
  const index = entries.findLastIndex(
    (entry) => isDeed(entry) || (entry.kind === "note" && entry.text === INTERRUPTED),
  );
  const last = entries[index];
  if (last?.kind === "answer") {
    const start = entries.slice(0, index).findLastIndex(({ kind }) => kind !== "answer") + 1;
    const texts = entries.slice(start, index + 1).flatMap((entry) => (entry.kind === "answer" ? entry.text : []));
    return { last: "answer", text: texts.join("\n\n") };
  }
  if (last?.kind === "note") return last.isError ? { last: "error", text: last.text } : { last: "interruption" };
  return { last: last ? "call" : "prompt" };
}

/** Something that the model did, or failed to do. */
function isDeed(entry: Entry<Edit>): boolean {
  return entry.kind === "note" ? entry.isError === true : entry.kind !== "prompt";
}

function isOwnCommand(entry: Entry<Edit>): boolean {
  return entry.kind === "prompt" && /^[/!]/.test(entry.text);
}

function isCompaction(entry: Entry<Edit>): boolean {
  return entry.kind === "note" && entry.text === COMPACTED;
}
