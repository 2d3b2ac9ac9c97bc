import type { Log } from "../platform/log";
import type { StateFolder } from "../platform/state-folder";
import { type Question, sentenceOf } from "../protocol/question";
import { sessionKey } from "../protocol/session";
import { hasEnded, type Task } from "../protocol/task";
import type { Marks } from "../sessions/marks";
import type { QuestionQueue } from "../sessions/questions/queue";
import { StoredTimes } from "../sessions/stored-times";
import type { Tasks } from "../tasks/tasks";
import type { Caller } from "./caller";
import type { Windows } from "./windows";

/** After this, the end of a task or a question is no news. */
const NEWS_MS = 12 * 3_600_000;
/** Of tasks and questions that ended while no window was there, only the latest are announced. */
const MAX_BELATED = 3;
/** Whoever waits for a task has its result within this time. */
const COLLECTED_WITHIN_MS = 2000;

interface Dependencies {
  windows: Windows;
  questions: QuestionQueue;
  marks: Marks;
  tasks: Tasks;
  log: Log;
}

/** Tells one window of each question and of each task's end, and another if that one goes before the user has seen it. */
export class Announcements {
  private readonly unannouncedTasks: StoredTimes;
  /** The window that was told, by the id of the question or task. */
  private readonly told = new Map<string, Caller["peer"]>();
  /** The same for windows on other machines, which are told of questions too. */
  private readonly toldRemotely = new Map<string, Caller["peer"]>();
  /** The questions that ended unanswered while no window was there. */
  private untoldEndings: Question[];

  constructor(
    state: StateFolder,
    private readonly dependencies: Dependencies,
  ) {
    const { windows, questions, tasks, log } = dependencies;
    this.unannouncedTasks = new StoredTimes(state.file("unannounced-tasks.json"), NEWS_MS, log);
    // A permission prompt is still on the agent's screen.
    this.untoldEndings = questions.cutShort.filter(({ kind }) => kind !== "permission");
    // It may replace one whose connection was dead when it was told.
    windows.remoteArrivals.on(() => this.toldRemotely.clear());
    windows.changes.on(() => this.tellAll());
    questions.arrivals.on(() => this.tellAll());
    questions.endings.on((question) => this.noteEnding(question));
    tasks.settlings.on((task) => this.noteEnd(task));
  }

  /** A window has shown the task's end, or whoever waited for it has its result. */
  settle(taskId: string): void {
    this.unannouncedTasks.delete(taskId);
    this.told.delete(taskId);
  }

  private noteEnd({ id, parentId, origin, state, background, race }: Task): void {
    // A delegated task reports to whoever delegated it.
    if (parentId || origin) return;
    // A race is announced once, with its last entrant.
    const rivals = race
      ? [...this.dependencies.tasks.records.all.values()].filter(({ task }) => task.race === race)
      : [];
    if (state === "cancelled" || rivals.some(({ task }) => !hasEnded(task.state))) return;
    this.unannouncedTasks.add(id);
    if (background) this.tellAll();
    else setTimeout(() => this.tellAll(), COLLECTED_WITHIN_MS + 50).unref();
  }

  private tellAll(): void {
    const { windows, questions, marks, tasks } = this.dependencies;
    for (const question of questions.open) {
      const { id, kind, session, options, cwd } = question;
      // A permission prompt rings as its session's state.
      if (kind === "permission" || (session && marks.has("muted", sessionKey(session)))) continue;
      for (const { peer, side, ...place } of windows.listenersFor(cwd)) {
        const told = side === "remote" ? this.toldRemotely : this.told;
        if (!peer || told.get(id)?.isClosed === false) continue;
        told.set(id, peer);
        void peer.notify("ask", {
          id,
          message: `${sentenceOf(question)}.`,
          detail: kind === "review" ? "" : questions.describe(id).detail,
          options,
          ...place,
        });
      }
    }
    this.tellOfEndings();
    let belated = 0;
    for (const [id, endedAt] of this.unannouncedTasks.all.reverse().filter(([one]) => !this.isTold(one))) {
      const { task } = tasks.records.all.get(id) ?? {};
      const age = Date.now() - endedAt;
      const { peer, inWorkspace, anyWindowFocused } = windows.listenerFor(task?.madeIn ?? task?.cwd ?? "");
      if (!task || age > NEWS_MS || (inWorkspace && ++belated > MAX_BELATED)) this.settle(id);
      else if (peer && inWorkspace && (task.background || age > COLLECTED_WITHIN_MS)) {
        this.told.set(id, peer);
        // Nobody waits for it any more.
        void peer.notify("taskEnded", { task: { ...task, background: true }, anyWindowFocused });
      }
    }
  }

  private noteEnding(question: Question): void {
    this.told.delete(question.id);
    this.toldRemotely.delete(question.id);
    if (question.ending?.how !== "timed-out") return;
    this.untoldEndings = [...this.untoldEndings, question].slice(-MAX_BELATED);
    this.tellOfEndings();
  }

  private tellOfEndings(): void {
    const { windows } = this.dependencies;
    if (!windows.lastUsed) return;
    for (const question of this.untoldEndings.splice(0).slice(-MAX_BELATED)) {
      if (Date.now() - Date.parse(question.askedAt) > NEWS_MS) continue;
      const message = `${question.ending?.message} The question was: ${sentenceOf(question)}.`;
      void windows.listenerFor(question.cwd).peer?.notify("warning", { message });
    }
  }

  private isTold(id: string): boolean {
    return this.told.get(id)?.isClosed === false;
  }
}
