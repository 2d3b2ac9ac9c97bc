import { AGENTS, agentNamed } from "../agents";
import type { Agent } from "../agents/agent";
import { HandbellError } from "../platform/errors";
import { oneLine } from "../platform/text";
import { isOfProjects } from "../protocol/hosts/projects";
import type { SessionPage, SessionQuery } from "../protocol/requests/sessions";
import { parseSessionKey, type Session, type SessionState, sessionKey } from "../protocol/session";
import type { Transcript } from "../transcripts/transcript-index";
import { rememberedRealPaths, workspaceOf } from "../transcripts/workspace-scope";
import type { Marks } from "./marks";
import type { Tracker } from "./tracker";
import { doubtAbout } from "./unexplained-processes";

const URGENCY: Record<SessionState, number> = { "needs-input": 0, working: 2, ready: 2, unknown: 3, idle: 3 };
const PINNED_URGENCY = 1;
const MIN_PREFIX_LENGTH = 4;

export interface SessionName {
  agent: Agent;
  id: string;
}

/** What other features know of a session, by its key or its folder. */
export interface OtherFeatures {
  /** A task's session is shown as the task, unless it has been opened in a terminal since. */
  tasks: { haveSession(key: string, updatedAt: number): boolean };
  ledger: { paused: ReadonlySet<string> };
  outbox: { countFor(key: string): number | undefined };
  questions: { ofSession(key: string): Session["questions"] };
  permissions: { requestOf(key: string): Session["request"] };
  checks?: { stateOf(key: string): Session["checkState"] };
  worktrees: {
    holding(folder: string | undefined): { checkout: string } | undefined;
    openIdAt(folder: string | undefined): string | undefined;
  };
}

interface Row extends SessionName {
  key: string;
  cwd?: string;
  updatedAt: number;
  urgency?: number;
}

export const keyOf = ({ agent, id }: SessionName) => sessionKey({ agent: agent.id, id });

/** Sessions as clients see them. */
export class Listing {
  private readonly realFolder = rememberedRealPaths();

  constructor(
    private readonly tracker: Tracker,
    private readonly marks: Marks,
    private readonly others: OtherFeatures,
  ) {}

  list(query: SessionQuery): Omit<SessionPage, "problems"> {
    const { sessions, ...totals } = this.listLazily(query);
    return { sessions: [...sessions], ...totals };
  }

  /** Each session is described only when it is taken. */
  listLazily({ folders, projects, order, limit, active, agent, archived }: SessionQuery) {
    const { catalog, live } = this.tracker;
    const liveRows = [...live]
      .filter(([key, { owner }]) => owner.kind !== "task" && !catalog.withKey(key)?.parentId)
      .map(
        ([key, { agent, id, state }]): Row => ({
          agent,
          id,
          key,
          ...this.placeOf(key),
          urgency: URGENCY[this.others.questions.ofSession(key) ? "needs-input" : state],
        }),
      );
    const otherRows: Row[] = (active ? [] : catalog.topLevel).filter(
      (transcript) =>
        !transcript.isEmpty &&
        !live.has(transcript.key) &&
        !this.others.tasks.haveSession(transcript.key, transcript.updatedAt) &&
        !this.isSuperseded(transcript),
    );
    const isInWorkspace = folders && workspaceOf(folders);
    const isWanted = (row: Row) =>
      (agent === undefined || row.agent.id === agent) &&
      (archived === undefined || this.isArchived(row.key) === archived || (!archived && live.has(row.key)));
    const wanted = liveRows.concat(otherRows).filter(isWanted);
    const rows = isInWorkspace
      ? wanted.filter(({ cwd }) => isInWorkspace(cwd) || isInWorkspace(this.others.worktrees.holding(cwd)?.checkout))
      : wanted.filter(
          ({ key, cwd }) =>
            !projects ||
            live.has(key) ||
            isOfProjects(this.others.worktrees.holding(cwd)?.checkout ?? cwd ?? "", projects),
        );
    const rank = ({ key, urgency = URGENCY.idle }: Row) =>
      order === "urgent" ? Math.min(urgency, this.marks.has("pinned", key) ? PINNED_URGENCY : URGENCY.idle) : 0;
    rows.sort((a, b) => rank(a) - rank(b) || b.updatedAt - a.updatedAt);
    return {
      sessions: rows
        .slice(0, limit)
        .values()
        .map((row) => this.describe(row, row.key)),
      total: rows.length,
      totalEverywhere: wanted.length,
    };
  }

  describe(name: SessionName, key = keyOf(name)): Session {
    const { agent, id } = name;
    const { catalog, index } = this.tracker;
    const { marks } = this;
    const transcript = catalog.withKey(key);
    const live = this.tracker.live.get(key);
    const { cwd, updatedAt } = this.placeOf(key);
    const [questions, request] = [this.others.questions.ofSession(key), this.others.permissions.requestOf(key)];
    const own = this.stateOf(key, transcript);
    const { state, detail } =
      live && questions && own.state !== "needs-input"
        ? ({ state: "needs-input", detail: questions[0]?.summary } as const)
        : own;
    const title = (transcript && index.loggedTitle(transcript.home, id)) ?? transcript?.title ?? live?.record?.title;
    return {
      id,
      agent: agent.id,
      title: oneLine(marks.titleOf(key) ?? title ?? "") || (live ? "New session" : "Untitled session"),
      cwd: cwd ?? "",
      state,
      detail,
      updatedAt: new Date(updatedAt).toISOString(),
      branch: transcript?.branch,
      model: transcript?.model,
      tokens: transcript?.tokens,
      costUsd: transcript?.costUsd,
      transcript: transcript?.reference,
      parentId: transcript?.parentId,
      subagents: catalog.subagentCountOf(key),
      workingSubagents: live && this.workingSubagentsOf(name),
      owner: live?.owner,
      muted: marks.has("muted", key) || undefined,
      pinned: marks.has("pinned", key) || undefined,
      archived: this.isArchived(key) || undefined,
      unread: (live && marks.unread.has(key)) || undefined,
      queuedMessages: this.others.outbox.countFor(key),
      queuedPrompts: live?.queuedPrompts,
      failure:
        state === "needs-input" ? undefined : live ? live.failure : (transcript?.turn?.failure ?? transcript?.failure),
      checkState: live && this.others.checks?.stateOf(key),
      startId: this.tracker.terminals.startIds.of(key),
      holdsPaused: this.others.ledger.paused.has(key) || undefined,
      questions,
      request,
      worktree: this.others.worktrees.openIdAt(cwd),
    };
  }

