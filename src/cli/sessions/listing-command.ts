import { existsSync } from "node:fs";
import { createRequire } from "node:module";
import { resolve } from "node:path";
import type { Command } from "commander";
import type { listBeforeHubStarts } from "../../hub/first-listing-main";
import { age, localTime } from "../../platform/text";
import { type HubClient, reachHub } from "../../protocol/client";
import { lastSighting, noteSighting, outOfReach } from "../../protocol/hosts/last-seen";
import { isOfProjects, projectsIn } from "../../protocol/hosts/projects";
import type { SessionPage, SessionQuery } from "../../protocol/requests/sessions";
import { describeFailure, describeQueue, type Session } from "../../protocol/session";
import { describeCheckState } from "../../protocol/turns/check";
import { Reader } from "../../transcripts/reading/reader";
import { clientOptions } from "../client-options";
import { ALL_HOSTS_OPTION, chosenHost } from "../hosts/chosen-host";
import { withHub } from "../hub-access";
import { print, shortPath, table, tell, tellOnce } from "../output";

export function addListingCommand(program: Command): void {
  program
    .command("sessions")
    .description("list all sessions, newest first")
    .option("--live", "only those that are running")
    .option("--agent <agent>", "only this agent's")
    .option("--here", "only those in this folder, below it or in its other worktrees")
    .option(...ALL_HOSTS_OPTION)
    .action(async ({ live, agent, here, allHosts }, command: Command) => {
      const folders = here ? [resolve(".")] : undefined;
      const query = {
        fresh: true,
        order: "newest" as const,
        active: live,
        agent,
        ...(chosenHost() === undefined ? { folders } : { projects: folders && projectsIn(folders) }),
      };
      const own = allHosts || chosenHost() !== undefined ? undefined : await listWithNoHub(query);
      const [page, remote] = await Promise.all([
        own ?? withHub((hub) => listBy(hub, query)),
        allHosts ? listOnHosts(query) : [],
      ]);
      const { problems } = page;
      const sessions = allHosts
        ? page.sessions.concat(remote).sort((a, b) => b.updatedAt.localeCompare(a.updatedAt))
        : page.sessions;
      problems.forEach(tellOnce);
      print(command, sessions, () => sessionTable(sessions, live || agent || here));
      // The index has set timers for work that is now the hub's.
      if (own) process.stdout.write("", () => process.stderr.write("", () => process.exit()));
    });
}

async function listBy(hub: HubClient, query: SessionQuery): Promise<SessionPage> {
  const earlier: Session[] = [];
  hub.onNotice("someSessions", ({ sessions }) => earlier.push(...sessions));
  const page = await hub.request("sessions", { ...query, inBatches: true });
  return { ...page, sessions: earlier.concat(page.sessions) };
}

/** A host that is out of reach gives those that it had when it was last seen. */
async function listOnHosts({ folders, ...query }: SessionQuery): Promise<Session[]> {
  const { state } = clientOptions();
  const projects = folders && projectsIn(folders);
  const isWanted = ({ agent, cwd }: Session) =>
    (!query.agent || agent === query.agent) && (!projects || isOfProjects(cwd, projects));
  const answers = await (await import("../hosts/all-hosts")).askAllHosts((hub) => listBy(hub, query));
  return answers
    .flatMap(({ host, version, value, isRefused }) => {
      value?.problems.forEach(tellOnce);
      if (value && !query.active && !query.agent)
        noteSighting(state, host, { at: new Date().toISOString(), version, sessions: value.sessions });
      const sighting = value || isRefused || query.active ? undefined : lastSighting(state, host);
      return value?.sessions ?? sighting?.sessions.map((session) => outOfReach(session, host, sighting.at)) ?? [];
    })
    .filter(isWanted);
}

/** Nothing where the hub must be asked, which also puts any failure into words. */
async function listWithNoHub(query: SessionQuery): Promise<SessionPage | undefined> {
  // There, looking at processes takes far longer than starting a hub.
  if (process.platform === "win32") return undefined;
  const options = clientOptions();
  const hub = await reachHub(options.state);
  if (hub) return void hub.close();
  // Node calls its SQLite experimental.
  process.removeAllListeners("warning");
  // With no index there is much to look at, and a second thread takes as long to start as the rest does to load.
  const reader = existsSync(options.state.file("index.db"))
    ? undefined
    : new Reader(options.state.file("search.db"), () => {});
  try {
    reader?.run("glanceAtEach", []).catch(() => {});
    // A bundle of its own, so that no other command loads it.
    const list: typeof listBeforeHubStarts = createRequire(__filename)("./first-listing.js").listBeforeHubStarts;
    return await list(options, query, reader);
  } catch {
    return undefined;
  }
}

function sessionTable(sessions: Session[], isFiltered?: boolean): string {
  if (sessions.length === 0) tell(isFiltered ? "No session matches." : "No sessions yet.");
  const stateOf = ({ state, failure }: Session) => (failure && state === "ready" ? "failed" : state);
  const noteOn = (one: Session) =>
    [
      one.lastSeenAt && `last seen ${localTime(one.lastSeenAt).slice(0, -3)}`,
      one.pinned && "pinned",
      one.archived && "archived",
      one.muted && "muted",
      describeCheckState(one.checkState),
      one.failure ? describeFailure(one.failure) : describeQueue(one),
    ]
      .filter(Boolean)
      .join(", ");
  const rows = sessions.map((one) => [
    one.id,
    one.agent,
    stateOf(one),
    age(one.updatedAt),
    one.title,
    shortPath(one.cwd, one.host),
    noteOn(one),
  ]);
  const header = ["ID", "AGENT", "STATE", "AGE", "TITLE", "FOLDER", sessions.some(noteOn) ? "NOTE" : ""];
  return rows.length > 0 ? table(header, rows) : "";
}
