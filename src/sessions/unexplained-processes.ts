import type { Agent } from "../agents/agent";
import { isProbe } from "../agents/probes";
import { realPath } from "../platform/files";
import { type ProcessInfo, processes } from "../platform/processes";
import { checkoutOf } from "../platform/repository";
import type { Transcript } from "../transcripts/transcript-index";
import { workspaceOf } from "../transcripts/workspace-scope";
import type { KeptTerminal } from "./terminals/kept-terminal";

const WRAPPER_START_MS = 2000;

/** A process of an agent that is not known to own any one session. */
export interface UnexplainedProcess {
  agent: Agent;
  process: ProcessInfo;
  /** Each is absent where the system does not tell. */
  folder?: string;
  home?: string;
  /** Whether it offers the sessions of a folder other than its own. */
  reaches?(cwd: string | undefined): boolean;
  /** Handbell started it, on a known session, but would not hear if the user switched to another. */
  isOurs: boolean;
}

interface Accounts {
  owners: ProcessInfo[];
  terminals: KeptTerminal[];
  tasks: { pid?: number }[];
}

/** Whether each of the agent's processes says what it owns, wherever and however it was started. */
export function recordsEveryOwner({ ownership }: Agent): boolean {
  return ownership !== undefined && !ownership.needsHooks;
}

export async function unexplainedAmong(
  running: ProcessInfo[],
  agent: Agent,
  { owners, terminals, tasks }: Accounts,
): Promise<UnexplainedProcess[]> {
  const isAccountedFor = (info: ProcessInfo) =>
    owners.some((owner) => owner.pid === info.pid || isWrapperOf(owner, info, agent));
  const isOrUnder = (info: ProcessInfo, pid: number | undefined) => info.pid === pid || info.parentPid === pid;
  const unexplainedProcesses: UnexplainedProcess[] = [];
  for (const info of running) {
    if (!agent.program.isProcess(info.command) || isAccountedFor(info) || isProbe(info, running)) continue;
    if (tasks.some((task) => isOrUnder(info, task.pid))) continue;
    const terminal = terminals.find(({ record }) => isOrUnder(info, record?.agent?.pid));
    if (terminal && (recordsEveryOwner(agent) || !terminal.upSince)) continue;
    const [folder, env] = await Promise.all([processes.folderOf(info.pid), processes.environmentOf(info.pid)]);
    // One that has ended since it was listed has no folder either, and would cast doubt on the sessions of every folder.
    if (folder === undefined && !(await processes.find(info.pid))?.command) continue;
    const home = env && agent.homeIn(env);
    const reaches =
      folder && agent.program.opensWholeRepository ? workspaceOf([checkoutOf(folder) ?? folder]) : undefined;
    unexplainedProcesses.push({ agent, process: info, folder, home, reaches, isOurs: terminal !== undefined });
  }
  return unexplainedProcesses;
}

/**
 * An agent may run as a wrapper and its child, and only the child is named. But a process that goes by the agent's bare
 * name, and had run for a while when it started another, has a session of its own.
 */
function isWrapperOf(child: ProcessInfo, parent: ProcessInfo, agent: Agent): boolean {
  const isAgentProper = parent.command === agent.program.name && child.startedAt - parent.startedAt > WRAPPER_START_MS;
  return child.parentPid === parent.pid && !isAgentProper;
}

/** Why a session that nobody is known to own may be owned all the same. */
export function doubtAbout(
  transcript: Transcript,
  unexplainedProcesses: UnexplainedProcess[],
  realFolder: (path: string) => string,
): string | undefined {
  const { agent, id, cwd, modifiedAt } = transcript;
  const unexplained = unexplainedProcesses.find(({ agent: its, process, folder, home, isOurs, reaches }) => {
    if (its !== agent) return false;
    // An agent that keeps records has none while it starts, or while it asks whether to trust the folder.
    const isNamed = process.command.includes(id) && !/\bfork\b/.test(process.command);
    if (recordsEveryOwner(agent) || (isNamed && !isOurs)) return isNamed;
    const isInFolder = folder === undefined || reaches?.(cwd) || (cwd !== undefined && realFolder(cwd) === folder);
    const isWrittenSince = modifiedAt >= process.startedAt;
    if (isOurs) return isInFolder && isWrittenSince;
    return isInFolder || (isWrittenSince && (home === undefined || realPath(home) === realPath(transcript.home)));
  });
  return (
    unexplained &&
    `${agent.label} is running (pid ${unexplained.process.pid}) and has not said which session it has open`
  );
}
