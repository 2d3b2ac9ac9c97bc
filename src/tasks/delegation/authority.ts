import type { Agent } from "../../agents/agent";
import { rootOf } from "../../context/rules/rulebook";
import { type Environment, LAUNCH_VARIABLE } from "../../platform/environment";
import { HandbellError } from "../../platform/errors";
import { isInside, realPath } from "../../platform/files";
import { lineageOf, processes } from "../../platform/processes";
import type { Policy } from "../../protocol/policy";
import { sessionKey } from "../../protocol/session";
import type { Task } from "../../protocol/task";
import type { Listing } from "../../sessions/listing";
import type { LiveSession } from "../../sessions/live-session";
import type { Tracker } from "../../sessions/tracker";
import { decide, isInSetup, isReadOnly } from "../policy/policy";
import { readingOnlyIn } from "../policy/policy-changes";
import type { TaskRecord } from "../records";
import { MAX_DEPTH } from "../subagents/definition";
import type { Tasks } from "../tasks";
import type { Delegator } from "./delegator";
import type { Grantee, Grants } from "./grants";

export interface Claimant {
  pid: number;
  env: Environment;
  /** Session ids that it mentions. */
  hints?: string[];
  /** Set for a tool call, which is never a person's. */
  host?: { cwd: string; client?: string };
}

interface Wish {
  subagent: string;
  cwd: string;
  policy: Policy;
  job?: Grantee["job"];
}

/** Sees to it that an agent gains nothing by delegating. It guards against mistakes and injected prompts, not hostile code. */
export class Authority {
  constructor(
    private readonly tasks: Tasks,
    private readonly tracker: Tracker,
    private readonly listing: Listing,
    private readonly grants: Grants,
    /** The place in its checkout for which a folder of one of Handbell's worktrees stands. */
    private readonly twinInCheckout = (folder: string) => folder,
  ) {}

  /** Goes by the caller's ancestors, nearest first, and then by the launch token in its environment. */
  async identify({ pid, env, hints = [], host }: Claimant): Promise<Delegator> {
    await this.tracker.refresh();
    const runs = [...this.tasks.runs.values()]
      .map(({ runContext }) => runContext)
      .filter(({ record }) => !record.task.host);
    const sessions = [...this.tracker.live.values()].filter(
      ({ agent, id, task }) => !task && !this.tracker.catalog.get(agent, id)?.parentId,
    );
    const token = env[LAUNCH_VARIABLE] ?? "";
    const pids = (await lineageOf(pid)).map((ancestor) => ancestor.pid);
    // A task's token counts first, or a task could shed its policy by starting an agent of its own.
    const marks = runs.some(({ record }) => record.keeper === token) ? [token] : [...pids, token];
    for (const mark of marks) {
      const run = runs.find(({ record }) => record.task.pid === mark || record.keeper === mark);
      if (run) {
        const { agent, model, cwd } = run.record.task;
        return { kind: "task", env: run.keeper.env ?? env, agent, model, cwd, parent: run.record };
      }
      // One process may hold several sessions.
      const held = sessions.filter(({ owner }) => owner.pid === mark || owner.keeper === mark);
      const mentioned = [...hints, ...Object.values(env)];
      const session =
        held.find(({ id }) => mentioned.includes(id)) ?? held.find(({ state }) => state === "working") ?? held[0];
      if (session) return this.ofSession(session, await unfiltered(env, session.owner.pid));
      const unexplained = this.tracker.survey.unexplainedProcesses.find(({ process }) => process.pid === mark);
      if (unexplained) {
        const { agent, process, folder } = unexplained;
        return {
          ...stranger(
            await unfiltered(env, process.pid),
            `${mark}-${process.start}`,
            `${agent.label} (pid ${mark})`,
            folder ?? host?.cwd ?? env.PWD ?? "",
          ),
          agent: agent.id,
        };
      }
    }
    if (host) return stranger(env, host.client ?? String(pid), `An MCP client (pid ${pids[1] ?? pid})`, host.cwd);
    return this.byVariables(sessions, env) ?? { kind: "person", env };
  }

