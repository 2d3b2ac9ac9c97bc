import { agentNamed } from "../agents";
import type { Agent } from "../agents/agent";
import { jobTitleOf } from "../agents/job-title";
import type { LaunchSite } from "../agents/site";
import { foldersForCommitting } from "../checkout/worktrees/commits";
import type { Worktrees } from "../checkout/worktrees/worktrees";
import { type KeeperClient, newKeeperId, startInSharedKeeper, startKeeper } from "../keeper/client";
import { HandbellError, messageOf } from "../platform/errors";
import { isFolder } from "../platform/files";
import type { StateFolder } from "../platform/state-folder";
import { readConfig, requireSetting } from "../protocol/config";
import type { Policy } from "../protocol/policy";
import type { ResumeRequest, TaskRequest } from "../protocol/requests/tasks";
import { type ExecutionMode, hasEnded, type Task } from "../protocol/task";
import type { Adoption } from "../sessions/terminals/adoption";
import type { Tracker } from "../sessions/tracker";
import { sourceOf } from "../transcripts/sources";
import { promptAllowing, refuseAgentIfWidened, withoutOlderLimit } from "./allowing";
import type { Authority } from "./delegation/authority";
import type { Delegator } from "./delegation/delegator";
import { type Draft, siteForDraft } from "./draft";
import { permissionsOf } from "./policy/policy";
import { anchoredAt, movedFrom, strictestOf, widened, withoutInheritance } from "./policy/policy-changes";
import type { Plan, TaskRecord } from "./records";
import { RemoteLauncher } from "./remote/remote-launcher";
import { usedAfter } from "./run/attempt-progress";
import type { Definition } from "./subagents/definition";
import { awaitsApproval, policyOf, type Subagents } from "./subagents/subagents";
import { headlessOf, type Tasks } from "./tasks";
import { WorktreeLauncher } from "./worktrees/worktree-launcher";

/** The one way in which a task comes to be, whoever asks. All that can be refused is refused here, before it is queued. */
export class Launcher {
  readonly inWorktrees: WorktreeLauncher;
  private readonly remote: RemoteLauncher;

  constructor(
    private readonly state: StateFolder,
    private readonly services: {
      tasks: Tasks;
      subagents: Subagents;
      authority: Authority;
      tracker: Tracker;
      adoption: Adoption;
      worktrees: Worktrees;
    },
  ) {
    this.remote = new RemoteLauncher(state, services);
    this.inWorktrees = new WorktreeLauncher(state, { ...services, queue: (by, draft) => this.queue(by, draft) });
  }

  async spawn(request: TaskRequest & Pick<Task, "review">, by: Delegator): Promise<Task> {
    if (!request.retryOf) return this.launch(request, by);
    const earlier = this.services.tasks.find(request.retryOf);
    const policy = strictestOf(earlier.plan.policy, request.ceiling ?? []);
    return this.retry({ ...earlier, plan: { ...earlier.plan, policy } }, by);
  }

  /** `first` is the plan of the task that this one repeats, and beyond which it gets nothing. */
  private async launch(request: TaskRequest & Pick<Task, "review">, by: Delegator, first?: Plan): Promise<Task> {
    const { base, withChanges } = request;
    const isWorktreeAsked = request.worktree ?? (base || withChanges ? true : undefined);
    if (request.host && (request.checks?.length || request.allow?.length))
      throw new HandbellError(
        "usage",
        "A task on another machine takes no --check or --allow from here. Run it there.",
      );
    if (request.host) return this.remote.spawn(request.host, request, by);
    const { draft, wantsWorktree } = await this.draftOf(request, by, first);
    const reviewing = { ...draft, review: request.review };
    if (!(isWorktreeAsked ?? wantsWorktree)) return this.queue(by, reviewing);
    return this.inWorktrees.launch(by, reviewing, { base, withChanges });
  }

