import { existsSync } from "node:fs";
import { HandbellError, unlessItFails } from "../../platform/errors";
import { inspectConfig } from "../../protocol/config";
import type { UsageQuery, usageRequests } from "../../protocol/requests/usage";
import { sessionKey } from "../../protocol/session";
import type { UsageReport, UsageRow } from "../../protocol/usage";
import type { Transcript } from "../../transcripts/transcript-index";
import type { HubHandlers } from "../dispatcher";
import type { Services } from "../services";
import { followTranscriptOfTask } from "../task-transcripts";

type Dependencies = Pick<Services, "state" | "tracker" | "listing" | "tasks" | "worktreeRecords" | "reader">;

export function usageHandlers(services: Dependencies): HubHandlers<typeof usageRequests> {
  return { usage: (query) => usageOf(services, query), usageProgress: () => services.tracker.index.progress };
}

export async function usageOf(services: Dependencies, query: UsageQuery): Promise<UsageReport> {
  const { state, tracker, listing, tasks, worktreeRecords, reader } = services;
  const { index, catalog } = tracker;
  const withTitle = (row: UsageRow): UsageRow => {
    const transcript = row.agent ? catalog.withKey(sessionKey({ agent: row.agent, id: row.key })) : undefined;
    return transcript ? { ...row, title: listing.describe(transcript).title } : row;
  };

  if (!unlessItFails(() => new Intl.DateTimeFormat("en-US", { timeZone: query.timeZone })))
    throw new HandbellError("usage", `"${query.timeZone}" is not a time zone.`);
  for (const id of tasks.records.all.keys()) followTranscriptOfTask(services, id);
  await Promise.all([reader.run("loadPrices"), tracker.refresh()]);
  const { config } = inspectConfig(state);
  const { path, damagedPath } = index.responses;
  const worktrees = worktreeRecords.all.map(({ path, checkout }) => ({ path, checkout }));
  const count = async () => {
    await index.countAll();
    if (index.responses.failure) throw new HandbellError("failed", index.responses.failure);
    const counted = await reader.run("usageRows", { path, ownPrices: config.usage.prices, worktrees }, query);
    if (!counted) index.responses.setAside();
    return counted;
  };
  const { rows, total } = (await count()) ?? (await count()) ?? {};
  if (!rows || !total) throw new HandbellError("failed", `${path} was damaged twice in a row. Check the disk.`);
  const damage = `The record of usage was damaged, so sessions that were deleted before then are left out. Delete ${damagedPath} to silence this.`;
  const problems = [config.mistakes["usage.prices"] ?? [], existsSync(damagedPath) ? damage : []].flat();
  return { rows: rows.map(withTitle), total, limits: currentLimits(catalog.topLevel), problems };
}

/** The latest that each of the agents' homes has heard, unless it has reset since. */
function currentLimits(transcripts: Transcript[]): UsageReport["limits"] {
  const seenAt = ({ limits }: Transcript) => limits?.[0]?.seenAt ?? "";
  const now = new Date().toISOString();
  return [...Map.groupBy(transcripts.filter(seenAt), ({ home }) => home).values()].flatMap((its) => {
    const { agent, limits = [] } = its.reduce((a, b) => (seenAt(b) > seenAt(a) ? b : a));
    return limits.filter(({ resetsAt = now }) => resetsAt >= now).map((limit) => ({ ...limit, agent: agent.id }));
  });
}
