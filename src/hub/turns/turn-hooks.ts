import { AGENTS } from "../../agents";
import type { HookEvent } from "../../agents/agent";
import type { HookAnswer } from "../../agents/hook-answers";
import { ownerOfTask } from "../../checkout/turns/turn-log";
import type { OpenTurn } from "../../checkout/turns/turn-recorder";
import { newsOfUndos } from "../../checkout/turns/undoing";
import type { Work } from "../../context/checks/project-checks";
import { type Checked, continuationFor, describeFailures } from "../../context/checks/turn-checking";
import { rootOf } from "../../context/rules/rulebook";
import { DIRECTORY_LAG_MS, type Writer } from "../../context/writer";
import { within } from "../../platform/awake-time";
import { type Environment, ownEnvironment, withoutVariables } from "../../platform/environment";
import { realPath } from "../../platform/files";
import { processes } from "../../platform/processes";
import { inspectConfig } from "../../protocol/config";
import { CHECKING_WAIT_SECONDS, CONTINUATION_NOTICE } from "../../protocol/turns/check";
import { keyOf } from "../../sessions/listing";
import type { HookHandler, IncomingHook } from "../hooks/hook-dispatcher";
import type { Services } from "../services";
import { recordsOfSession } from "./turn-directory";

/** Within the time that a hook has for its answer. */
const PATIENCE_MS = { atEdgeOfTurn: 1300, inTurn: 500 };
/** A session must have looked at rest for this long before its turn counts as cut short. */
const AT_REST_MS = 1000;
const WAIT = { waitMs: CHECKING_WAIT_SECONDS * 1000 };

type Dependencies = Pick<
  Services,
  | "state"
  | "tracker"
  | "listing"
  | "tasks"
  | "holds"
  | "turnLog"
  | "recorder"
  | "projectChecks"
  | "checking"
  | "checkBoard"
  | "editorProblems"
>;

/** The session or task that a hook is about. */
interface Subject extends Checked {
  writer: Writer;
  /** It comes from one of the agent's own helpers, whose turns are a part of its parent's. */
  isHelper: boolean;
}

/** Follows turns through hooks, and has a session's work checked before its turn ends. */
export class TurnHooks implements HookHandler {
  /** How often each turn has been sent back, and whether for rules. */
  private readonly rounds = new WeakMap<OpenTurn, { failures: number; hadRules: boolean }>();
  private readonly restingSince = new WeakMap<OpenTurn, number>();
  /** When each turn's session was last seen to be ready. */
  private readonly readyAt = new WeakMap<OpenTurn, number>();

  constructor(private readonly services: Dependencies) {
    const { tracker, recorder } = services;
    tracker.changes.on(() => {
      for (const [owner, turn] of recorder.open)
        if (tracker.live.get(owner)?.state === "ready") this.readyAt.set(turn, Date.now());
    });
  }

  async answer(hook: IncomingHook): Promise<HookAnswer | undefined> {
    const { recorder, checkBoard } = this.services;
    const [{ event }, subject] = [hook, this.subjectOf(hook)];
    if (!event || !subject) return undefined;
    const { owner, writer, task, isHelper } = subject;
    const { writes = [], written = [], command, lifecycle } = event;
    this.noteProblemsIn([...(event.read ?? []), ...(event.printed ?? [])], subject);
    if (writes.length + written.length > 0 || command) {
      if (!task) await recorder.goOn(owner, PATIENCE_MS.inTurn);
      const activity = { willWrite: writes.map(({ path }) => realPath(path)), written: written.map(realPath), command };
      await recorder.note(owner, activity, PATIENCE_MS.inTurn);
      return this.dueAfterWrite(hook) ? WAIT : undefined;
    }
    if (task || isHelper) return undefined;
    if (lifecycle === "start") recorder.prepare(writer.folder);
    if (event.prompt !== undefined) return this.begin(subject, event.prompt);
    if (event.endsTurn && recorder.open.has(owner)) return this.beforeEnd(subject);
    if (lifecycle === "stop" || lifecycle === "end") {
      checkBoard.cancel(owner);
      void recorder.end(owner);
    }
    return undefined;
  }