  async findAfresh(target: { id: string; agent?: string }): Promise<SessionName> {
    await this.tracker.refresh();
    return this.find(target);
  }

  /** The session with this id or keeper id, or the only one whose id starts so. */
  find({ id, agent: agentId }: { id: string; agent?: string }): SessionName {
    const { catalog, live, terminals } = this.tracker;
    const agents = agentId === undefined ? AGENTS : [agentNamed(agentId)];
    const kept = terminals.all.find(({ claim }) => claim.keeper === id);
    if (kept) return { agent: kept.agent, id: kept.sessionId };
    const exact = agents
      .map((agent) => ({ agent, id }))
      .filter((name) => live.has(keyOf(name)) || catalog.get(name.agent, id));
    const starting = () => [
      ...[...live.values(), ...catalog.topLevel].filter(
        (name) => agents.includes(name.agent) && name.id.startsWith(id),
      ),
      ...this.withStartId(id, agents),
    ];
    const candidates = exact.length > 0 || id.length < MIN_PREFIX_LENGTH ? exact : starting();
    const byKey = new Map(candidates.map((name) => [keyOf(name), { agent: name.agent, id: name.id }]));
    const [match, ...others] = byKey.values();
    if (!match)
      throw new HandbellError("usage", `There is no session "${oneLine(id)}". "handbell sessions" lists them.`);
    if (others.length === 0) return match;
    const examples = [match, ...others].slice(0, 3).map(keyOf).join(", ");
    throw new HandbellError(
      "usage",
      `"${id}" fits ${others.length + 1} sessions, such as ${examples}. Give the whole id, or --agent.`,
    );
  }

  /** Even one that ended before it saved a conversation, which is then closed and listed nowhere. */
  private withStartId(prefix: string, agents: readonly Agent[]): SessionName[] {
    const names = this.tracker.terminals.startIds.keysStarting(prefix).map(parseSessionKey);
    return names.flatMap(({ agent: its, id }) =>
      agents.filter((agent) => agent.id === its).map((agent) => ({ agent, id })),
    );
  }

  private isArchived(key: string): boolean {
    return this.marks.has("archived", key) || this.tracker.catalog.withKey(key)?.howToUnarchive !== undefined;
  }

  /** Its successor gets the history only with its first prompt, so one that ended before that replaces nothing. */
  private isSuperseded({ agent, continuedIn }: Transcript): boolean {
    if (!continuedIn) return false;
    const key = keyOf({ agent, id: continuedIn });
    return this.tracker.live.has(key) || this.tracker.catalog.withKey(key)?.turn !== undefined;
  }

  private workingSubagentsOf({ agent, id }: SessionName): string[] | undefined {
    const subagents = this.tracker.catalog.subagentsOf(agent, id);
    const working = subagents.filter((subagent) => this.stateOf(subagent.key, subagent).state === "working");
    return working.length > 0 ? working.map((subagent) => subagent.id) : undefined;
  }

  private placeOf(key: string): { cwd?: string; updatedAt: number } {
    const transcript = this.tracker.catalog.withKey(key);
    const live = this.tracker.live.get(key);
    return { cwd: transcript?.cwd ?? live?.cwd, updatedAt: transcript?.updatedAt ?? live?.startedAt ?? 0 };
  }

  private stateOf(key: string, transcript: Transcript | undefined): { state: SessionState; detail?: string } {
    const { live, survey } = this.tracker;
    if (transcript?.parentId) {
      const parent = live.get(keyOf({ agent: transcript.agent, id: transcript.parentId }));
      const isRunning = parent && transcript.turn?.state === "working" && transcript.turn.at >= parent.startedAt;
      return { state: isRunning && (parent.state !== "ready" || live.has(key)) ? "working" : "idle" };
    }
    const session = live.get(key);
    if (session) return { state: session.state, detail: session.detail };
    const doubt =
      survey.ownerships.get(key)?.record?.doubt ??
      (transcript &&
        (doubtAbout(transcript, survey.unexplainedProcesses, this.realFolder) ?? this.silentSwitchTo(transcript)));
    return doubt ? { state: "unknown", detail: doubt } : { state: "idle" };
  }

  /** A process in the same folder that has said nothing since the session was reopened may be the one that did it. */
  private silentSwitchTo({ agent, cwd, isReopened, modifiedAt }: Transcript): string | undefined {
    if (!isReopened || !cwd) return undefined;
    const holder = this.tracker.live.values().find((live) => {
      if (live.agent !== agent || live.task || this.realFolder(live.cwd ?? cwd) !== this.realFolder(cwd)) return false;
      return Math.max(live.startedAt, this.placeOf(keyOf(live)).updatedAt) < modifiedAt;
    });
    return holder && `It was reopened, perhaps in ${holder.owner.description}`;
  }
}
