import { AGENTS, agentNamed, findAgent } from "../agents";
import type { Agent, IntegrationSite } from "../agents/agent";
import { programIfInstalled, withProgramsNode } from "../agents/program";
import type { Environment } from "../platform/environment";
import { messageOf } from "../platform/errors";
import { peekJson, writeJson } from "../platform/files";
import { fieldsOf, listOf } from "../platform/json";
import type { StateFolder } from "../platform/state-folder";
import { type Config, settingsFor } from "../protocol/config";
import type { ConnectionChange } from "../protocol/setup";
import { homesOfCaller } from "./homes";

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

  siteOf({ agent, home }: Connection): IntegrationSite {
    const program = programIfInstalled(agent, settingsFor(this.config, agent.id), this.env);
    const env = home === agent.homeIn(this.env) ? this.env : agent.withHome(this.env, home);
    return { state: this.state, home, program, env: program ? withProgramsNode(env, program) : env };
  }

  /** One agent, or all of them, installed yet or not. */
  connect(agentId?: string): Promise<ConnectionChange[]> {
    return this.change(agentId, true, (agent) => homesOfCaller(agent, this.env, this.config));
  }

  disconnect(agentId?: string): Promise<ConnectionChange[]> {
    return this.change(agentId, false, (agent) => [
      ...homesOfCaller(agent, this.env, this.config),
      ...this.homesOf(agent),
    ]);
  }

  /** Brings the hooks up to this version. Those that the user has removed by hand stay removed. */
  refresh(): Promise<ConnectionChange[]> {
    return this.change(undefined, true, (agent) =>
      this.homesOf(agent).filter((home) => agent.integration.isConnected(this.siteOf({ agent, home }))),
    );
  }

  private homesOf(agent: Agent): string[] {
    return this.recorded.filter((connection) => connection.agent === agent).map(({ home }) => home);
  }

  private async change(agentId: string | undefined, connect: boolean, homesOf: (agent: Agent) => string[]) {
    const changes: ConnectionChange[] = [];
    for (const agent of agentId === undefined ? AGENTS : [agentNamed(agentId)]) {
      const change: ConnectionChange = { agent: agent.id, connected: connect, changed: [] };
      for (const home of new Set(homesOf(agent))) {
        try {
          const site = this.siteOf({ agent, home });
          change.changed.push(
            ...(await (connect ? agent.integration.connect(site) : agent.integration.disconnect(site))),
          );
          this.record({ agent, home }, connect);
        } catch (error) {
          Object.assign(change, { connected: !connect, error: messageOf(error) });
        }
      }
      changes.push(change);
    }
    return changes;
  }

  private record(connection: Connection, isConnected: boolean): void {
    const others = this.recorded.filter(({ agent, home }) => agent !== connection.agent || home !== connection.home);
    const all = isConnected ? [...others, connection] : others;
    writeJson(this.path, { format: 1, connections: all.map(({ agent, home }) => ({ agent: agent.id, home })) });
  }
}
