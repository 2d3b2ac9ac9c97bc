import { isInside } from "../../platform/files";
import { isDamage, openDatabase } from "../../platform/sqlite";
import type { UsageQuery } from "../../protocol/requests/usage";
import {
  type Grouping,
  PERIODS,
  TOKEN_KINDS,
  totalTokensOf,
  type Usage,
  type UsageReport,
  type UsageRow,
} from "../../protocol/usage";
import { type OwnPrices, type PricedSession, PricedSessions, type Spending } from "./priced-sessions";

const MAX_NESTING = 8;
const DAY_MS = 86_400_000;

export interface UsageSources {
  path: string;
  ownPrices: OwnPrices;
  /** What was spent in a worktree counts for its checkout. */
  worktrees: { path: string; checkout: string }[];
}

interface Item {
  /** The top-level one. */
  session: PricedSession;
  project: string;
  spending: Spending;
}

type Group = string | PricedSession;

const pricedSessions = new PricedSessions();

/** Nothing if the store is damaged. */
export function usageRows(sources: UsageSources, query: UsageQuery): Pick<UsageReport, "rows" | "total"> | undefined {
  const { by, split, only, since = 0, before = Number.POSITIVE_INFINITY } = query;
  const keys = keysIn(query.timeZone);
  const sessions = sessionsIn(sources);
  if (!sessions) return undefined;
  const whole = new Sum();
  const partFor = (item: Item, grouping: Grouping, sum: Sum) =>
    sum.part(grouping === "session" ? item.session : keys[grouping](item));
  for (const item of itemsOf(sessions, sources.worktrees)) {
    const { spending } = item;
    if (spending.at < since || spending.at >= before || (only && keys[only.split](item) !== only.key)) continue;
    const row = partFor(item, by, whole);
    whole.add(spending);
    row.add(spending);
    if (split) partFor(item, split, row).add(spending);
  }
  const rowsOf = ({ parts = new Map<Group, Sum>() }: Sum, grouping: Grouping, further?: Grouping): UsageRow[] => {
    const rows = [...parts].map(([group, its]) => ({
      ...(typeof group === "string" ? { key: group } : { key: group.id, agent: group.agent, cwd: group.cwd }),
      ...its.usage,
      ...(further && { parts: rowsOf(its, further) }),
    }));
    return PERIODS.some((period) => period === grouping)
      ? rows.sort((a, b) => (a.key < b.key ? -1 : 1))
      : rows.sort((a, b) => (b.costUsd ?? 0) - (a.costUsd ?? 0) || totalTokensOf(b) - totalTokensOf(a));
  };
  return { rows: rowsOf(whole, by, split).slice(0, query.limit), total: whole.usage };
}

function sessionsIn({ path, ownPrices }: UsageSources): ReadonlyMap<string, PricedSession> | undefined {
  const database = openDatabase(path);
  try {
    // So that a response which moves to another session meanwhile is counted once.
    database.exec("BEGIN");
    return pricedSessions.read(database, ownPrices);
  } catch (error) {
    if (isDamage(error)) return undefined;
    throw error;
  } finally {
    database.close();
  }
}

function* itemsOf(sessions: ReadonlyMap<string, PricedSession>, worktrees: UsageSources["worktrees"]): Generator<Item> {
  const projects = new Map<string, string>();
  for (const own of sessions.values()) {
    let session = own;
    for (let depth = 0; session.parent && depth < MAX_NESTING; depth++)
      session = sessions.get(session.parent) ?? session;
    const { cwd } = session;
    const project = projects.get(cwd) ?? worktrees.find((one) => cwd && isInside(one.path, cwd))?.checkout ?? cwd;
    projects.set(cwd, project);
    for (const spending of pricedSessions.spendingsIn(own)) yield { session, project, spending };
  }
}

const daysByZone = new Map<string, (at: number) => string>();

function keysIn(timeZone: string): Record<Exclude<Grouping, "session">, (item: Item) => string> {
  const dayAt = daysByZone.get(timeZone) ?? rememberedDays(timeZone);
  daysByZone.set(timeZone, dayAt);
  const day = ({ spending }: Item) => dayAt(spending.at);
  return {
    day,
    week: (item) => mondayOf(day(item)),
    month: (item) => day(item).slice(0, 7),
    agent: ({ session }) => session.agent,
    model: ({ spending }) => spending.model,
    project: ({ project }) => project,
  };
}

function rememberedDays(timeZone: string): (at: number) => string {
  const format = new Intl.DateTimeFormat("en-US", { timeZone, year: "numeric", month: "2-digit", day: "2-digit" });
  const days = new Map<number, string>();
  return (at) => {
    const day = days.get(at) ?? format.format(at).replace(/(\d+)\/(\d+)\/(\d+)/, "$3-$1-$2");
    days.set(at, day);
    return day;
  };
}

function mondayOf(day: string): string {
  const date = new Date(day);
  return new Date(date.getTime() - ((date.getUTCDay() + 6) % 7) * DAY_MS).toISOString().slice(0, 10);
}

class Sum {
  parts: Map<Group, Sum> | undefined;
  private readonly tokens = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 };
  private reported = 0;
  private estimated = 0;
  private isAnyPriced = false;
  private unpriced: Set<string> | undefined;

  part(group: Group): Sum {
    this.parts ??= new Map();
    const part = this.parts.get(group) ?? new Sum();
    this.parts.set(group, part);
    return part;
  }

  add(spending: Spending): void {
    for (const kind of TOKEN_KINDS) this.tokens[kind] += spending[kind];
    this.reported += spending.reportedCostUsd;
    this.estimated += spending.estimatedCostUsd;
    this.isAnyPriced ||= spending.hasPriced;
    if (spending.hasUnpriced) this.unpriced = (this.unpriced ?? new Set<string>()).add(spending.model);
  }

  get usage(): Usage {
    const rounded = (dollars: number) => Math.round(dollars * 1e9) / 1e9;
    return {
      ...this.tokens,
      costUsd: this.isAnyPriced || !this.unpriced ? rounded(this.reported + this.estimated) : null,
      reportedCostUsd: rounded(this.reported),
      estimatedCostUsd: rounded(this.estimated),
      unpricedModels: [...(this.unpriced ?? [])].sort(),
    };
  }
}
