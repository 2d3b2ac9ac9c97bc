import { type Fields, fieldsOf, numberOf, stringOf } from "../../../platform/json";
import { jobTitleOf } from "../../job-title";
import type { Folded, ModelResponse, Turn } from "../../transcript-format";
import type { Cursor, FullReading } from "../../transcript-source";
import { turnFailureOf } from "../../turn-failure";
import { errorIn, goesOnAfter, modelOf, promptIn, tokensIn } from "../messages";
import type { Select } from "./connection";
import { messageFields, outline, wholeMessage } from "./message-rows";
import { sessionRow } from "./session-rows";

type Digest = Folded<"title" | "model" | "turn" | "updatedAt">;

/** Of the messages that have settled. */
export interface Progress extends Digest {
  cursor: Cursor;
  /** The id of the message before the cursor. An undo deletes messages. */
  seam?: string;
}

export function readSession(select: Select, id: string, earlier?: Progress): FullReading<Progress> | undefined {
  const row = sessionRow(select, id);
  if (!row) return undefined;
  const { ids, settled } = outline(select, id);
  const {
    cursor,
    seam: _,
    ...digest
  } = earlier && earlier.seam === ids[earlier.cursor - 1] ? earlier : ({ cursor: 0 } as Progress);
  const responses: ModelResponse[] = [];
  const fold = (messageId: string) => {
    const message = messageFields(select, messageId);
    const { created, completed } = fieldsOf(message.time);
    const at = numberOf(completed ?? created);
    if (at === undefined) return;
    Object.assign(digest, { updatedAt: at, turn: { ...turnAfter(message, at), at } });
    if (message.role === "user") digest.title ??= jobTitleOf(promptIn(wholeMessage(select, messageId).record.parts));
    digest.model = modelOf(message) ?? digest.model;
    if (completed) responses.push(responseIn(message, at));
  };
  const reached = Math.max(cursor, settled);
  ids.slice(cursor, reached).forEach(fold);
  const progress = { ...digest, cursor: reached, seam: ids[reached - 1] };
  ids.slice(reached).forEach(fold);
  const { size, modifiedAt, bornAt, summary } = row;
  const title = (summary.title && jobTitleOf(summary.title)) ?? digest.title;
  return { size, modifiedAt, bornAt, progress, responses, summary: { ...summary, ...digest, title } };
}

function turnAfter({ time, error, finish }: Fields, at: number): Omit<Turn, "at"> {
  const { isAbort, message, status } = errorIn(error);
  if (error && !isAbort) {
    const failure = turnFailureOf(message, at, { isLimit: status === 429 });
    return { state: "ready", finished: true, failure, detail: `API error: ${failure.message}` };
  }
  if (!error && (!fieldsOf(time).completed || goesOnAfter(finish))) return { state: "working" };
  // A command that the user has run is stored as a response that has no finish.
  return { state: "ready", finished: !error && finish !== undefined };
}

function responseIn({ time, modelID, providerID, tokens, cost }: Fields, at: number): ModelResponse {
  // A fork gives its copies new ids, and keeps all else.
  const id = JSON.stringify([time, modelID, tokens]);
  return {
    id,
    at,
    model: stringOf(modelID),
    provider: stringOf(providerID),
    costUsd: numberOf(cost) || undefined,
    ...tokensIn(tokens),
  };
}