  /** The task as its request, its definition and the limits of whoever asks would have it. */
  async draftOf(request: TaskRequest, by: Delegator, first?: Plan) {
    const { subagents, authority } = this.services;
    const { cwd, prompt, description, checks, allow = [] } = request;
    if (checks?.length && !first) authority.requirePerson(by, "give a task a check");
    if (allow.length > 0) authority.requirePerson(by, "give a task more tools");
    if (!isFolder(cwd)) throw new HandbellError("usage", `There is no folder ${cwd}.`);
    const subagent = subagents.named(request.subagent ?? (by.kind === "person" ? "worker" : "explorer"), {
      cwd,
      env: by.env,
    });
    const config = readConfig(this.state);
    const namedAgent = request.agent ?? subagent.agent ?? by.agent;
    if (!namedAgent) requireSetting(config, "tasks.defaultAgent");
    if (request.timeLimitMinutes === undefined) requireSetting(config, "tasks.timeLimitMinutes");
    const agent = agentNamed(namedAgent ?? subagents.defaultAgent(by.env));
    const notes = awaitsApproval(subagent)
      ? [
          `${subagent.source} is not approved, so it can take tools away but not allow any. To approve it: handbell subagents approve ${subagent.name}`,
        ]
      : [];

    const parent = by.parent?.plan;
    const depth = Math.max((parent?.depth ?? 0) + 1, first?.depth ?? 0);
    const maxDepthOf = ({ maxDepth = parent?.maxDepth ?? 1 }: Definition) =>
      Math.min(maxDepth, parent?.maxDepth ?? maxDepth, first?.maxDepth ?? maxDepth);
    const isAgentAsked = first ? first.isAgentAsked : request.agent !== undefined;
    const own = policyOf(
      { ...subagent, choosesAgent: subagent.choosesAgent && !isAgentAsked },
      (definition) => maxDepthOf(definition) > depth,
    );
    const afresh = strictestOf(
      allow.length > 0 ? widened(own, allow) : own,
      limitsOf(by, agent),
      request.ceiling ?? [],
    );
    const policy = strictestOf(afresh, first?.policy ?? []);
    await authority.permitSpawn(by, {
      subagent: subagent.name,
      cwd,
      policy,
      job: { text: prompt, agent: agent.label },
    });
    const confinement = authority.confinementOf(by, policy);
    if (strictestOf(policy, confinement).length > strictestOf(afresh, confinement).length)
      notes.push(
        `A retry keeps the first task's limits. To use all that "${subagent.name}" allows now, run a new task.`,
      );

    const isForThisAgent = (subagent.agent ?? agent.id) === agent.id;
    if (!isForThisAgent && subagent.models.length > 0 && !request.models?.length)
      notes.push(`The models of "${subagent.name}" are for ${subagent.agent}, so ${agent.label} uses its own.`);
    const inherited = by.agent === agent.id && by.model ? [by.model] : [];
    const models =
      [request.models ?? [], isForThisAgent ? subagent.models : [], inherited].find(({ length }) => length > 0) ?? [];
    const minutes = request.timeLimitMinutes ?? config.tasks.timeLimitMinutes;
    const draft: Draft = {
      agent,
      cwd,
      prompt,
      description,
      notes,
      confinement,
      subagent: subagent.name,
      background: request.background ?? subagent.background ?? false,
      mode: request.executionMode ?? (isForThisAgent ? subagent.executionMode : undefined),
      plan: {
        instructions: promptAllowing(subagent.instructions, allow),
        checks,
        allowed: request.allow,
        policy,
        models,
        isAgentAsked,
        depth,
        maxDepth: maxDepthOf(subagent),
        timeLimitMs: minutes * 60_000 || undefined,
      },
    };
    return { draft, wantsWorktree: subagent.worktree };
  }

