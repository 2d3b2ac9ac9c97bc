import { fieldsOf, parseRecord, stringOf } from "../platform/json";
import { oneLine } from "../platform/text";
import type { TurnFailure } from "../protocol/session";
import { resetTimeIn } from "./reset-time";

const MAX_MESSAGE_CHARACTERS = 300;
const LIMIT =
  /\b(usage|rate|session|weekly|hour|spend(ing)?)[ _-]limit|\b(hit|reached) your [\w ]*limit|quota|too many requests|\b429\b/i;

/** Why a turn failed, from the agent's words at the time `at`, and from whatever it recorded beside them. */
export function turnFailureOf(
  words: string,
  at: number,
  recorded: { isLimit?: boolean; resetsAtSeconds?: number } = {},
): TurnFailure {
  const start = words.slice(0, 4000);
  const message = oneLine(start.replace(/^API Error: |\|\d{10}$/gi, ""), MAX_MESSAGE_CHARACTERS);
  if (!recorded.isLimit && !LIMIT.test(start)) return { kind: "api-error", message };
  const resetsAt = recorded.resetsAtSeconds ? recorded.resetsAtSeconds * 1000 : resetTimeIn(start, at);
  return { kind: "usage-limit", message, resetsAt: (resetsAt && new Date(resetsAt).toJSON()) || undefined };
}

/** Agents pass on a provider's JSON as it came, some after words of their own, which are kept. */
export function errorText(error: string): string {
  const body = parseRecord(error.slice(error.indexOf("{"))) ?? {};
  const message = stringOf(fieldsOf(body.error).message ?? body.message);
  return message ? `${error.slice(0, error.indexOf("{"))}${message}` : error;
}
