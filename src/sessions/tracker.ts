import { AGENTS } from "../agents";
import type { Agent, HookEvent } from "../agents/agent";
import { Emitter } from "../platform/events";
import { FolderWatchers } from "../platform/folder-watchers";
import type { Log } from "../platform/log";
import { batched, coalesced } from "../platform/scheduling";
import type { StateFolder } from "../platform/state-folder";
import { AgentHomes } from "../transcripts/agent-homes";
import { Catalog } from "../transcripts/catalog";
import type { Reader } from "../transcripts/reading/reader";
import { TranscriptIndex } from "../transcripts/transcript-index";
import { HookReports } from "./hook-reports";
import { type LiveSession, liveSessionOf, passStatesToParents } from "./live-session";
import { type Survey, surveyOwners, type TaskClaim } from "./ownership";
import { KeptTerminals } from "./terminals/kept-terminals";

/** A killed process leaves no trace for a watcher to see. */
const SURVEY_EVERY_MS = 1500;
/** A large history is looked over less often, so that the cost at rest stays the same. */
const THOROUGH_LOOK_EVERY_MS = { atLeast: 90_000, perTranscript: 15 };
const BURST_MS = 20;

/** Keeps up with the machine: which sessions there are, who owns each, and what the live ones are doing. */
export class Tracker {
  readonly index: TranscriptIndex;
  readonly catalog: Catalog;
  readonly homes: AgentHomes;
  readonly terminals: KeptTerminals;
  /** Fires when anything that a listing shows may have changed. */
  readonly changes = new Emitter();
  survey: Survey = { ownerships: new Map(), unexplainedProcesses: [] };
  live = new Map<string, LiveSession>();
  private readonly hookReports: HookReports;
  private readonly watchers = new FolderWatchers();
  private wantsFreshLook = false;
  private indexHasChanged = false;
  private appearance = "";

  constructor(
    private readonly state: StateFolder,
    private readonly tasks: { readonly running: TaskClaim[] },
    private readonly log: Log,
    reader?: Reader,
    private readonly checks?: { changes: Emitter; isChecking(key: string): boolean },
  ) {
    this.index = new TranscriptIndex(state, log, reader);
    this.catalog = new Catalog(this.index);
    this.homes = new AgentHomes(this.index);
    this.terminals = new KeptTerminals(state, log);
    this.hookReports = new HookReports(state);
    const judgeSoon = batched(BURST_MS, () => this.judge());
    this.index.onChange(() => {
      this.indexHasChanged = true;
      judgeSoon();
    });
    this.terminals.changes.on(judgeSoon);
    checks?.changes.on(judgeSoon);
    this.terminals.endings.on(this.refreshSoon);
  }

  async start(): Promise<void> {
    await this.terminals.recover();
    for (const { agent, claim } of this.terminals.all) this.homes.add(agent, claim.home);
    setInterval(this.refreshSoon, SURVEY_EVERY_MS).unref();
    this.lookThoroughlyLater();
  }

  /** Resolves once all that happened before the call is known. With `fresh`, nothing remembered about processes is trusted. */
  async refresh({ fresh = false } = {}): Promise<void> {
    for (const { agent, id, home } of this.live.values()) {
      const name = this.catalog.get(agent, id)?.reference ?? this.hookReports.get(agent, id)?.transcript;
      const itsHome = home ?? this.homes.of(agent)[0];
      if (name && itsHome) this.index.follow(name, { agent, home: itsHome });
    }
    this.wantsFreshLook ||= fresh;
    await Promise.all([this.index.catchUp(), this.surveyNow()]);
    this.judge();
  }

  async noteHook(agent: Agent, event: HookEvent, pid: number, at: number): Promise<void> {
    await this.hookReports.note(agent, event, pid, at);
    if (event.lifecycle) this.refreshSoon();
  }

  private lookThoroughlyLater(): void {
    const { atLeast, perTranscript } = THOROUGH_LOOK_EVERY_MS;
    const look = () => this.index.catchUp({ thorough: true }).finally(() => this.lookThoroughlyLater());
    setTimeout(look, Math.max(atLeast, this.index.size * perTranscript)).unref();
  }

  private readonly refreshSoon = batched(BURST_MS, () => {
    this.refresh().catch((error) => this.log("Could not look at sessions", error));
  });

  private readonly surveyNow = coalesced(async () => {
    const fresh = this.wantsFreshLook;
    this.wantsFreshLook = false;
    for (const agent of AGENTS) {
      for (const home of this.homes.of(agent)) {
        if (agent.ownership) this.watchers.add(agent.ownership.folder(home, this.state), this.refreshSoon);
      }
    }
    await this.hookReports.catchUp();
    this.bindForks();
    const { state, homes, hookReports, catalog } = this;
    const sources = { state, homes, hookReports, catalog, terminals: this.terminals.all, tasks: this.tasks.running };
    this.survey = await surveyOwners(sources, fresh);
    this.judge();
  });

  /** With no hook to name it, a fork is known by the transcript that it began. */
  private bindForks(): void {
    const { all } = this.terminals;
    for (const terminal of all.filter(({ claim }) => claim.forkOf && !claim.sessionId)) {
      const { forkOf, createdAt } = terminal.claim;
      const begun = this.catalog.topLevel.findLast(
        ({ id, fork }) =>
          fork && fork.of === forkOf && fork.at >= createdAt && !all.some((other) => other.sessionId === id),
      );
      if (begun) terminal.bind(begun.id);
    }
  }

  private judge(): void {
    const viewers = this.terminals.all.filter(({ claim }) => claim.isViewer);
    this.live = new Map();
    for (const [key, ownership] of this.survey.ownerships) {
      const { agent, id } = ownership;
      if (ownership.record?.doubt) continue;
      const report = this.hookReports.get(agent, id);
      const transcript = this.catalog.get(agent, id);
      const home = ownership.home ?? transcript?.home ?? "";
      const viewer = viewers.find((candidate) => candidate.agent === agent && candidate.sessionId === id);
      const blindSpot = () =>
        agent.integration.blindSpot(
          // A turn that no hook has told of is one of a session that began before its agent was connected.
          report !== undefined ||
            agent.ownership?.needsHooks === true ||
            (transcript?.turn?.state !== "working" &&
              agent.integration.isConnected({ state: this.state, home, env: {} })),
        );
      const isChecking = this.checks?.isChecking(key);
      this.live.set(key, liveSessionOf(ownership, { report, transcript, viewer, blindSpot, isChecking }));
    }
    passStatesToParents(this.live, this.catalog);

    const lookOf = (live: LiveSession) => [live.state, live.detail, live.owner, live.record?.title, live.finishedAt];
    const looks = [...this.live].map(([key, session]) => [key, lookOf(session)]);
    const unexplainedPids = this.survey.unexplainedProcesses.map(({ process }) => process.pid);
    const appearance = JSON.stringify([looks, [...this.survey.ownerships.keys()], unexplainedPids]);
    if (appearance === this.appearance && !this.indexHasChanged) return;
    this.appearance = appearance;
    this.indexHasChanged = false;
    this.changes.fire();
  }
}
