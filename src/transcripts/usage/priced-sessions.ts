import type { DatabaseSync } from "node:sqlite";
import type { Config } from "../../protocol/config";
import { parseSessionKey } from "../../protocol/session";
import { type Rates, TOKEN_KINDS, type Tokens } from "../../protocol/usage";
import { ListPrices } from "./list-prices";
import type { ResponseFigures } from "./response-rows";

/** Every time zone's midnight falls on one. */
export const QUARTER_HOUR_MS = 900_000;
const UNKNOWN_MODEL = "unknown model";

export type OwnPrices = Config["usage"]["prices"];

/** What one session asked of one model in a quarter of an hour. */
export interface Spending extends Tokens {
  at: number;
  model: string;
  reportedCostUsd: number;
  estimatedCostUsd: number;
  hasPriced: boolean;
  hasUnpriced: boolean;
}

export interface PricedSession {
  agent: string;
  id: string;
  cwd: string;
  parent?: string;
  revision: number;
  /** For `PricedSessions.spendingsIn`. As plain numbers, a long history takes a third of the room. */
  figures: number[];
}

type SessionRow = { number: number; key: string; revision: number } & Record<"parent" | "cwd" | "rates", string | null>;

const FIGURES_OF_A_SPENDING = 9;
const [HAS_PRICED, HAS_UNPRICED] = [1, 2];

/** The stored responses, priced and summed. Only the sessions that have changed are read again. */
export class PricedSessions {
  private readonly sessions = new Map<string, PricedSession>();
  private readonly listPrices = new ListPrices();
  private readonly models: string[] = [];
  private readonly modelNumbers = new Map<string, number>();
  private basis = "";

  read(database: DatabaseSync, ownPrices: OwnPrices): ReadonlyMap<string, PricedSession> {
    const ratesIn = (rates: unknown) => Object.entries<Rates>(JSON.parse(String(rates ?? "{}")));
    // For a session that tells of none itself, as while it runs. The earliest stay the same.
    const latestFirst = "SELECT rates FROM sessions WHERE rates NOT NULL GROUP BY rates ORDER BY min(lastAt) DESC";
    const firstRates = new Map<string, Rates>();
    for (const { rates } of database.prepare(latestFirst).iterate())
      for (const [model, its] of ratesIn(rates)) firstRates.set(model, its);
    const basis = JSON.stringify([
      database.prepare("SELECT id FROM identity").get(),
      ownPrices,
      [...firstRates].sort(),
    ]);
    if (basis !== this.basis) this.sessions.clear();
    this.basis = basis;

    const responsesOf = database.prepare(
      "SELECT at, model, provider, input, output, cacheRead, cacheWrite, cacheWriteHour, costUsd FROM responses WHERE session = ?",
    );
    responsesOf.setReturnArrays(true);
    const sessions = database.prepare("SELECT number, key, revision, parent, cwd, rates FROM sessions");
    for (const row of sessions.iterate()) {
      const { number, key, revision, parent, cwd, rates } = row as SessionRow;
      if (this.sessions.get(key)?.revision === revision) continue;
      const responses = responsesOf.all(number) as unknown as ResponseFigures[];
      const spendings = this.spendingsOf(responses, ownPrices, new Map([...firstRates, ...ratesIn(rates)]));
      const { agent, id } = parseSessionKey(key);
      const figures = this.figuresOf(spendings);
      this.sessions.set(key, { agent, id, cwd: cwd ?? "", parent: parent ?? undefined, revision, figures });
    }
    return this.sessions;
  }

  *spendingsIn({ figures }: PricedSession): Generator<Spending> {
    for (let start = 0; start < figures.length; start += FIGURES_OF_A_SPENDING) {
      const figure = (index: number) => figures[start + index] ?? 0;
      yield {
        at: figure(0),
        model: this.models[figure(1)] ?? UNKNOWN_MODEL,
        input: figure(2),
        output: figure(3),
        cacheRead: figure(4),
        cacheWrite: figure(5),
        reportedCostUsd: figure(6),
        estimatedCostUsd: figure(7),
        hasPriced: (figure(8) & HAS_PRICED) !== 0,
        hasUnpriced: (figure(8) & HAS_UNPRICED) !== 0,
      };
    }
  }

  private figuresOf(spendings: Spending[]): number[] {
    const figures: number[] = [];
    for (const { at, model, input, output, cacheRead, cacheWrite, ...costs } of spendings) {
      const modelNumber = this.modelNumbers.get(model) ?? this.models.push(model) - 1;
      this.modelNumbers.set(model, modelNumber);
      const pricing = (costs.hasPriced ? HAS_PRICED : 0) | (costs.hasUnpriced ? HAS_UNPRICED : 0);
      figures.push(at, modelNumber, input, output, cacheRead, cacheWrite);
      figures.push(costs.reportedCostUsd, costs.estimatedCostUsd, pricing);
    }
    // A list that has grown keeps room for more.
    return figures.slice();
  }

  private spendingsOf(responses: ResponseFigures[], ownPrices: OwnPrices, agentsRates: Map<string, Rates>): Spending[] {
    const spendings = new Map<number, Spending[]>();
    const hasOwnPrices = Object.keys(ownPrices).length > 0;
    for (const [time, model, provider, input, output, cacheRead, cacheWrite, cacheWriteHour, costUsd] of responses) {
      const [at, name] = [time - (time % QUARTER_HOUR_MS), model || UNKNOWN_MODEL];
      const ofTime = spendings.get(at) ?? [];
      let spending = ofTime.find((one) => one.model === name);
      if (!spending) {
        spending = nothingSpent(at, name);
        spendings.set(at, [...ofTime, spending]);
      }
      const response = { input, output, cacheRead, cacheWrite, cacheWriteHour };
      for (const kind of TOKEN_KINDS) spending[kind] += response[kind];

      const own = hasOwnPrices
        ? (ownRatesOf(ownPrices, `${provider}/${model}`) ?? ownRatesOf(ownPrices, model))
        : undefined;
      const isReported = !own && costUsd !== null;
      const rates = isReported
        ? undefined
        : (own ??
          this.listPrices.ratesOf(model, provider, at, input + cacheRead + cacheWrite) ??
          agentsRates.get(model));
      if (isReported) spending.reportedCostUsd += costUsd;
      if (rates) spending.estimatedCostUsd += costOf(response, rates);
      spending[isReported || rates ? "hasPriced" : "hasUnpriced"] = true;
    }
    return [...spendings.values()].flat();
  }
}

function nothingSpent(at: number, model: string): Spending {
  const costs = { reportedCostUsd: 0, estimatedCostUsd: 0, hasPriced: false, hasUnpriced: false };
  return { at, model, input: 0, output: 0, cacheRead: 0, cacheWrite: 0, ...costs };
}

function ownRatesOf(prices: OwnPrices, model: string): Rates | undefined {
  const price = Object.hasOwn(prices, model) ? prices[model] : undefined;
  if (!price) return undefined;
  const { input, output, cacheRead = input, cacheWrite = input, cacheWriteHour = cacheWrite } = price;
  return { input, output, cacheRead, cacheWrite, cacheWriteHour };
}

/** The tokens that were cached for an hour are a part of `cacheWrite`. */
function costOf(tokens: Rates, rates: Rates): number {
  const usual = TOKEN_KINDS.reduce((sum, kind) => sum + tokens[kind] * rates[kind], 0);
  return (usual + tokens.cacheWriteHour * (rates.cacheWriteHour - rates.cacheWrite)) / 1e6;
}