  /** The same job again, by the definition as it is now, and with no more than it had. */
  async retry(earlier: TaskRecord, caller: Delegator): Promise<Task> {
    const { task, plan } = earlier;
    const by = this.services.tasks.reportingLike(task, caller);
    this.services.authority.requireDescendant(by, task, "retry");
    if (!hasEnded(task.state)) throw new HandbellError("refused", `Task ${task.id} is ${task.state}. Cancel it first.`);
    const { prompt, description, agent, subagent, cwd, host, madeIn } = task;
    if (task.resumedFrom) {
      const resumed = this.services.tasks.find(task.resumedFrom);
      // The plan was made for this folder, so nothing moves.
      const inPlace = { ...resumed, task: { ...resumed.task, cwd }, plan };
      return this.goOn(inPlace, { prompt, background: true }, by, description);
    }
    // The project may have been moved since.
    const place = plan.worktreeOf
      ? { cwd: this.services.worktrees.records.twinInCheckout(cwd), worktree: true, ...plan.worktreeStart }
      : { cwd, worktree: task.review ? false : undefined };
    const asked = {
      models: plan.models,
      executionMode: plan.mode,
      checks: plan.checks,
      allow: plan.allowed,
      timeLimitMinutes: plan.timeLimitMs && plan.timeLimitMs / 60_000,
    };
    const request = { prompt, description, agent, subagent, ...place, ...asked, madeIn, background: true };
    return host
      ? this.remote.retry(host, earlier, request, by)
      : this.launch({ ...request, review: withoutVerdict(task) }, by, plan);
  }

  /** A new task in the session of an earlier one, with its agent, model and policy. */
  async resume(earlier: TaskRecord, request: ResumeRequest, by: Delegator, description?: string): Promise<Task> {
    if (!request.allow?.length) return this.goOn(earlier, request, by, description);
    // With more tools it goes on with the job that was delegated. A person's further prompt is a job of their own.
    const { task, plan } = earlier;
    const marked = { ...earlier, plan: { ...plan, widenedFrom: plan.widenedFrom ?? task.id } };
    return this.goOn(marked, request, this.services.tasks.reportingLike(task, by), task.description);
  }

  private async goOn(earlier: TaskRecord, request: ResumeRequest, by: Delegator, description?: string): Promise<Task> {
    if (!request.allow?.length) refuseAgentIfWidened(by, earlier.plan);
    if (earlier.task.host) return this.remote.resume(earlier, request, by, description);
    const { tasks, tracker, adoption, authority } = this.services;
    const { id, sessionId, model, subagent, executionMode } = earlier.task;
    const agent = agentNamed(earlier.task.agent);
    const { cwd, former, needsWorktree } = this.inWorktrees.placeToGoOn(earlier.task, request);
    const allowed = widened(earlier.plan.policy, request.allow ?? []);
    const policy = strictestOf(
      cwd === earlier.task.cwd ? allowed : movedFrom(allowed, earlier.task.cwd),
      limitsOf(by, agent),
    );
    await authority.permitResume(by, earlier, {
      subagent,
      cwd,
      policy,
      job: { text: request.prompt, agent: agent.label },
      widens: Boolean(request.allow?.length),
    });
    if (!hasEnded(earlier.task.state))
      throw new HandbellError(
        "refused",
        `Task ${id} is still ${earlier.task.state}. Wait for it to end, or cancel it.`,
      );
    if (!sessionId)
      throw new HandbellError("usage", `Task ${id} saved no session, so it cannot be resumed. Retry it instead.`);
    if (!model)
      throw new HandbellError("usage", `Task ${id} recorded no model, so it cannot be resumed. Retry it instead.`);
    if (!isFolder(cwd) && !needsWorktree)
      throw new HandbellError("usage", `The folder ${cwd} does not exist. Name another one.`);

    return adoption.whileUnowned({ agent, id: sessionId }, async () => {
      const transcript = earlier.transcript ?? tracker.catalog.get(agent, sessionId)?.reference;
      if (!transcript || !sourceOf(agent).stampOf(transcript))
        throw new HandbellError(
          "usage",
          `The session file of task ${id} is missing${transcript ? `: ${transcript}` : ""}.`,
        );
      const inSession = [...tasks.records.all.values()].filter(({ task }) => task.sessionId === sessionId);
      const rival = inSession.find(({ task }) => !hasEnded(task.state));
      if (rival)
        throw new HandbellError(
          "refused",
          `Task ${rival.task.id} is about to continue this session. Wait for it to end, or cancel it.`,
        );
      const latest = inSession.reduce((a, b) => (b.task.createdAt > a.task.createdAt ? b : a));
      const draft: Draft = {
        agent,
        subagent,
        cwd,
        sessionId,
        transcript,
        prompt: promptAllowing(request.prompt, request.allow),
        description,
        background: request.background ?? false,
        notes: [],
        resumedFrom: id,
        ...(cwd === earlier.task.cwd && { race: earlier.task.race, entrant: earlier.task.entrant }),
        mode: executionMode === "process" ? executionMode : undefined,
        usedBefore: usedAfter(latest, latest.task.attempts.at(-1)),
        plan: {
          ...earlier.plan,
          instructions: withoutOlderLimit(earlier.plan.instructions),
          policy,
          models: [model],
          setsUp: undefined,
          ...(cwd !== earlier.task.cwd && { worktreeOf: undefined }),
          depth: Math.max(earlier.plan.depth, (by.parent?.plan.depth ?? 0) + 1),
        },
      };
      return former ? this.inWorktrees.goOnAfter(former, by, draft, needsWorktree) : this.queue(by, draft);
    });
  }

