import { lstatSync } from "node:fs";
import { delimiter, join } from "node:path";
import type { Command } from "commander";
import { type Environment, userHome } from "../platform/environment";
import { unlessItFails } from "../platform/errors";
import { entriesOf, isInside, readText, realPath } from "../platform/files";
import type { StateFolder } from "../platform/state-folder";
import { compact, oneLine } from "../platform/text";
import type { HubClient } from "../protocol/client";
import type { HubStatus } from "../protocol/messages";
import { clientOptions } from "./client-options";
import { withLocalHub } from "./hub-access";
import { EXIT_CODES, print, shortPath, tell } from "./output";

/** What nobody could make again. */
const USERS_OWN: Record<string, string> = {
  "config.json": "your settings",
  agents: "your subagents",
  tasks: "the prompts, answers and logs of tasks",
  worktrees: "worktrees, and the copies of removed ones",
  replaced: "your earlier versions of files that Handbell changed",
  "usage.db": "what was spent, also in sessions that their agents have deleted",
  briefs: "the texts of hand-offs",
  "marks.json": "your pins, and your names for sessions",
};

type Report = Awaited<ReturnType<typeof disconnectAndSurvey>>;

export function addUninstallCommand(program: Command): void {
  program
    .command("uninstall")
    .description("disconnect all agents, and list what still runs and what is stored; it stops and deletes nothing")
    .action(async (_, command: Command) => {
      const report = await withLocalHub(disconnectAndSurvey);
      for (const { agent, error } of report.disconnected) if (error) tell(`${agent}: ${error}`);
      if (report.disconnected.some(({ error }) => error)) process.exitCode = EXIT_CODES.failed;
      print(command, report, describeReport);
    });
}

async function disconnectAndSurvey(hub: HubClient, { pid }: HubStatus) {
  const { state, env } = clientOptions();
  const disconnected = await hub.request("disconnect", {});
  const { sessions } = await hub.request("sessions", { active: true, fresh: true });
  const { tasks } = await hub.request("tasks", { limit: 0, brief: true });
  const worktrees = await hub.request("worktrees", {});
  const entries = entriesOf(state.path).map(({ name }) => ({
    path: state.file(name),
    bytes: bytesIn(state.file(name)),
    holds: USERS_OWN[name],
  }));
  return {
    disconnected,
    running: { hub: { pid }, sessions: sessions.filter(({ owner }) => owner?.keeper), tasks },
    stored: {
      folder: state.path,
      bytes: entries.reduce((sum, { bytes }) => sum + bytes, 0),
      entries,
      worktrees,
      shellCommands: shellCommandsOf(state, env),
    },
  };
}

function describeReport({ disconnected, running, stored }: Report): string {
  const section = (title: string, lines: string[]) =>
    lines.length > 0 ? [[title, ...lines.map((line) => `  ${line}`)].join("\n")] : [];
  const step = (command: string, about: string) => `handbell ${command}    # ${oneLine(about, 80)}`;
  const size = (bytes: number) => compact(bytes, [" B", " kB", " MB", " GB"]);
  const failed = disconnected.filter(({ error }) => error).map(({ agent }) => agent);
  return [
    failed.length > 0 ? `Still connected: ${failed.join(", ")}.` : "All agents are disconnected.",
    ...section(
      "Handbell's hooks were taken out of:",
      disconnected.flatMap(({ changed }) => changed.map((path) => shortPath(path))),
    ),
    ...section(
      "Worktrees that were neither applied nor discarded:",
      stored.worktrees.map(({ id, label }) => step(`worktree diff ${id}`, label)),
    ),
    ...section("Still running, and how to end each:", [
      ...running.sessions.map(({ id, agent, title }) => step(`stop ${id}`, `${agent}: ${title}`)),
      ...running.tasks.map(({ id, agent, description }) => step(`task cancel ${id}`, `${agent}: ${description}`)),
      step("hub stop", `the background process (pid ${running.hub.pid}); close VS Code first`),
    ]),
    ...section(`Stored in ${shortPath(stored.folder)} (${size(stored.bytes)}):`, [
      ...stored.entries.flatMap(({ path, bytes, holds }) =>
        holds && bytes > 0 ? `${shortPath(path)} (${size(bytes)}): ${holds}` : [],
      ),
      "Handbell's own code, indexes, records and logs",
    ]),
    ...section("Nothing was deleted, and your sessions stay where the agents keep them. To finish:", [
      "1. End what is still running.",
      '2. Uninstall the extension, or run "npm uninstall -g handbell".',
      `3. Delete ${[stored.folder, ...stored.shellCommands].map((path) => shortPath(path)).join(" and ")}.`,
    ]),
  ].join("\n\n");
}

/** Links are not followed, since what they lead to is not Handbell's. */
function bytesIn(path: string): number {
  const stats = unlessItFails(() => lstatSync(path));
  if (!stats?.isDirectory()) return stats?.size ?? 0;
  return entriesOf(path).reduce((sum, { name }) => sum + bytesIn(join(path, name)), 0);
}

/** The links and scripts elsewhere that would lead nowhere once the state folder is gone. */
function shellCommandsOf(state: StateFolder, env: Environment): string[] {
  const folders = new Set([join(userHome(env), ".local", "bin"), ...(env.PATH ?? env.Path ?? "").split(delimiter)]);
  return [...folders]
    .filter((folder) => folder && !isInside(state.path, realPath(folder)))
    .flatMap((folder) => {
      const [link, script] = [join(folder, "handbell"), join(folder, "handbell.cmd")];
      if (isInside(state.path, realPath(link))) return link;
      return unlessItFails(() => readText(script))?.includes(state.path) ? script : [];
    });
}
