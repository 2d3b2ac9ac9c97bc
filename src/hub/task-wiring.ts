import { sessionKey } from "../protocol/session";
import { hasEnded } from "../protocol/task";
import { configOrDefaults, type Services } from "./services";

const PRUNE_EVERY_MS = 6 * 3_600_000;

/** Tells sessions what tasks own, and windows what tasks do. */
export function wireTasks({ state, tasks, tracker, listing, windows, outbox, followUps, log }: Services): void {
  tracker.taskClaims = () =>
    [...tasks.runs.values()]
      .map(({ bench }) => bench.record.task)
      .filter((task) => !task.host && task.state !== "queued" && !hasEnded(task.state))
      .map(({ id, agent, sessionId, pid }) => ({ taskId: id, agent, sessionId, pid }));

  let sessionsOfTasks: Set<string> | undefined;
  listing.belongsToTask = (key) => {
    sessionsOfTasks ??= new Set(
      tasks.records.all
        .values()
        .flatMap(({ task: { agent, sessionId, attempts } }) =>
          [sessionId, ...attempts.map((attempt) => attempt.sessionId)]
            .flatMap((id) => (id ? sessionKey({ agent, id }) : []))
            .values(),
        ),
    );
    return sessionsOfTasks.has(key);
  };
  tasks.changes.on(() => {
    sessionsOfTasks = undefined;
    windows.announce("tasks");
  });
  tasks.endings.on((task) => {
    windows.tellOfEnd(task);
    tracker.refresh().catch((error) => log("Could not look at sessions", error));
  });

  let queued = outbox.letters.bySession;
  listing.queuedMessagesOf = (key) => queued.get(key)?.length;
  outbox.changes.on(() => {
    queued = outbox.letters.bySession;
    windows.announce("sessions");
  });
  outbox.warnings.on((message) => windows.warn(message));
  outbox.start();
  followUps.start();

  const prune = () => {
    const { config, problems } = configOrDefaults(state);
    // The default must not stand in for a longer time in settings that cannot be read.
    if (problems.length > 0) return;
    tasks.records.prune(config.tasks.keepDays);
    followUps.prune(config.tasks.keepDays);
    tasks.changes.fire();
  };
  prune();
  setInterval(prune, PRUNE_EVERY_MS).unref();
}
