import { newKeeperId, startKeeper } from "../../keeper/client";
import type { StateFolder } from "../../platform/state-folder";
import type { Policy } from "../../protocol/policy";
import type { RelayRequest } from "../../protocol/relay";
import type { ResumeRequest, TaskRequest } from "../../protocol/requests/tasks";
import type { Task } from "../../protocol/task";
import type { Authority } from "../delegation/authority";
import type { Delegator } from "../delegation/delegator";
import { isReadOnly } from "../policy/policy";
import { strictestOf } from "../policy/policy-changes";
import type { Plan, TaskRecord } from "../records";
import { policyOf, type Subagents } from "../subagents/subagents";
import type { Tasks } from "../tasks";
import { relay } from "./relay-client";
import { mirrored } from "./remote-run";

/** Spawns tasks on other machines, whose own Handbell has the definitions, enforces the policy and judges the end. */
export class RemoteLauncher {
  constructor(
    private readonly state: StateFolder,
    private readonly services: { tasks: Tasks; subagents: Subagents; authority: Authority },
  ) {}

  async spawn(host: string, { madeIn, ...request }: TaskRequest, by: Delegator): Promise<Task> {
    const subagent = request.subagent ?? (by.kind === "person" ? "worker" : "explorer");
    const namesake = this.services.subagents
      .all({ cwd: madeIn ?? request.cwd, env: by.env })
      .find(({ name }) => name === subagent);
    const policy = namesake && policyOf(namesake, () => false);
    // What passes for read-only by its definition here is held to that there.
    const readOnly = by.kind !== "person" && policy && isReadOnly(policy) ? policy : [];
    const ceiling = strictestOf(request.ceiling ?? [], readOnly);
    // A worktree's set-up runs the project's code.
    const changesNothing = onlyReads(ceiling) && !(request.worktree || request.base || request.withChanges);
    await this.services.authority.permitHost(by, host, wishFor(host, subagent, changesNothing));
    const params = { ...request, subagent, ceiling, host: undefined, background: true };
    const plan = {
      instructions: "",
      policy: ceiling,
      isAgentAsked: request.agent !== undefined,
      models: request.models ?? [],
      mode: request.executionMode,
      timeLimitMs: request.timeLimitMinutes && request.timeLimitMinutes * 60_000,
      home: "",
      depth: 0,
      maxDepth: 0,
    };
    return this.mirror(by, { method: "runTask", params }, plan, {
      host,
      madeIn,
      background: request.background ?? false,
    });
  }

  /** Only the other machine knows all that the task was denied. */
  retry(host: string, { plan, remoteId }: TaskRecord, request: TaskRequest, by: Delegator): Promise<Task> {
    const agent = plan.isAgentAsked ? request.agent : undefined;
    return this.spawn(host, { ...request, agent, ceiling: plan.policy, retryOf: remoteId }, by);
  }

  async resume(earlier: TaskRecord, request: ResumeRequest, by: Delegator, description?: string): Promise<Task> {
    const { authority } = this.services;
    const { id, host = "", madeIn, subagent } = earlier.task;
    authority.requireDescendant(by, earlier.task, "resume");
    if (request.allow?.length) authority.requirePerson(by, "give a task more tools");
    await authority.permitHost(by, host, wishFor(host, subagent, onlyReads(earlier.plan.policy)));
    const params = { ...request, id: earlier.remoteId, background: false };
    return this.mirror(by, { method: "resumeTask", params }, earlier.plan, {
      host,
      madeIn,
      ...(description && { description }),
      resumedFrom: id,
      background: request.background ?? false,
    });
  }

  private async mirror(
    by: Delegator,
    request: RelayRequest,
    plan: Plan,
    own: Partial<Task> & { host: string; background: boolean },
  ): Promise<Task> {
    const { tasks } = this.services;
    tasks.requireRoom();
    const remote = await relay(own.host, by.env, request);
    try {
      // Its keeper holds the caller's environment, with which ssh connects again, and restarts a dead hub.
      const keeper = newKeeperId();
      const client = await startKeeper(this.state, { id: keeper, env: by.env, waiting: [] });
      const { prompt, description } = remote;
      const task = { ...tasks.blank(by), ...mirrored(remote), prompt, description, ...own } as Task;
      return await tasks.enqueue(
        { format: 1, task, plan, keeper, remoteId: remote.id, usedBefore: { tokens: 0, costUsd: 0 }, logOffset: 0 },
        client,
      );
    } catch (error) {
      // Otherwise it would run on there, and be listed nowhere here.
      await relay(own.host, by.env, { method: "cancelTask", params: { id: remote.id } }).catch(() => {});
      throw error;
    }
  }
}

function wishFor(host: string, subagent: string, changesNothing: boolean) {
  return { deed: `run a task on ${host}`, writer: changesNothing ? undefined : subagent };
}

/** With no ceiling, it has whatever the other machine gives it. */
function onlyReads(ceiling: Policy): boolean {
  return ceiling.length > 0 && isReadOnly(ceiling);
}
