import { AGENTS } from "../agents";
import type { Agent, OwnerRecord } from "../agents/agent";
import { realPath } from "../platform/files";
import { lineageOf, type ProcessInfo, processes } from "../platform/processes";
import type { StateFolder } from "../platform/state-folder";
import { sessionKey } from "../protocol/session";
import type { AgentHomes } from "../transcripts/agent-homes";
import type { Catalog } from "../transcripts/catalog";
import type { HookReport, HookReports } from "./hook-reports";
import type { KeptTerminal } from "./terminals/kept-terminal";
import { type UnexplainedProcess, unexplainedAmong } from "./unexplained-processes";

/** A command that has run this long was not merely a hook. */
const COMMAND_AGE_MS = 1000;

/** A task's hold on its session. */
export interface TaskClaim {
  id: string;
  agent: string;
  sessionId?: string;
  pid?: number;
}

/** Who holds a session, with each source that knows something of it. */
export interface Ownership {
  agent: Agent;
  id: string;
  home?: string;
  record?: OwnerRecord;
  /** The record's process and those above it. */
  lineage: ProcessInfo[];
  terminal?: KeptTerminal;
  task?: TaskClaim;
  ranCommandSinceAsking?: boolean;
}

export interface Survey {
  ownerships: Map<string, Ownership>;
  unexplainedProcesses: UnexplainedProcess[];
}

export interface Sources {
  state: StateFolder;
  homes: AgentHomes;
  hookReports: HookReports;
  terminals: KeptTerminal[];
  tasks: TaskClaim[];
  catalog: Catalog;
}

/** Looks at every agent's records, hooks and processes to learn who owns what. */
export async function surveyOwners(sources: Sources, fresh: boolean): Promise<Survey> {
  const running = await processes.list(fresh);
  const ownerships = new Map<string, Ownership>();
  const unexplainedProcesses: UnexplainedProcess[] = [];
  for (const agent of AGENTS) {
    const recorded = await recordedOwnerships(agent, sources, fresh);
    followHandovers(recorded, sources.terminals);
    const terminals = sources.terminals.filter((terminal) => terminal.agent === agent && !terminal.claim.isViewer);
    const tasks = sources.tasks.filter((task) => task.agent === agent.id);
    const ours = [
      ...terminals.map((terminal) => ownershipOfTerminal(terminal, recorded, sources)),
      ...tasks.flatMap((task) => (task.sessionId ? [{ agent, id: task.sessionId, lineage: [], task }] : [])),
    ];
    const doubtful = recorded.filter(({ record }) => record?.doubt);
    const certain = recorded.filter(({ record }) => !record?.doubt);
    // Where two processes have one session, the later in this list is shown.
    for (const ownership of [...doubtful, ...certain, ...ours] as Ownership[]) {
      const report = sources.hookReports.get(agent, ownership.id);
      const isShared = recorded.some(
        ({ id, record }) => id !== ownership.id && record?.process?.pid === report?.process.pid,
      );
      ownership.ranCommandSinceAsking = await ranCommandSince(report, running, isShared);
      ownerships.set(sessionKey({ agent: agent.id, id: ownership.id }), ownership);
    }
    const owners = [
      ...certain.flatMap(({ record }) => record?.process ?? []),
      ...sources.hookReports.subagentProcesses,
    ];
    const unexplained = await unexplainedAmong(running, agent, { owners, terminals: sources.terminals, tasks });
    unexplainedProcesses.push(...unexplained);
  }
  return { ownerships, unexplainedProcesses };
}

