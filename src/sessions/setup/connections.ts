import { AGENTS, agentNamed, findAgent } from "../../agents";
import type { Agent } from "../../agents/agent";
import { findProgram, withProgramsNode } from "../../agents/program";
import type { IntegrationSite } from "../../agents/site";
import type { Environment } from "../../platform/environment";
import { messageOf } from "../../platform/errors";
import { peekJson, writeJson } from "../../platform/files";
import { fieldsOf, listOf, pick } from "../../platform/json";
import type { StateFolder } from "../../platform/state-folder";
import { RefusedFile } from "../../platform/typed-files";
import { type Config, settingsFor } from "../../protocol/config";
import type { ConnectionChange } from "../../protocol/setup";
import { homesOfCaller } from "../../transcripts/agent-homes";
import { agentsToShow } from "./used-agents";

interface Connection {
  agent: Agent;
  home: string;
}

/** The homes in which Handbell's hooks are installed. They are on record so that all can be refreshed and removed again. */
export class Connections {
  private readonly path: string;

  constructor(
    private readonly state: StateFolder,
    private readonly config: Config,
    private readonly env: Environment,
  ) {
    this.path = state.file("connections.json");
  }

  get recorded(): Connection[] {
    return listOf(fieldsOf(peekJson(this.path)).connections).flatMap(({ agent: id, home }) => {
      const agent = findAgent(String(id));
      return agent ? [{ agent, home: String(home) }] : [];
    });
  }

  async siteOf(connection: Connection): Promise<IntegrationSite> {
    const { agent } = connection;
    const site = this.siteWithoutProgram(connection);
    const program = await findProgram(agent, settingsFor(this.config, agent.id), this.env).catch(() => undefined);
    return program ? { ...site, program, env: withProgramsNode(site.env, program) } : site;
  }

  isConnected(connection: Connection): boolean {
    return connection.agent.integration.isConnected(this.siteWithoutProgram(connection));
  }

  /** One agent, or all that are shown, installed yet or not. */
  connect(agentId?: string): Promise<ConnectionChange[]> {
    return this.change(agentId, true, (agent) => homesOfCaller(agent, this.env, this.config));
  }

  disconnect(agentId?: string): Promise<ConnectionChange[]> {
    const homesOf = (agent: Agent) => [...homesOfCaller(agent, this.env, this.config), ...this.homesOf(agent)];
    return this.change(agentId, false, homesOf);
  }

  /** Brings the hooks up to this version. Those that the user has removed by hand stay removed. */
  refresh(): Promise<ConnectionChange[]> {
    return this.change(undefined, true, (agent) =>
      this.homesOf(agent).filter((home) => this.isConnected({ agent, home })),
    );
  }

  private get allAgents(): Agent[] {
    const shown = agentsToShow(this.state, this.config, this.env);
    return AGENTS.filter((agent) => shown.includes(agent) || this.homesOf(agent).length > 0);
  }

  private siteWithoutProgram({ agent, home }: Connection): IntegrationSite {
    const env = home === agent.homeIn(this.env) ? this.env : agent.withHome(this.env, home);
    return { state: this.state, home, env };
  }

  private homesOf(agent: Agent): string[] {
    return this.recorded.filter((connection) => connection.agent === agent).map(({ home }) => home);
  }

  private async change(agentId: string | undefined, connect: boolean, homesOf: (agent: Agent) => string[]) {
    const changes: ConnectionChange[] = [];
    for (const agent of agentId === undefined ? this.allAgents : [agentNamed(agentId)]) {
      const changed = new Set<string>();
      const errors: unknown[] = [];
      for (const home of new Set(homesOf(agent))) {
        try {
          const site = await this.siteOf({ agent, home });
          await agent.integration[connect ? "connect" : "disconnect"](site, changed);
          this.record({ agent, home }, connect);
        } catch (error) {
          errors.push(error);
        }
      }
      const refused = errors
        .filter((error) => error instanceof RefusedFile)
        .map((error) => pick(error, ["path", "reason", "lines"]));
      changes.push({
        agent: agent.id,
        connected: errors.length === 0 ? connect : !connect,
        changed: [...changed],
        ...(errors.length > 0 && { refused, error: errors.map(messageOf).join("\n") }),
      });
    }
    return changes;
  }

  private record(connection: Connection, isConnected: boolean): void {
    const others = this.recorded.filter(({ agent, home }) => agent !== connection.agent || home !== connection.home);
    const all = isConnected ? [...others, connection] : others;
    writeJson(this.path, { format: 1, connections: all.map(({ agent, home }) => ({ agent: agent.id, home })) });
  }
}