  async awaitPerson(hook: IncomingHook, gone: AbortSignal): Promise<HookAnswer | undefined> {
    const [subject, afterWrite] = [this.subjectOf(hook), this.dueAfterWrite(hook)];
    if (!subject || !hook.event) return undefined;
    if (afterWrite) {
      const { results, wasCancelled } = await this.check(hook, subject, afterWrite, gone);
      return {
        context: wasCancelled ? undefined : describeFailures(results, afterWrite.due)?.replace(/^/, "Handbell: "),
      };
    }
    return hook.event.endsTurn && !subject.task && !subject.isHelper
      ? this.judge(hook, hook.event, subject, gone)
      : undefined;
  }

  /** The quick checks that a write calls for, if any. */
  dueAfterWrite(hook: IncomingHook): Work | undefined {
    const subject = hook.event?.written?.length ? this.subjectOf(hook) : undefined;
    const work =
      subject && this.services.projectChecks.dueFor(subject.writer.root, hook.event?.written?.map(realPath) ?? []);
    const due = work?.due.filter(({ check }) => check.when === "write") ?? [];
    return due.length > 0 ? { due, unapproved: [] } : undefined;
  }

  /** No hook tells of Esc in every agent, nor of a crash. */
  sweep(): void {
    const { recorder, tracker, checkBoard } = this.services;
    for (const [owner, turn] of recorder.open) {
      const state = tracker.live.get(owner)?.state;
      if (owner.startsWith(ownerOfTask("")) || checkBoard.isChecking(owner) || (state && state !== "ready")) {
        this.restingSince.delete(turn);
        continue;
      }
      const since = Math.max(this.restingSince.get(turn) ?? Date.now(), turn.heardAt);
      this.restingSince.set(turn, since);
      if (Date.now() - since >= (state ? AT_REST_MS : DIRECTORY_LAG_MS)) void recorder.end(owner);
    }
  }

  private async begin({ owner, writer }: Subject, prompt: string): Promise<HookAnswer | undefined> {
    const { recorder, turnLog, tasks, checkBoard, editorProblems } = this.services;
    if (prompt.includes(CONTINUATION_NOTICE) && (await recorder.goOn(owner, PATIENCE_MS.atEdgeOfTurn)))
      return undefined;
    const open = recorder.open.get(owner);
    // A prompt that is typed while the agent works must not spare that work its checks.
    const cutsIn = open !== undefined && (this.readyAt.get(open) ?? 0) < open.heardAt;
    checkBoard.cancel(owner);
    checkBoard.clear(owner);
    if (!cutsIn) editorProblems.noteEarlier(writer.folder);
    await recorder.begin(owner, writer.folder, prompt, PATIENCE_MS.atEdgeOfTurn, cutsIn);
    const news = newsOfUndos(recordsOfSession(turnLog, tasks.records.all.values(), owner), turnLog);
    return news && { context: news.text, settle: (isReceived) => isReceived && news.noteTold() };
  }

  /** The editor knows nothing of a closed file. An agent reads one before it edits it, which is the time to look. */
  private noteProblemsIn(read: string[], { owner, writer: { root } }: Subject): void {
    const { recorder, projectChecks, editorProblems } = this.services;
    const turn = recorder.open.get(owner);
    if (read.length === 0 || !turn || turn.written.size + turn.record.changes.length > 0) return;
    const { due } = projectChecks.dueFor(root, read.map(realPath));
    const paths = due.flatMap(({ check, files = [] }) => (check.problems ? files : []));
    if (paths.length > 0) editorProblems.noteEarlier(root, paths, turn.record.startedAt);
  }

  /** A hook waits longer than usual only if there may be a check to run. */
  private async beforeEnd(subject: Subject): Promise<HookAnswer | undefined> {
    const { recorder, projectChecks, checking, checkBoard } = this.services;
    const { owner, writer } = subject;
    const changed = await within(PATIENCE_MS.atEdgeOfTurn, recorder.changedSoFar(owner));
    const work = changed && projectChecks.dueFor(writer.root, changed.all, changed.isWhole);
    if (work ? work.due.length > 0 : projectChecks.mayHaveAny(writer.root, writer.folder)) return WAIT;
    const occasion = { root: writer.root, env: {}, cancelled: new AbortController().signal };
    if (work?.unapproved.length || work?.hasOutdated) await checking.check(this.checkedOf(subject), work, occasion);
    else if (work) checkBoard.clear(owner);
    const continueTurn = continuationFor({ rules: this.rulesFor(subject, changed?.own ?? []) });
    if (!continueTurn) void recorder.end(owner, { hasLooked: changed !== undefined });
    return { continueTurn };
  }