async function recordedOwnerships(agent: Agent, sources: Sources, fresh: boolean): Promise<Ownership[]> {
  const { state, homes, hookReports, catalog } = sources;
  const { ownership } = agent;
  const found = ownership
    ? await Promise.all(
        homes
          .of(agent)
          .map(async (home) => (await ownership.owners(home, { state, fresh })).map((record) => ({ home, record }))),
      )
    : [hookReports.current(agent).map((report) => ({ home: undefined, record: recordFrom(report) }))];
  const all = found.flat();
  const isUnexplained = ({ mayBeInternal, sessionId, process, since = 0 }: OwnerRecord) =>
    mayBeInternal &&
    !catalog.get(agent, sessionId) &&
    all.some(({ record }) => record.process?.pid === process?.pid && (record.since ?? 0) < since);
  return Promise.all(
    all
      .filter(({ record }) => !isUnexplained(record))
      .map(async ({ home, record: told }) => {
        // Windows does not say who holds a lock, but the session's hooks do.
        const process = told.process ?? (told.doubt ? undefined : hookReports.get(agent, told.sessionId)?.process);
        const lineage = process ? await lineageOf(process.pid) : [];
        return { agent, home, record: { ...told, process }, id: told.sessionId, lineage };
      }),
  );
}

function followHandovers(recorded: Ownership[], terminals: KeptTerminal[]): void {
  for (const { id, record, lineage } of recorded) {
    if (!record?.handedTo) continue;
    const isItsAgent = (terminal: KeptTerminal) => lineage.some(({ pid }) => pid === terminal.record?.agent?.pid);
    const isItsSession = ({ claim }: KeptTerminal) => claim.isViewer || claim.sessionId === id;
    terminals.find((terminal) => isItsAgent(terminal) && isItsSession(terminal))?.becomeViewerOf(record.handedTo);
  }
}

function recordFrom({ sessionId, process, cwd, headless }: HookReport): OwnerRecord {
  return { sessionId, process, cwd: cwd && realPath(cwd), kind: headless ? "headless" : "terminal" };
}

/** The terminal's agent may sit below a wrapper, and may have started others of its kind: the nearest record is its own. */
function ownershipOfTerminal(terminal: KeptTerminal, recorded: Ownership[], sources: Sources): Ownership {
  const { hookReports, catalog } = sources;
  const { agent } = terminal;
  const depthOf = ({ lineage }: Ownership) => lineage.findIndex(({ pid }) => pid === terminal.record?.agent?.pid);
  const activeAt = ({ id, record }: Ownership) => {
    const report = hookReports.get(agent, id);
    return report?.hasEnded ? 0 : Math.max(report?.turn.at ?? 0, record?.since ?? 0);
  };
  const isCandidate = (ownership: Ownership) =>
    depthOf(ownership) !== -1 &&
    ownership.record?.kind === "terminal" &&
    !ownership.record.isOffScreen &&
    !catalog.get(agent, ownership.id)?.parentId;
  const [nearest] = recorded.filter(isCandidate).sort((a, b) => depthOf(a) - depthOf(b) || activeAt(b) - activeAt(a));
  if (nearest?.record?.isUnnamed) {
    terminal.unbind();
    // It is listed once, under the name that the terminal goes by.
    nearest.id = terminal.sessionId;
  } else if (nearest) terminal.bind(nearest.id);
  const own = nearest?.id === terminal.sessionId ? nearest : { lineage: [] };
  return { ...own, agent, id: terminal.sessionId, home: terminal.claim.home, terminal };
}

/**
 * No hook tells that a prompt was approved until the tool has finished, but the tool's process does.
 * Where one process runs several sessions, only a command whose environment names this one counts.
 */
async function ranCommandSince(report: HookReport | undefined, running: ProcessInfo[], isShared: boolean) {
  if (report?.turn.state !== "needs-input") return false;
  const commands = running.filter(
    ({ parentPid, startedAt }) =>
      parentPid === report.process.pid && startedAt > report.turn.at && Date.now() - startedAt > COMMAND_AGE_MS,
  );
  if (!isShared) return commands.length > 0;
  const environments = await Promise.all(commands.map(({ pid }) => processes.environmentOf(pid)));
  return environments.some((env) => Object.values(env ?? {}).includes(report.sessionId));
}
