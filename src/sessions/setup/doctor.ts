import type { Agent } from "../../agents/agent";
import { checkIfTimedOut } from "../../agents/probes";
import { findProgram, NotInstalled, outdatedness } from "../../agents/program";
import { askForVersion } from "../../agents/program-version";
import type { IntegrationSite, Program } from "../../agents/site";
import { expandHome } from "../../platform/environment";
import { messageOf } from "../../platform/errors";
import { isFolder } from "../../platform/files";
import { oneLine } from "../../platform/text";
import { type Config, settingsFor } from "../../protocol/config";
import type { AgentReport, Check } from "../../protocol/setup";
import type { Tracker } from "../tracker";
import { recordsEveryOwner } from "../unexplained-processes";

/** What was found of one agent, what works, and what to do about the rest. */
export async function examine(
  agent: Agent,
  site: IntegrationSite,
  { config, tracker, commonChecks }: { config: Config; tracker: Tracker; commonChecks: Check[] },
): Promise<AgentReport> {
  const connected = agent.integration.isConnected(site);
  const unexplainedProcesses = tracker.survey.unexplainedProcesses.filter(
    (unexplained) => unexplained.agent === agent && !recordsEveryOwner(agent),
  );
  const { version, check } = await examineProgram(agent, site, config);
  const checks: Check[] = [
    check,
    examineConnection(agent, connected),
    ...commonChecks,
    ...examineSettings(agent, site, config),
    ...((await agent.integration.check?.(site)) ?? []),
    ...unexplainedProcesses.map(
      ({ process }): Check => ({
        status: "note",
        finding: `Process ${process.pid} has not said which session it has open, so the sessions that it may have open cannot be adopted.`,
        remedy: connected
          ? "Restart it, so that it loads Handbell's hooks."
          : `Run "handbell connect ${agent.id}", then restart it.`,
      }),
    ),
    ...tracker.index
      .problems()
      .filter((problem) => problem.agent === agent.id)
      .map(({ message, hidesAll }): Check => ({ status: hidesAll ? "problem" : "note", finding: message })),
  ];
  return {
    agent: agent.id,
    label: agent.label,
    program: site.program?.path,
    version,
    configFolders: tracker.homes.of(agent),
    sessions: tracker.catalog.topLevel.filter((transcript) => transcript.agent === agent && !transcript.isEmpty).length,
    connected,
    checks,
  };
}

async function examineProgram(
  agent: Agent,
  { env }: IntegrationSite,
  config: Config,
): Promise<{ version?: string; check: Check }> {
  const settings = settingsFor(config, agent.id);
  let program: Program;
  try {
    program = await findProgram(agent, settings, env);
  } catch (error) {
    // Few people use every agent.
    return { check: { status: error instanceof NotInstalled ? "note" : "problem", finding: messageOf(error) } };
  }
  try {
    const version = await askForVersion(program, env);
    const outdated = outdatedness(agent, { ...program, version });
    if (outdated) return { version, check: { status: "problem", ...outdated } };
    if (version) return { version, check: { status: "ok", finding: `Version ${version} runs from ${program.path}.` } };
    const finding = `${program.path} does not tell its version. Handbell needs ${agent.program.lowestVersion} or later.`;
    return { check: { status: "note", finding } };
  } catch (error) {
    const timedOut = checkIfTimedOut(error);
    if (timedOut) return { version: program.version, check: timedOut };
    const finding = `${program.path} does not run: ${oneLine(messageOf(error), 400)}`;
    return {
      check: { status: "problem", finding, remedy: `Install it again (npm install -g ${agent.program.npmPackage}).` },
    };
  }
}

/** Values that are well formed, and cannot be what was meant. */
function examineSettings(agent: Agent, { env }: IntegrationSite, config: Config): Check[] {
  const { args, configFolders } = settingsFor(config, agent.id);
  const joined = args.filter((argument) => /^--?[\w-]+ /.test(argument));
  return [
    ...joined.map(
      (argument): Check => ({
        status: "problem",
        finding: `agents.${agent.id}.args has "${argument}", which ${agent.label} gets as one argument.`,
        remedy: `Write "${argument.replace(/ +/, '", "')}".`,
      }),
    ),
    ...configFolders
      .filter((folder) => !isFolder(expandHome(folder, env)))
      .map(
        (folder): Check => ({
          status: "note",
          finding: `agents.${agent.id}.configFolders has ${folder}, which is no folder.`,
        }),
      ),
  ];
}

function examineConnection(agent: Agent, connected: boolean): Check {
  const blindSpot = agent.integration.blindSpot(connected);
  const unseen = blindSpot ? ` ${blindSpot}.` : "";
  if (connected) return { status: "ok", finding: `Connected: Handbell's hooks load in every new session.${unseen}` };
  const where = agent.integration.forLaunch ? "only in sessions that Handbell starts" : "in no session";
  return {
    status: "note",
    finding: `Not connected: Handbell's hooks load ${where}.${unseen}`,
    remedy: `Run "handbell connect ${agent.id}", or Handbell: Connect Agents.`,
  };
}
