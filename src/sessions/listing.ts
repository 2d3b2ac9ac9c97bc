import { AGENTS, agentNamed } from "../agents";
import type { Agent } from "../agents/agent";
import { HandbellError } from "../platform/errors";
import { oneLine } from "../platform/text";
import { type Session, type SessionState, sessionKey } from "../protocol/session";
import type { Marks } from "./marks";
import { rememberedRealPaths, workspaceOf } from "./scope";
import { doubtAbout } from "./suspects";
import type { Tracker } from "./tracker";
import type { Transcript } from "./transcript-index";
import type { WorktreeRecords } from "./worktrees/records";

const URGENCY: Record<SessionState, number> = { "needs-input": 0, working: 2, ready: 2, unknown: 3, idle: 3 };
const PINNED_URGENCY = 1;
const MIN_PREFIX_LENGTH = 4;

export interface SessionName {
  agent: Agent;
  id: string;
}

export interface Query {
  folders?: string[];
  order: "newest" | "urgent";
  limit?: number;
  active?: boolean;
  agent?: string;
  archived?: boolean;
}

export const keyOf = ({ agent, id }: SessionName) => sessionKey({ agent: agent.id, id });

/** Sessions as clients see them. */
export class Listing {
  /** A task's session is shown as the task, unless it has been opened in a terminal since. */
  belongsToTask: (key: string) => boolean = () => false;
  areHoldsPaused: (key: string) => boolean = () => false;
  queuedMessagesOf: (key: string) => number | undefined = () => undefined;
  requestOf: (key: string) => Session["request"] = () => undefined;
  worktrees: WorktreeRecords | undefined;
  private readonly realFolder = rememberedRealPaths();

  constructor(
    private readonly tracker: Tracker,
    private readonly marks: Marks,
  ) {}

  list({ folders, order, limit, active, agent, archived }: Query): {
    sessions: Session[];
    total: number;
    totalEverywhere: number;
  } {
    const { catalog, live } = this.tracker;
    const liveRows = [...live.values()]
      .filter(({ agent, id, owner }) => owner.kind !== "task" && !catalog.get(agent, id)?.parentId)
      .map((session) => ({ ...session, ...this.placeOf(session), urgency: URGENCY[session.state] }));
    const otherRows = (active ? [] : catalog.topLevel).filter(
      (transcript) => !transcript.isEmpty && !live.has(keyOf(transcript)) && !this.belongsToTask(keyOf(transcript)),
    );
    const everywhere: (SessionName & { cwd?: string; updatedAt: number; urgency?: number })[] = [
      ...liveRows,
      ...otherRows,
    ];
    const isInWorkspace = folders && workspaceOf(folders);
    const isWanted = (row: SessionName) =>
      (agent === undefined || row.agent.id === agent) &&
      (archived === undefined ||
        this.marks.has("archived", keyOf(row)) === archived ||
        (!archived && live.has(keyOf(row))));
    const wanted = everywhere.filter(isWanted);
    const rows = isInWorkspace
      ? wanted.filter(({ cwd }) => isInWorkspace(cwd) || isInWorkspace(this.worktrees?.holding(cwd)?.checkout))
      : wanted;
    const pinned = new Set(rows.filter((row) => this.marks.has("pinned", keyOf(row))));
    const rank = (row: (typeof rows)[number]) =>
      order === "urgent" ? Math.min(row.urgency ?? URGENCY.idle, pinned.has(row) ? PINNED_URGENCY : URGENCY.idle) : 0;
    rows.sort((a, b) => rank(a) - rank(b) || b.updatedAt - a.updatedAt);
    return {
      sessions: rows.slice(0, limit).map((row) => this.describe(row)),
      total: rows.length,
      totalEverywhere: wanted.length,
    };
  }

