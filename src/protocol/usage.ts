import { age, localTime } from "../platform/text";

export const PERIODS = ["day", "week", "month"] as const;
export const SPLITS = ["agent", "model", "project"] as const;
export const GROUPINGS = [...PERIODS, ...SPLITS, "session"] as const;
export type Grouping = (typeof GROUPINGS)[number];
export type Split = (typeof SPLITS)[number];

export const TOKEN_KINDS = ["input", "output", "cacheRead", "cacheWrite"] as const;
/** `input` leaves out what was read from the cache or written to it. `output` includes reasoning. */
export type Tokens = Record<(typeof TOKEN_KINDS)[number], number>;

/** In dollars for a million tokens. `cacheWriteHour` is for a cache that is kept for an hour. */
export type Rates = Tokens & { cacheWriteHour: number };

export interface Usage extends Tokens {
  /** The next two together. Null if no price is known for any of these tokens. */
  costUsd: number | null;
  reportedCostUsd: number;
  estimatedCostUsd: number;
  /** The models whose tokens are counted, but whose cost is left out since it is not known. */
  unpricedModels: string[];
}

export interface UsageRow extends Usage {
  key: string;
  /** Of a session. It has no title once its transcript is gone. */
  agent?: string;
  cwd?: string;
  title?: string;
  /** The SSH host that it is of. */
  host?: string;
  /** With a split: the row's share of each agent, model or project. */
  parts?: UsageRow[];
}

/** How much of a subscription's allowance is used, as an agent last heard. */
export interface PlanLimit {
  windowMinutes?: number;
  usedPercent: number;
  resetsAt?: string;
  seenAt: string;
}

export interface UsageReport {
  rows: UsageRow[];
  total: Usage;
  limits: (PlanLimit & { agent: string; host?: string })[];
  problems: string[];
}

export function totalTokensOf({ input, output, cacheRead, cacheWrite }: Tokens): number {
  return input + output + cacheRead + cacheWrite;
}

export function sumOf(parts: Usage[]): Usage {
  const sum = (field: Exclude<keyof Usage, "unpricedModels">) =>
    parts.reduce((total, part) => total + (part[field] ?? 0), 0);
  const used = parts.filter((part) => totalTokensOf(part) > 0);
  return {
    ...{ input: sum("input"), output: sum("output"), cacheRead: sum("cacheRead"), cacheWrite: sum("cacheWrite") },
    costUsd: used.length > 0 && used.every(({ costUsd }) => costUsd === null) ? null : sum("costUsd"),
    reportedCostUsd: sum("reportedCostUsd"),
    estimatedCostUsd: sum("estimatedCostUsd"),
    unpricedModels: [...new Set(parts.flatMap(({ unpricedModels }) => unpricedModels))],
  };
}

export const COST_MARKS = '"~" marks an estimate from list prices. "+" means that some tokens have no known price.';

/** "$1.20" if the agent said so, "~$1.20" if any of it is estimated, and "~$1.20+" if some of it is left out. */
export function describeCost({ costUsd, estimatedCostUsd, unpricedModels }: Usage): string {
  if (costUsd === null) return "unknown";
  const amount = costUsd.toFixed(costUsd > 0 && costUsd < 0.01 ? 4 : 2);
  return `${estimatedCostUsd > 0 ? "~" : ""}$${amount}${unpricedModels.length > 0 ? "+" : ""}`;
}

export function describeUnpriced({ unpricedModels }: Usage): string | undefined {
  if (unpricedModels.length === 0) return undefined;
  return `No price is known for ${unpricedModels.join(", ")}. You can give one in the setting handbell.usage.prices.`;
}

export function describeLimit(agent: string, { windowMinutes = 0, usedPercent, resetsAt, seenAt }: PlanLimit): string {
  const hours = Math.round(windowMinutes / 60);
  const span = hours >= 24 ? `${Math.round(hours / 24)}-day ` : hours > 0 ? `${hours}-hour ` : "";
  const when = age(seenAt) === "now" ? "just now" : `${age(seenAt)} ago`;
  const reset = resetsAt ? ` It resets at ${localTime(resetsAt).slice(0, -3)}.` : "";
  return `${agent} had used ${Math.round(usedPercent)}% of its ${span}limit ${when}.${reset}`;
}
