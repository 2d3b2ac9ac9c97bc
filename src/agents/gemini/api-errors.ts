import { fieldsOf, parseRecord, stringOf } from "../../platform/json";
import { oneLine } from "../../platform/text";
import type { ProviderFailure } from "../../protocol/task";
import { failureOfStatus } from "../headless";

/** Gemini quotes the provider's whole JSON answer. */
export function apiMessageIn(text: string): string {
  const inner = text.replace(/^\[API Error: (.*)\][^\]]*$/s, "$1");
  const quoted = fieldsOf(parseRecord(inner.slice(inner.indexOf("{"), inner.lastIndexOf("}") + 1))?.error);
  return oneLine(stringOf(quoted.message) ?? inner, 400);
}

export function failureIn(text: string): ProviderFailure | undefined {
  // The Gemini API answers a wrong key with 400.
  if (/API_KEY_INVALID|API key (not valid|expired)/.test(text)) return "auth";
  const status = /\b(?:with status|status:|code\\*"?:) ?(\d{3})\b/.exec(text)?.[1];
  if (status) return failureOfStatus(Number(status));
  if (/QuotaError|RESOURCE_EXHAUSTED/.test(text)) return "rate-limit";
  return /fetch failed|\bE(CONN\w+|NOTFOUND|TIMEDOUT|AI_AGAIN)\b/.test(text) ? "network" : undefined;
}
