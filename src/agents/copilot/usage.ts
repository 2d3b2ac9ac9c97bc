import { type Fields, fieldsOf, numberOf, stringOf, timeOf } from "../../platform/json";
import type { Tokens } from "../../protocol/usage";
import type { ModelResponse } from "../transcript-format";

export interface UsageDigest {
  hasUsageRecords?: boolean;
  /** By model, what the last `session.shutdown` gave as the session's totals. */
  totals?: Record<string, Tokens>;
}

/** Older versions record no single responses, only the totals so far when a process leaves the session. */
export function responsesIn(digest: UsageDigest, { type, data, id, timestamp }: Fields): ModelResponse[] {
  const at = timeOf(timestamp) ?? 0;
  if (type === "session.usage_record") {
    const usage = fieldsOf(fieldsOf(data).usage);
    digest.hasUsageRecords = true;
    return [{ id: String(id), at, model: stringOf(usage.model), ...tokensIn(usage) }];
  }
  if (type !== "session.shutdown" || digest.hasUsageRecords) return [];
  return Object.entries(fieldsOf(fieldsOf(data).modelMetrics)).map(([model, metrics]) => {
    const [now, before] = [tokensIn(fieldsOf(fieldsOf(metrics).usage)), digest.totals?.[model]];
    digest.totals = { ...digest.totals, [model]: now };
    const added = (kind: keyof Tokens) => Math.max(0, now[kind] - (before?.[kind] ?? 0));
    const [input, output] = [added("input"), added("output")];
    return {
      id: `${id} ${model}`,
      at,
      model,
      input,
      output,
      cacheRead: added("cacheRead"),
      cacheWrite: added("cacheWrite"),
    };
  });
}

/** Cached tokens are part of the input. */
function tokensIn(usage: Fields): Tokens {
  const amount = (kind: string) => numberOf(usage[`${kind}Tokens`]) ?? 0;
  const [cacheRead, cacheWrite] = [amount("cacheRead"), amount("cacheWrite")];
  return {
    input: Math.max(0, amount("input") - cacheRead - cacheWrite),
    output: amount("output"),
    cacheRead,
    cacheWrite,
  };
}
