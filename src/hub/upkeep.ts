import { existsSync, rmSync } from "node:fs";
import { setFlagsFromString } from "node:v8";
import { pruneCheckpoints } from "../checkout/turns/pruning";
import { taskOfOwner } from "../checkout/turns/turn-log";
import { ownEnvironment } from "../platform/environment";
import { unlessItFails } from "../platform/errors";
import { UNINSTALLED_MARKER } from "../platform/installation/removal";
import { inspectConfig } from "../protocol/config";
import type { Comment } from "../protocol/review/comment";
import { sessionKey } from "../protocol/session";
import type { Services } from "./services";
import { followTranscriptOfTask } from "./task-transcripts";

const PRUNE_EVERY_MS = 6 * 3_600_000;
/** It reads every turn, which a hub that has just started has no time for. */
const PRUNE_TURNS_AFTER_MS = 300_000;
const SWEEP_MS = 1000;
const LARGE_HISTORY = 5000;

/** Tells the windows of each change, and each feature of the others' changes that concern it. */
export function passOnChanges(services: Services): void {
  const { tracker, permissions, promptDelivery, holds, worktrees, tasks, outbox, windows, log } = services;
  for (const { changes } of [tracker, permissions, outbox]) changes.on(() => windows.announce("sessions"));
  tasks.changes.on(() => windows.announce("tasks"));
  for (const events of [services.questions.arrivals, services.questions.endings])
    events.on(({ task }) => {
      windows.announce("questions");
      windows.announce(task ? "tasks" : "sessions");
    });
  windows.changes.on(() => rmSync(services.state.file(UNINSTALLED_MARKER), { force: true }));
  windows.changes.on(services.search.indexSoon);
  holds.changes.on(() => windows.announce("writes"));
  services.recorder.changedFiles.on(({ owner, paths }) => {
    const { agent = "", sessionId } = tasks.records.all.get(taskOfOwner(owner) ?? "")?.task ?? {};
    holds.collisions.noteChanges(sessionId ? sessionKey({ agent, id: sessionId }) : owner, paths);
  });
  services.turnLog.changes.on(({ owner }) => windows.announce(taskOfOwner(owner) ? "tasks" : "sessions"));
  services.checkBoard.changes.on(() => {
    for (const topic of ["checks", "sessions", "tasks"] as const) windows.announce(topic);
  });
  services.checking.wantsApproval.on(
    (root) => void windows.listenerFor(root).peer?.notify("checksAwaitApproval", { root }),
  );
  // Writers are shown by their sessions' titles, which may come later.
  tracker.changes.on(() => (holds.upcoming.isEmpty && holds.collisions.isEmpty) || windows.announce("writes"));
  outbox.warnings.on((message) => windows.warn(message));
  promptDelivery.warnings.on(({ message, unsent }) => {
    log(message);
    windows.warn(message, unsent);
  });
  tasks.endings.on(({ id }) => {
    followTranscriptOfTask(services, id);
    tracker.refresh().catch((error) => log("Could not look at sessions", error));
  });
  worktrees.comingsAndGoings.on(({ id, path, isRemoved }) => {
    if (isRemoved) tasks.forgetWorktree(id);
    else tasks.rememberWorktree(id, path);
    for (const topic of ["sessions", "worktrees", "comments"] as const) windows.announce(topic);
  });
  passOnChangesToWorktrees(services);
  services.comments.changes.on(() => windows.announce("comments"));
}

function passOnChangesToWorktrees({ worktrees, overview, recorder, tasks, windows }: Services): void {
  const { preparation } = worktrees;
  for (const { changes } of [overview, preparation]) changes.on(() => windows.announce("worktrees"));
  preparation.changes.on(() => {
    for (const id of preparation.progress.keys()) overview.outdate(id);
  });
  worktrees.comingsAndGoings.on(({ id }) => overview.outdate(id));
  recorder.changedFiles.on(({ paths }) => overview.noteChanged(paths));
  tasks.settlings.on(({ worktree, cwd }) => worktree && overview.noteChanged([cwd]));
}

/** V8 then keeps a quarter less memory, and reads a quarter more slowly. Only a large history is worth that. */
export function saveMemoryOnceLarge({ tracker: { index } }: Services): void {
  let isSaving = false;
  index.onChange(() => {
    if (isSaving || index.size < LARGE_HISTORY) return;
    isSaving = true;
    setFlagsFromString("--optimize-for-size");
  });
}

/** Drops what belongs to turns that are over, and to tasks that are old. */
export function startTidying(services: Services, turnHooks: { sweep(): void }): void {
  const { state, tasks, followUps, holds, worktrees, log } = services;
  const prune = () => {
    void worktrees.tidy(ownEnvironment());
    const { config } = inspectConfig(state);
    tasks.records.prune(config.tasks.keepDays);
    followUps.prune(config.tasks.keepDays);
    tasks.changes.fire();
    unlessItFails(() => services.comments.removeWhere((comment) => isOrphaned(services, comment)));
    const pruneTurns = () =>
      pruneCheckpoints(services, config.checkpoints).catch((error) => log("Could not prune checkpoints", error));
    setTimeout(pruneTurns, PRUNE_TURNS_AFTER_MS).unref();
  };
  // What an earlier hub wrote for a reader, and did not live to remove.
  unlessItFails(() => rmSync(state.file("exports"), { recursive: true, force: true }));
  prune();
  setInterval(prune, PRUNE_EVERY_MS).unref();
  setInterval(() => {
    for (const part of [holds, turnHooks]) part.sweep();
  }, SWEEP_MS).unref();
}

/** Its worktree can no longer be restored, or its task has been pruned. */
function isOrphaned({ worktrees, tasks }: Services, { subject: { kind, id } }: Comment): boolean {
  const worktree = worktrees.records.get(id);
  return kind === "task" ? !existsSync(tasks.records.file(id)) : Boolean(worktree?.isRemoved && !worktree.removedAt);
}
