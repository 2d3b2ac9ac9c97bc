import { TurnLog } from "../checkout/turns/turn-log";
import { TurnRecorder } from "../checkout/turns/turn-recorder";
import { TurnUndoing } from "../checkout/turns/undoing";
import { WorktreeGate } from "../checkout/worktrees/gate";
import { WorktreeRecords } from "../checkout/worktrees/records";
import { Worktrees } from "../checkout/worktrees/worktrees";
import { CheckoutWriter } from "../checkout/writing/checkout-writer";
import { CheckApprovals } from "../context/checks/check-approvals";
import { CheckBoard } from "../context/checks/check-board";
import { CheckRunner } from "../context/checks/check-runner";
import { ProjectChecks } from "../context/checks/project-checks";
import { TurnChecking } from "../context/checks/turn-checking";
import { Holds } from "../context/holds";
import { Ledger } from "../context/ledger";
import { Rulebook } from "../context/rules/rulebook";
import { setupOfProjects } from "../context/worktree-setup";
import { ownEnvironment } from "../platform/environment";
import type { Log } from "../platform/log";
import type { StateFolder } from "../platform/state-folder";
import { inspectConfig } from "../protocol/config";
import { Listing } from "../sessions/listing";
import { Marks } from "../sessions/marks";
import { Permissions } from "../sessions/questions/permissions";
import { QuestionStore } from "../sessions/questions/question-store";
import { QuestionQueue } from "../sessions/questions/queue";
import { Adoption } from "../sessions/terminals/adoption";
import { DrivenTerminals } from "../sessions/terminals/driven-terminals";
import { Driving } from "../sessions/terminals/driving";
import { PromptDelivery } from "../sessions/terminals/prompt-delivery";
import { Tracker } from "../sessions/tracker";
import { AwaitedMessages } from "../sessions/waiting/awaited-messages";
import { SessionWaiting } from "../sessions/waiting/session-waiting";
import { Authority } from "../tasks/delegation/authority";
import { FollowUps } from "../tasks/delegation/follow-ups";
import { Grants } from "../tasks/delegation/grants";
import { Outbox } from "../tasks/delegation/outbox";
import { OutboxStore } from "../tasks/delegation/outbox-store";
import { WakeRoutes } from "../tasks/delegation/wake-routes";
import { Launcher } from "../tasks/launcher";
import { TaskRecords } from "../tasks/records";
import { Subagents } from "../tasks/subagents/subagents";
import { Tasks } from "../tasks/tasks";
import { Races } from "../tasks/worktrees/races";
import { Reader } from "../transcripts/reading/reader";
import { Search } from "../transcripts/search/search";
import { Announcements } from "./announcements";
import { CommentStore } from "./review/comment-store";
import { takeFindings } from "./review/findings";
import { Subjects } from "./review/subjects";
import { SessionAndTaskTranscripts } from "./searched-transcripts";
import { directoryOfSessions } from "./session-directory";
import { EditorProblems } from "./turns/editor-problems";
import { turnsOfTasks } from "./turns/task-turns";
import { TurnDirectory } from "./turns/turn-directory";
import { Windows } from "./windows";
import { occupantOf } from "./worktrees/occupants";
import { WorktreeOverview } from "./worktrees/overview";
import { workersOfWorktrees } from "./worktrees/workers";

/** Only the root has them all. A handler picks those that it needs. */
export type Services = ReturnType<typeof createServices>;

