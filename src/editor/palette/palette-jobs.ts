// The Command Palette has one entry for each job. These jobs ask which of their commands is meant.
import { isLive, type Session } from "../../protocol/session";
import type { Task } from "../../protocol/task";

/** By the id of the entry: the label of each variant, and the command that it runs. */
export const JOBS_WITH_VARIANTS: Record<string, Record<string, string>> = {
  chooseNewSession: {
    "In this folder": "newSession",
    "In a git worktree of its own": "newSessionInWorktree",
    "On another machine": "newSessionOnMachine",
  },
  chooseAdoption: {
    "Adopt: resume a closed session in a terminal": "adopt",
    "Adopt a session, with a first prompt": "adoptWithPrompt",
    "Adopt a session in another folder": "adoptInFolder",
    "Adopt an open session when it closes": "adoptWhenClosed",
    "Fork: continue a copy of a session": "fork",
    "Attach to a background session": "attach",
    "Continue a task's conversation yourself": "adoptTask",
  },
  chooseStop: {
    "Interrupt a session's turn": "interrupt",
    "Withdraw a queued message": "withdraw",
    "Stop a session": "stop",
    "Cancel a task": "cancelTask",
    "Cancel a race": "cancelRace",
  },
  chooseOutput: {
    "The text of a session's terminal": "viewOutput",
    "The result of a task": "openResult",
    "The log of a task": "openLog",
    "A task by its id": "taskStatus",
    "Handbell's own log": "showLog",
  },
  chooseMark: {
    Pin: "pin",
    Unpin: "unpin",
    Rename: "rename",
    Mute: "mute",
    Unmute: "unmute",
    Archive: "archive",
    Unarchive: "unarchive",
  },
  chooseFilter: {
    "Sessions of all projects": "sessions.showAll",
    "Sessions of this workspace": "sessions.showWorkspace",
    "Sessions of one agent": "sessions.filterByAgent",
    "Archived sessions": "sessions.showArchived",
    "Clear the filter of sessions": "sessions.clearFilter",
    "Tasks of all projects": "tasks.showAll",
    "Tasks of this workspace": "tasks.showWorkspace",
    "Worktrees of all projects": "worktrees.showAll",
    "Worktrees of this workspace": "worktrees.showWorkspace",
  },
  chooseSpawn: {
    "In the background": "spawn",
    "Now, and wait for its answer": "spawnAndWait",
    "In a git worktree of its own": "spawnInWorktree",
    "As a race between several agents": "startRace",
    "On the selected text": "spawnOnSelection",
    "On the open file": "spawnOnFile",
  },
  chooseContinuation: {
    "Resume it with a further prompt": "resumeTask",
    "Retry it from the start": "retryTask",
    "Allow the tools that it lacked, and resume it": "allowAndResume",
  },
  chooseWorktreeAction: {
    "Show its changes": "showWorktreeDiff",
    "Apply or commit its changes, or put them on a branch": "applyWorktree",
    "Hand its conflicts back to the agent": "handBackConflicts",
    "Open it in a terminal": "openWorktreeInTerminal",
    "Open it in a new window": "openWorktreeInWindow",
    "Compare it with another": "compareWorktrees",
    "Compare the entrants of a race": "compareRace",
    "Keep one entrant of a race": "keepEntrant",
    "Discard it": "discardWorktree",
    "Restore one that was applied or discarded": "restoreWorktree",
  },
  chooseReview: {
    "Ask another agent to review": "requestReview",
    "Send my comments to the agent": "sendComments",
    "Show or drop my unsent comments": "showComments",
  },
  chooseRuleFile: { "For the open file": "addRule", "For another file": "addRuleForFile" },
  chooseChecks: {
    "See and approve the project's checks": "approveChecks",
    "Run them now": "runChecks",
    "Show their output for a session": "showChecks",
    "Show their output for a task": "showTaskChecks",
  },
  chooseWriteChecks: {
    "Stop checking a session's writes for rules, reviews and collisions": "pauseHolds",
    "Check a session's writes again": "resumeHolds",
  },
};

interface JobWithTarget {
  session: { command: string; fits(session: Session): unknown };
  task: { command: string; fits(task: Task): unknown };
}

const hasTranscript = ({ transcript }: Session) => transcript;
const hasBegun = ({ sessionId }: Task) => sessionId;

/** By the id of the entry: the command for a session and the command for a task, which are offered in one list. */
export const JOBS_WITH_TARGETS: Record<string, JobWithTarget> = {
  chooseToShow: {
    session: { command: "show", fits: ({ state }) => isLive(state) },
    task: { command: "pickTask", fits: () => true },
  },
  chooseToRead: { session: { command: "read", fits: hasTranscript }, task: { command: "readTask", fits: hasBegun } },
  chooseChanges: {
    session: { command: "showChanges", fits: hasTranscript },
    task: { command: "showTaskChanges", fits: hasBegun },
  },
  chooseUndo: { session: { command: "undoTurn", fits: hasTranscript }, task: { command: "undoTask", fits: hasBegun } },
  chooseRedo: { session: { command: "redoTurn", fits: hasTranscript }, task: { command: "redoTask", fits: hasBegun } },
  chooseGivenRules: {
    session: { command: "showGivenRules", fits: () => true },
    task: { command: "showTaskRules", fits: hasBegun },
  },
};
