import { type Command, Option } from "commander";
import { HandbellError } from "../platform/errors";
import { grouped } from "../platform/text";
import type { HubClient } from "../protocol/client";
import { localTimeZone, startOfDay } from "../protocol/dates";
import {
  COST_MARKS,
  describeCost,
  describeLimit,
  describeUnpriced,
  GROUPINGS,
  type Grouping,
  PERIODS,
  sumOf,
  TOKEN_KINDS,
  type Usage,
  type UsageReport,
  type UsageRow,
} from "../protocol/usage";
import { ALL_HOSTS_OPTION } from "./hosts/chosen-host";
import { withHub } from "./hub-access";
import { withProgress } from "./index-progress";
import { print, shortPath, table, tell, tellOnce } from "./output";

const FIGURES = ["INPUT", "OUTPUT", "CACHE READ", "CACHE WRITE", "COST"];

export function addUsageCommand(program: Command): void {
  program
    .command("usage")
    .description("add up the tokens and the cost of all agents, their helpers and tasks")
    .addOption(new Option("--by <grouping>", "what each row stands for").choices(GROUPINGS).default("day"))
    .option("--since <date>", "the first day to count: 2026-11-30, today, yesterday, or 7d for seven days ago")
    .option("--until <date>", "the last day to count")
    .option(...ALL_HOSTS_OPTION)
    .action(
      async (
        { by, allHosts, ...days }: { by: Grouping; since?: string; until?: string; allHosts?: boolean },
        command: Command,
      ) => {
        const since = days.since === undefined ? undefined : startOfDay(days.since);
        const before = days.until === undefined ? undefined : startOfDay(days.until, 1);
        if (since !== undefined && before !== undefined && since >= before)
          throw new HandbellError("usage", `--since ${days.since} is later than --until ${days.until}.`);
        const count = (hub: HubClient) => hub.request("usage", { by, since, before, timeZone: localTimeZone() });
        const [here, answers] = await Promise.all([
          withHub((hub) => withProgress("Counting", () => hub.request("usageProgress", {}), count(hub))),
          allHosts ? (await import("./hosts/all-hosts")).askAllHosts(count) : [],
        ]);
        const { problems, ...report } = allHosts
          ? joined([here, ...answers.flatMap(({ value }) => value ?? [])], by)
          : here;
        problems.forEach(tellOnce);
        if (report.rows.length === 0 && !command.optsWithGlobals().json) tell("No usage was found.");
        print(command, report, () => describeReport(report, by));
      },
    );
}

function joined(reports: UsageReport[], by: Grouping): UsageReport {
  const rows = reports.flatMap((report) => report.rows);
  const isPeriod = PERIODS.some((period) => period === by);
  return {
    rows: rows.sort((a, b) => (isPeriod ? a.key.localeCompare(b.key) : (b.costUsd ?? 0) - (a.costUsd ?? 0))),
    total: sumOf(reports.map(({ total }) => total)),
    limits: reports.flatMap(({ limits }) => limits),
    problems: reports.flatMap(({ problems }) => problems),
  };
}

function describeReport({ rows, total, limits }: Omit<UsageReport, "problems">, by: Grouping): string {
  const hosts = rows.some(({ host }) => host) ? ["HOST"] : [];
  const names = [
    ...(by === "session" ? ["SESSION", "AGENT", "TITLE"] : [by === "week" ? "WEEK OF" : by.toUpperCase()]),
    ...hosts,
  ];
  const namesOf = ({ key, agent = "", title = "(its transcript is gone)", host }: UsageRow) =>
    by === "session" ? [key, agent, title] : [by === "project" ? (host ? key : shortPath(key)) || "unknown" : key];
  const figuresOf = (usage: Usage) => [...TOKEN_KINDS.map((kind) => grouped(usage[kind])), describeCost(usage)];
  const lines = [
    ...rows.map((row) => [...namesOf(row), ...hosts.map(() => row.host ?? ""), ...figuresOf(row)]),
    [...names.map((_, column) => (column === 0 ? "Total" : "")), ...figuresOf(total)],
  ];
  const paragraphs = [
    rows.length > 0 && table([...names, ...FIGURES], lines, { figuresFrom: names.length }),
    /[~+]/.test(describeCost(total)) && COST_MARKS,
    describeUnpriced(total),
    limits
      .map((limit) => describeLimit(limit.host ? `${limit.agent} on ${limit.host}` : limit.agent, limit))
      .join("\n"),
  ];
  return paragraphs.filter(Boolean).join("\n\n");
}