  private async judge(hook: IncomingHook, event: HookEvent, subject: Subject, gone: AbortSignal) {
    const { state, recorder, projectChecks, tracker, checkBoard } = this.services;
    const { owner, writer } = subject;
    const report = (now: Partial<HookEvent>) =>
      tracker.noteHook(hook.agent, { ...event, ...now }, hook.pid, Date.now());
    // For all of this the session works, whatever its hook has said, so that the bell waits.
    return checkBoard.whileChecking(owner, gone, async (cancelled) => {
      await Promise.all([report({ lifecycle: "progress" }), recorder.goOn(owner, PATIENCE_MS.atEdgeOfTurn)]);
      const { own, all, doubtful, isWhole } = await recorder.changedSoFar(owner);
      const work = projectChecks.dueFor(writer.root, all, isWhole);
      const { results } = await this.check(hook, subject, work, cancelled);
      const rounds = this.roundsOf(owner);
      const mayGoBack = rounds.failures < inspectConfig(state).config.checks.rounds;
      const failures = mayGoBack ? describeFailures(results, work.due) : undefined;
      const continueTurn = cancelled.aborted
        ? undefined
        : continuationFor({ failures, doubtful, rules: this.rulesFor(subject, own) });
      if (failures) rounds.failures++;
      if (continueTurn) await recorder.note(owner, {}, 0);
      else await Promise.all([recorder.end(owner), report({ interrupted: cancelled.aborted })]);
      return { continueTurn };
    });
  }

  private async check(hook: IncomingHook, subject: Subject, work: Work, cancelled: AbortSignal) {
    const { checking, recorder } = this.services;
    const [excuses, env] = [recorder.excusesOf(subject.owner), await this.environmentOf(hook, subject)];
    return checking.check(this.checkedOf(subject), work, { root: subject.writer.root, env, cancelled, ...excuses });
  }

  private checkedOf({ owner, session, task }: Subject): Checked {
    return { owner, session, task };
  }

  private rulesFor({ owner, writer }: Subject, paths: string[]): string | undefined {
    const rounds = this.roundsOf(owner);
    const rules = rounds.hadRules ? undefined : this.services.holds.rulesAfterChanges(writer, paths);
    rounds.hadRules ||= Boolean(rules);
    return rules;
  }

  private roundsOf(owner: string) {
    const turn = this.services.recorder.open.get(owner);
    const rounds = (turn && this.rounds.get(turn)) ?? { failures: 0, hadRules: false };
    if (turn) this.rounds.set(turn, rounds);
    return rounds;
  }

  /** The agent's own, where that can be known. */
  private async environmentOf({ pid }: IncomingHook, { owner, task = "" }: Subject): Promise<Environment> {
    const { tasks, tracker } = this.services;
    const live = tracker.live.get(owner);
    const known = tasks.runs.get(task)?.runContext.keeper.env ?? live?.terminal?.env;
    const env = known ?? (await processes.environmentOf(live?.owner.pid ?? pid)) ?? ownEnvironment();
    return AGENTS.map(({ program }) => program.sessionVariables).reduce(withoutVariables, env);
  }

  private subjectOf({ agent, event, asksPerson }: IncomingHook): Subject | undefined {
    if (!event || asksPerson) return undefined;
    const { tracker, listing, tasks } = this.services;
    const id = tracker.catalog.get(agent, event.sessionId)?.parentId ?? event.sessionId;
    const key = keyOf({ agent, id });
    const cwd = listing.describe({ agent, id }).cwd || event.cwd;
    if (!cwd) return undefined;
    const folder = realPath(cwd);
    const running = tasks.records.running.filter((task) => task.agent === agent.id);
    // Some agents' hooks come before their output has named the session.
    const mayBeTask = ["task", "headless", undefined].includes(tracker.live.get(key)?.owner.kind);
    const task =
      running.find(({ sessionId }) => sessionId === id) ??
      running.find(({ sessionId, cwd: its }) => mayBeTask && !sessionId && realPath(its) === folder);
    return {
      ...(task ? { owner: ownerOfTask(task.id), task: task.id } : { owner: key, session: { agent: agent.id, id } }),
      writer: { agent, session: key, folder, root: rootOf(folder) },
      isHelper: event.subagentId !== undefined || event.isOfHelper === true || id !== event.sessionId,
    };
  }
}
