import { within } from "../../platform/awake-time";
import type { Environment } from "../../platform/environment";
import { HandbellError, messageOf } from "../../platform/errors";
import { hasEnded, type Task } from "../../protocol/task";
import { type Entrant, type Keeping, latestOfEntrants, type Race } from "../../protocol/worktrees/race";
import type { LandingWish } from "../../protocol/worktrees/worktree";
import { QUARTER_HOUR_MS } from "../../transcripts/usage/priced-sessions";
import { usageOf } from "../handlers/usage";
import type { Services } from "../services";

/** The first count of a long history takes minutes. */
const PRICING_MS = 3000;

type Dependencies = Pick<Services, "races" | "worktrees" | "overview"> & Parameters<typeof usageOf>[0];

export async function compareEntrants(
  services: Dependencies,
  id: string,
  figures: "counted" | "followed",
  env: Environment,
): Promise<Race> {
  const { races, worktrees, overview } = services;
  const all = races.tasksOf(id);
  const latest = latestOfEntrants(all);
  const recordOf = ({ cwd }: Task) => worktrees.records.holding(cwd);
  const open = latest.flatMap((task) => recordOf(task) ?? []).filter(({ isRemoved }) => !isRemoved);
  const [listed, estimates] = await Promise.all([overview.list(open, figures, env), estimatesFor(services, all)]);
  const entrants = latest.map((task): Entrant => {
    const its = all.filter(({ entrant }) => entrant === task.entrant);
    const record = recordOf(task);
    const [reported, estimate] = [sumOf(its.map(({ costUsd }) => costUsd)), estimates.get(task.sessionId ?? "")];
    return {
      name: task.entrant ?? task.agent,
      task,
      worktree: listed.find((one) => one.id === record?.id),
      worktreeId: record?.id,
      fate: record?.landed ? "kept" : record?.isRemoved ? "discarded" : undefined,
      seconds: sumOf(its.map(secondsOf)),
      tokens: sumOf(its.map(({ tokens }) => tokens)),
      costUsd: reported || estimate,
      isCostEstimated: (!reported && estimate !== undefined) || undefined,
    };
  });
  const [first] = all.toSorted((a, b) => a.createdAt.localeCompare(b.createdAt));
  return { id, description: first?.description ?? "", entrants };
}

/** Lands the worktree first, so that a refusal leaves the whole race as it was. */
export async function keepEntrant(
  services: Dependencies,
  id: string,
  wish: LandingWish,
  env: Environment,
): Promise<Keeping> {
  const { races, worktrees, tasks } = services;
  const isIn = ({ cwd }: Task) => worktrees.records.holding(cwd)?.id === id;
  const race = [...tasks.records.all.values()].find(({ task }) => task.race && isIn(task))?.task.race;
  if (!race)
    throw new HandbellError("usage", `The worktree ${id} is in no race. To apply it: handbell worktree apply ${id}`);
  return races.oneAtATime(race, async () => {
    const { files, wasApplied } = await worktrees.changes(id, env, wish.again);
    if (files.length === 0 && !wasApplied)
      throw new HandbellError(
        "refused",
        "This entrant has changed nothing, so there is nothing to keep. The race stays as it is.",
      );
    const application = await worktrees.apply(id, env, wish);
    return { ...application, ...(await discardOthers(services, race, id, env)) };
  });
}

async function discardOthers({ races, worktrees, tasks }: Dependencies, race: string, id: string, env: Environment) {
  const others = new Set(races.tasksOf(race).flatMap(({ worktree }) => (worktree && worktree !== id ? worktree : [])));
  const keeping: Pick<Keeping, "discarded" | "problems"> = { discarded: [], problems: [] };
  const endTasksIn = (other: string) =>
    Promise.all(tasks.records.inWorktree(other).map(({ task }) => tasks.cancel(task)));
  await Promise.allSettled([...others].map(endTasksIn));
  for (const other of others)
    await worktrees.discard(other, env, { force: true }).then(
      () => keeping.discarded.push(other),
      (error) => keeping.problems.push(`The worktree ${other} was not discarded: ${messageOf(error)}`),
    );
  return keeping;
}

/** From list prices, by the session's id, for agents that report no cost. */
async function estimatesFor(services: Dependencies, tasks: Task[]): Promise<Map<string, number>> {
  if (!tasks.some(({ state, tokens, costUsd }) => hasEnded(state) && tokens && !costUsd)) return new Map();
  // Spending is dated by the start of its quarter hour.
  const since = Math.min(...tasks.map(({ createdAt }) => Date.parse(createdAt))) - QUARTER_HOUR_MS;
  const counting = usageOf(services, { by: "session", since, timeZone: "UTC" }).catch(() => undefined);
  const { rows = [] } = (await within(PRICING_MS, counting)) ?? {};
  return new Map(rows.flatMap(({ key, costUsd }) => (costUsd === null ? [] : [[key, costUsd]])));
}

function secondsOf({ startedAt, endedAt }: Task): number | undefined {
  return startedAt
    ? Math.floor(((endedAt ? Date.parse(endedAt) : Date.now()) - Date.parse(startedAt)) / 1000)
    : undefined;
}

function sumOf(amounts: (number | undefined)[]): number | undefined {
  return amounts.reduce((sum, amount) => (amount === undefined ? sum : (sum ?? 0) + amount), undefined);
}