  /** A command that an agent put in the background has lost its ancestors, and kept the variables of the agent's shell. */
  private byVariables(sessions: LiveSession[], env: Environment): Delegator | undefined {
    const marksOf = (agent: Agent) => Object.entries(env).filter(([name]) => agent.program.sessionVariables.test(name));
    const named = sessions.find(({ agent, id }) => marksOf(agent).some(([, value]) => value === id));
    if (named) return this.ofSession(named, env);
    const { agent } =
      [...sessions, ...this.tracker.survey.unexplainedProcesses].find((running) => marksOf(running.agent).length > 0) ??
      {};
    return agent && stranger(env, agent.id, `A command of ${agent.label}`, env.PWD ?? "");
  }

  async permitSpawn(delegator: Delegator, { subagent, policy, job, ...wish }: Wish): Promise<void> {
    const by = { ...delegator, job };
    const base = by.parent?.task.cwd ?? by.workspace;
    const cwd = this.asSeenBy(by, wish.cwd);
    if (base && isInSetup(base, cwd) && !isReadOnly(policy))
      throw new HandbellError(
        "refused",
        `Files in ${cwd} can make programs run, so an agent may run only read-only tasks there. Use the subagent explorer.`,
      );
    if (by.parent) {
      const { task, plan } = by.parent;
      if (plan.depth >= MAX_DEPTH || decide(plan.policy, { tool: "task", subject: subagent }, task.cwd) !== "allow") {
        const remedy = "Its definition would need allowedSubagents, a task permission or a higher maxDepth.";
        throw new HandbellError(
          "refused",
          `A "${task.subagent}" task at depth ${plan.depth} may not delegate to "${subagent}". ${remedy}`,
        );
      }
      if (!isInside(realPath(task.cwd), realPath(cwd)))
        throw new HandbellError("refused", `A task may delegate only inside its own folder, ${task.cwd}.`);
    } else if (by.kind === "agent") {
      await this.permitFolder(by, cwd);
      if (!isReadOnly(policy))
        await this.grants.require(by as Grantee, "write", `run the subagent "${subagent}", which can change files`);
    }
  }

  async permitFolder(by: Delegator, cwd: string): Promise<void> {
    if (by.kind === "agent" && !isInside(by.workspace ?? "", realPath(this.asSeenBy(by, cwd))))
      await this.grants.require(by as Grantee, "folder", `work in ${cwd}`);
  }

  /** A set-up runs the project's code outside any sandbox, even for a subagent that only reads. */
  async permitSetup(by: Delegator): Promise<void> {
    if (by.kind === "agent")
      await this.grants.require(by as Grantee, "write", "run the project's set-up in a worktree");
  }

  /** To a session, a worktree of its project is its project, although that lies in Handbell's folder. */
  private asSeenBy({ kind, workspace }: Delegator, cwd: string): string {
    if (kind !== "agent" || !workspace) return cwd;
    const twin = this.twinInCheckout(cwd);
    return isInside(workspace, realPath(twin)) ? twin : cwd;
  }

  /** What keeps the read-only subagent of an agent with no `folder` grant from reading outside its workspace. */
  confinementOf(by: Delegator, policy: Policy): Policy {
    const isFree = by.kind !== "agent" || !isReadOnly(policy) || this.grants.holds(by as Grantee, "folder");
    return isFree ? [] : readingOnlyIn(by.workspace ?? "");
  }

  async permitResume(by: Delegator, earlier: TaskRecord, wish: Wish & { widens: boolean }): Promise<void> {
    this.requireDescendant(by, earlier.task, "resume");
    if (wish.widens) this.requirePerson(by, "give a task more tools");
    await this.permitSpawn(by, wish);
  }