export function createServices(state: StateFolder, log: Log) {
  // What is stored.
  const config = () => inspectConfig(state).config;
  const marks = new Marks(state, log);
  const taskRecords = new TaskRecords(state);
  const worktreeRecords = new WorktreeRecords(state);
  const outboxStore = new OutboxStore(state, log);
  const awaitedMessages = new AwaitedMessages(state, log);
  const ledger = new Ledger(state, log);
  const subagents = new Subagents(state);
  const rulebook = new Rulebook(() => config().context.formats);
  const turnLog = new TurnLog(state, log);
  const comments = new CommentStore(state.file("comments.json"), log);
  const checkBoard = new CheckBoard();
  const projectChecks = new ProjectChecks(rulebook, new CheckApprovals(state));

  // What knows.
  const windows = new Windows();
  const reader = new Reader(state.file("search.db"), log);
  const tracker = new Tracker(state, taskRecords, log, reader, checkBoard);
  const questions = new QuestionQueue(new QuestionStore(state.file("questions.json"), log));
  const permissions = new Permissions(tracker, questions);
  const listing = new Listing(tracker, marks, {
    tasks: taskRecords,
    worktrees: worktreeRecords,
    outbox: outboxStore,
    ledger,
    questions,
    permissions,
    checks: checkBoard,
  });
  const directory = directoryOfSessions(tracker, listing, taskRecords);
  const recorder = new TurnRecorder({
    state,
    turnLog,
    env: ownEnvironment(),
    isOn: () => config().checkpoints.enabled,
  });
  const editorProblems = new EditorProblems(windows);

  // What acts.
  const writer = new CheckoutWriter(state, log);
  const gate = new WorktreeGate(worktreeRecords);
  const adoption = new Adoption(state, tracker, listing, gate);
  const worktrees = new Worktrees(worktreeRecords, {
    writer,
    gate,
    occupantOf: (id) => occupantOf(id, { tracker, listing, taskRecords, worktreeRecords }),
    project: setupOfProjects(projectChecks),
    log,
  });
  const workers = () => workersOfWorktrees({ tracker, listing, taskRecords, worktreeRecords });
  const overview = new WorktreeOverview(worktrees, workers);
  const holds = new Holds({
    state,
    rulebook,
    ledger,
    directory,
    questions,
    settings: () => config().context,
    hasPerson: () => windows.hasPerson,
  });
  const undoing = new TurnUndoing({ turnLog, recorder, writer, isUnsaved: (path) => holds.collisions.isUnsaved(path) });
  const checking = new TurnChecking(new CheckRunner(editorProblems.lookFor), checkBoard);
  const taskTurns = turnsOfTasks({
    turnLog,
    recorder,
    taskRecords,
    projectChecks,
    checking,
    editorProblems,
    holds,
    maxRounds: () => config().checks.rounds,
  });
  const setUp = worktrees.preparation.setUp.bind(worktrees.preparation);
  const tasks = new Tasks(state, taskRecords, adoption, taskTurns, setUp, config, log);
  const subjects = new Subjects({ tracker, listing, tasks, worktreeRecords, workers });
  const turnDirectory = new TurnDirectory({ turnLog, recorder, tracker, listing, tasks, reader });
  const search = new Search(
    reader,
    new SessionAndTaskTranscripts(tracker, listing, tasks),
    () => windows.hasPerson,
    log,
  );
  const grants = new Grants(state, questions, () => windows.hasPerson);
  const authority = new Authority(tasks, tracker, listing, grants, (folder) => worktreeRecords.twinInCheckout(folder));
  // Before the announcements, which tell of a reviewer's verdict.
  tasks.settlings.on((task) => takeFindings({ tasks, comments, log }, task));
  const announcements = new Announcements(state, { windows, questions, marks, tasks, log });
  const launcher = new Launcher(state, { worktrees, tasks, subagents, authority, tracker, adoption });
  const races = new Races(tasks, launcher);
  const outbox = new Outbox(outboxStore, new WakeRoutes(state), tracker, log);
  const followUps = new FollowUps(state, tasks, outbox, tracker, authority);
  const drivenTerminals = new DrivenTerminals(tracker, listing);
  const promptDelivery = new PromptDelivery(tracker, drivenTerminals, followUps, awaitedMessages);
  const driving = new Driving(tracker, listing, drivenTerminals, promptDelivery);
  const sessionWaiting = new SessionWaiting({ tracker, listing, promptDelivery, reader, awaitedMessages });
  return {
    state,
    log,
    marks,
    subagents,
    rulebook,
    windows,
    tracker,
    permissions,
    listing,
    reader,
    questions,
    directory,
    grants,
    announcements,
    adoption,
    worktrees,
    worktreeRecords,
    overview,
    races,
    comments,
    subjects,
    holds,
    tasks,
    search,
    authority,
    launcher,
    outbox,
    followUps,
    driving,
    promptDelivery,
    sessionWaiting,
    turnLog,
    recorder,
    turnDirectory,
    undoing,
    projectChecks,
    checking,
    checkBoard,
    editorProblems,
  };
}