  private queue(by: Delegator, draft: Draft): Promise<Task> {
    return this.services.worktrees.gate.whileStartingIn(draft.cwd, () => this.prepareAndQueue(by, draft));
  }

  private async prepareAndQueue(
    by: Delegator,
    { agent, plan, mode, confinement = [], transcript, usedBefore, ...draft }: Draft,
  ): Promise<Task> {
    const { tasks, tracker, worktrees } = this.services;
    tasks.requireRoom();
    const site = await siteForDraft(this.state, by, { agent, plan, subagent: draft.subagent });
    const confined = strictestOf(plan.policy, confinement);
    const policy = headlessOf(agent).cannotEnforce(permissionsOf(confined), site) ? plan.policy : confined;
    const keeper = newKeeperId();
    const { client, executionMode } = await this.startKeeper(keeper, agent, site, mode, draft.notes);

    const worktree = worktrees.records.holding(draft.cwd);
    const gitFolders = worktree && !worktree.isRemoved ? foldersForCommitting(worktree) : undefined;
    const description = jobTitleOf(draft.description ?? draft.prompt, 80) ?? "";
    const task: Task = {
      ...tasks.blank(by),
      ...draft,
      description,
      agent: agent.id,
      executionMode,
      model: plan.models[0],
      worktree: worktrees.records.openIdAt(draft.cwd),
      madeIn: worktree && worktrees.records.twinInCheckout(draft.cwd),
    };
    tracker.homes.add(agent, site.home, site.env);
    return tasks.enqueue(
      {
        format: 1,
        task,
        plan: { ...plan, policy, mode, gitFolders, home: site.home },
        keeper,
        transcript,
        usedBefore: usedBefore ?? { tokens: 0, costUsd: 0 },
        logOffset: 0,
      },
      client,
    );
  }

  private async startKeeper(
    id: string,
    agent: Agent,
    site: LaunchSite,
    mode: ExecutionMode | undefined,
    notes: string[],
  ): Promise<{ client: KeeperClient; executionMode: ExecutionMode }> {
    const { inProcess } = headlessOf(agent);
    if (mode === "in-process" && !inProcess)
      throw new HandbellError("usage", `${agent.label} has no in-process mode. Leave the mode out.`);
    if (inProcess && mode !== "process") {
      try {
        const sdk = { env: site.env, bundle: inProcess.bundle, setup: inProcess.setup(site) };
        return { client: await startInSharedKeeper(this.state, id, sdk), executionMode: "in-process" };
      } catch (error) {
        const reason = `${agent.label} cannot run in-process here: ${messageOf(error)}`;
        if (mode) throw new HandbellError("usage", reason);
        notes.push(`It runs as a process, since ${reason}`);
      }
    }
    return { client: await startKeeper(this.state, { id, env: site.env, waiting: [] }), executionMode: "process" };
  }
}

/** What binds a task binds all that it starts, by whichever request. */
function limitsOf({ parent, agent: parentsAgent }: Delegator, agent: Agent): Policy {
  const limits = parent ? anchoredAt(parent.plan.policy, parent.task.cwd) : [];
  return parentsAgent === agent.id ? limits : withoutInheritance(limits);
}

function withoutVerdict({ review }: Task): Task["review"] {
  return review && { of: review.of, top: review.top };
}