  /** `writer` is the subagent, if it may change files there. */
  async permitHost(by: Delegator, host: string, { deed, writer }: { deed: string; writer?: string }): Promise<void> {
    if (by.kind === "person") return;
    if (by.parent) throw new HandbellError("refused", "A task cannot reach another machine.");
    if (!this.grants.listsHost(host))
      throw new HandbellError(
        "refused",
        `An agent may name only the hosts in the setting handbell.delegation.hosts, and "${host}" is not one.`,
      );
    await this.grants.require(by as Grantee, "host", deed);
    if (writer)
      await this.grants.require(by as Grantee, "write", `run the subagent "${writer}", which may change files`);
  }

  /** For what reaches into sessions: `write` starts one, and `message` sends to one or ends its work. */
  async permitDriving(by: Delegator, grant: "write" | "message"): Promise<void> {
    this.refuseTask(by);
    const deed =
      grant === "write"
        ? "start a session, which can change files"
        : "send messages to other sessions, read their screens and interrupt them";
    if (by.kind === "agent") await this.grants.require(by as Grantee, grant, deed);
  }

  refuseTask(by: Delegator): void {
    if (by.parent) throw new HandbellError("refused", "A task cannot reach other sessions.");
  }

  requirePerson(by: Delegator, deed: string): void {
    if (by.kind !== "person")
      throw new HandbellError(
        "refused",
        `Only a person may ${deed}, and this was asked from inside an agent. Do it in VS Code, or in a terminal of your own.`,
      );
  }

  /** A task sees itself and what it delegated. `identify` looks at every session, so it is spared where no task is near. */
  async permitReading({ pid, env }: Claimant, identify: () => Promise<Delegator>, task: Task): Promise<void> {
    const records = [...this.tasks.runs.values()].map(({ runContext }) => runContext.record);
    if (records.length === 0) return;
    const marks = new Set([env[LAUNCH_VARIABLE], ...(pid ? await lineageOf(pid) : []).map((one) => one.pid)]);
    if (pid && !records.some((one) => marks.has(one.keeper) || (one.task.pid && marks.has(one.task.pid)))) return;
    const by = await identify();
    if (by.parent && by.parent.task.id !== task.id && !this.isAncestor(by, task))
      throw new HandbellError("refused", "A task may see only itself and the tasks that it delegated.");
  }

  requireDescendant(by: Delegator, task: Task, deed: string): void {
    if (!this.isAncestor(by, task))
      throw new HandbellError("refused", `An agent may ${deed} only the tasks that it delegated.`);
  }

  isAncestor(by: Delegator, task: Task): boolean {
    if (by.kind === "person") return true;
    if (!by.parent)
      return task.origin !== undefined && task.origin.agent === by.session?.agent && task.origin.id === by.session.id;
    const parent = this.tasks.records.all.get(task.parentId ?? "");
    // A resumed task is its earlier self's conversation, and knows that one's children.
    const isSelf =
      parent === by.parent ||
      (parent?.task.sessionId !== undefined && parent.task.sessionId === by.parent.task.sessionId);
    return parent !== undefined && (isSelf || this.isAncestor(by, parent.task));
  }

  private ofSession(live: LiveSession, env: Environment): Delegator {
    const { agent, id, model, title, cwd } = this.listing.describe(live);
    return {
      kind: "agent",
      agent,
      model,
      live,
      cwd,
      session: { agent, id },
      env: live.terminal?.env ?? env,
      key: sessionKey({ agent, id }),
      name: `${live.agent.label} (${title})`,
      workspace: rootOf(cwd),
    };
  }
}

/** An agent may keep variables from what it starts, such as the keys that its tasks need. */
async function unfiltered(env: Environment, agentPid = 0): Promise<Environment> {
  return { ...(await processes.environmentOf(agentPid)), ...env };
}

/** An agent or MCP host whose session is not known. Its tasks are its own for as long as its process lives. */
function stranger(env: Environment, id: string, name: string, cwd: string): Delegator {
  return { kind: "agent", env, name, key: id, session: { agent: "other", id }, workspace: rootOf(cwd) };
}
