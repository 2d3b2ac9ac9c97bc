import { rootOf } from "../context/rulebook";
import { type Environment, LAUNCH_VARIABLE } from "../platform/environment";
import { HandbellError } from "../platform/errors";
import { isInside, realPath } from "../platform/files";
import { lineageOf } from "../platform/processes";
import type { Policy } from "../protocol/policy";
import type { Task } from "../protocol/task";
import type { Listing } from "../sessions/listing";
import type { LiveSession } from "../sessions/live-session";
import type { Tracker } from "../sessions/tracker";
import { MAX_DEPTH } from "./definition";
import type { Grantee, Grants } from "./grants";
import { decide, isReadOnly } from "./policy";
import type { TaskRecord } from "./records";
import type { Tasks } from "./tasks";

/** Whoever asks for a task, as the hub finds them to be. */
export interface Delegator extends Partial<Grantee> {
  /** An `agent` is a session, or a program that Handbell knows to be an agent without knowing its session. */
  kind: "person" | "agent" | "task";
  /** What its tasks get. */
  env: Environment;
  agent?: string;
  model?: string;
  session?: Task["origin"];
  parent?: TaskRecord;
}

interface Wish {
  subagent: string;
  cwd: string;
  policy: Policy;
}

/** Sees to it that an agent gains nothing by delegating. It guards against mistakes and injected prompts, not hostile code. */
export class Authority {
  constructor(
    private readonly tasks: Tasks,
    private readonly tracker: Tracker,
    private readonly listing: Listing,
    private readonly grants: Grants,
  ) {}

  /** Goes by the caller's ancestors, nearest first, and then by the launch token in its environment. */
  async identify({ pid, env }: { pid: number; env: Environment }): Promise<Delegator> {
    await this.tracker.refresh();
    const runs = [...this.tasks.runs.values()].map(({ bench }) => bench);
    const sessions = [...this.tracker.live.values()].filter(({ task }) => !task);
    const marks = [...(await lineageOf(pid)).slice(1).map((ancestor) => ancestor.pid), env[LAUNCH_VARIABLE] ?? ""];
    for (const mark of marks) {
      const run = runs.find(({ record }) => record.task.pid === mark || record.keeper === mark);
      if (run) {
        const { agent, model } = run.record.task;
        return { kind: "task", env: run.keeper.env ?? env, agent, model, parent: run.record };
      }
      const session = sessions.find(({ owner }) => owner.pid === mark || owner.keeper === mark);
      if (session) return this.ofSession(session, env);
      const suspect = this.tracker.survey.suspects.find(({ process }) => process.pid === mark);
      if (suspect) {
        const { agent } = suspect;
        return {
          kind: "agent",
          env,
          agent: agent.id,
          key: `pid:${mark}`,
          name: `${agent.label} (pid ${mark})`,
          workspace: rootOf(suspect.folder ?? env.PWD ?? ""),
        };
      }
    }
    return { kind: "person", env };
  }

  async permitSpawn(by: Delegator, { subagent, cwd, policy }: Wish): Promise<void> {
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
      if (!isInside(by.workspace ?? "", realPath(cwd)))
        await this.grants.require(by as Grantee, "folder", `run a task in ${cwd}`);
      if (!isReadOnly(policy))
        await this.grants.require(by as Grantee, "write", `run the subagent "${subagent}", which can change files`);
    }
  }

  async permitResume(by: Delegator, earlier: TaskRecord, wish: Wish & { widens: boolean }): Promise<void> {
    this.requireDescendant(by, earlier.task, "resume");
    if (wish.widens) this.requirePerson(by, "give a task more tools");
    await this.permitSpawn(by, wish);
  }

  requirePerson(by: Delegator, deed: string): void {
    if (by.kind !== "person")
      throw new HandbellError("refused", `Only a person may ${deed}, and this was asked from inside an agent.`);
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
    return parent !== undefined && (parent === by.parent || this.isAncestor(by, parent.task));
  }

  private ofSession(live: LiveSession, env: Environment): Delegator {
    const { agent, id, model, title, cwd } = this.listing.describe(live);
    return {
      ...{ kind: "agent", agent, model, session: { agent, id } },
      env: live.terminal?.env ?? env,
      key: `${agent}:${id}`,
      name: `${live.agent.label} (${title})`,
      workspace: rootOf(cwd),
    };
  }
}