  describe(name: SessionName): Session {
    const { agent, id } = name;
    const { catalog, index } = this.tracker;
    const key = keyOf(name);
    const transcript = catalog.get(agent, id);
    const live = this.tracker.live.get(key);
    const { cwd, updatedAt } = this.placeOf(name);
    const title = (transcript && index.loggedTitle(transcript.home, id)) ?? transcript?.title ?? live?.record?.title;
    return {
      id,
      agent: agent.id,
      title: oneLine(this.marks.titleOf(key) ?? title ?? "") || (live ? "New session" : "Untitled session"),
      cwd: cwd ?? "",
      ...this.stateOf(name),
      updatedAt: new Date(updatedAt).toISOString(),
      branch: transcript?.branch,
      model: transcript?.model,
      tokens: transcript?.tokens,
      costUsd: transcript?.costUsd,
      transcript: transcript?.path,
      parentId: transcript?.parentId,
      subagents: catalog.subagentsOf(agent, id).length || undefined,
      owner: live?.owner,
      ...this.marks.of(key),
      queuedMessages: this.queuedMessagesOf(key),
      holdsPaused: this.areHoldsPaused(key) || undefined,
      request: this.requestOf(key),
      worktree: this.worktrees?.openIdAt(cwd),
    };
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
    const starting = () =>
      [...live.values(), ...catalog.topLevel].filter((name) => agents.includes(name.agent) && name.id.startsWith(id));
    const candidates = exact.length > 0 || id.length < MIN_PREFIX_LENGTH ? exact : starting();
    const [match, ...others] = new Map(
      candidates.map((name) => [keyOf(name), { agent: name.agent, id: name.id }]),
    ).values();
    if (!match)
      throw new HandbellError("usage", `There is no session "${oneLine(id)}". "handbell sessions" lists them.`);
    if (others.length === 0) return match;
    const examples = [match, ...others].slice(0, 3).map(keyOf).join(", ");
    throw new HandbellError(
      "usage",
      `"${id}" fits ${others.length + 1} sessions, such as ${examples}. Give the whole id, or --agent.`,
    );
  }

  private placeOf(name: SessionName): { cwd?: string; updatedAt: number } {
    const transcript = this.tracker.catalog.get(name.agent, name.id);
    const live = this.tracker.live.get(keyOf(name));
    return { cwd: transcript?.cwd ?? live?.cwd, updatedAt: transcript?.updatedAt ?? live?.startedAt ?? 0 };
  }

  private stateOf(name: SessionName): { state: SessionState; detail?: string } {
    const { catalog, live, survey } = this.tracker;
    const transcript = catalog.get(name.agent, name.id);
    if (transcript?.parentId) {
      const parent = live.get(keyOf({ agent: name.agent, id: transcript.parentId }));
      const isRunning = parent && transcript.turn?.state === "working" && transcript.turn.at >= parent.startedAt;
      return { state: isRunning && (parent.state !== "ready" || live.has(keyOf(name))) ? "working" : "idle" };
    }
    const session = live.get(keyOf(name));
    if (session) return { state: session.state, detail: session.detail };
    const doubt =
      survey.holdings.get(keyOf(name))?.record?.doubt ??
      (transcript && (doubtAbout(transcript, survey.suspects, this.realFolder) ?? this.silentSwitchTo(transcript)));
    return doubt ? { state: "unknown", detail: doubt } : { state: "idle" };
  }

  /** A process in the same folder that has said nothing since the session was reopened may be the one that did it. */
  private silentSwitchTo({ agent, cwd, isReopened, modifiedAt }: Transcript): string | undefined {
    if (!isReopened || !cwd) return undefined;
    const holder = this.tracker.live.values().find((live) => {
      if (live.agent !== agent || live.task || this.realFolder(live.cwd ?? cwd) !== this.realFolder(cwd)) return false;
      return Math.max(live.startedAt, this.placeOf(live).updatedAt) < modifiedAt;
    });
    return holder && `It was reopened, perhaps in ${holder.owner.description}`;
  }
}
