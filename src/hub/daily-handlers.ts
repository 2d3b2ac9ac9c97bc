import { agentNamed } from "../agents";
import { HandbellError } from "../platform/errors";
import { parseRecord } from "../platform/json";
import { oneLine } from "../platform/text";
import type { dailyRequests } from "../protocol/daily-messages";
import type { Handlers } from "../protocol/peer";
import { hasEnded } from "../protocol/task";
import { keyOf } from "../sessions/listing";
import { summaryOf } from "../sessions/worktrees/worktrees";
import { type Caller, delegatorOf, type Services } from "./services";

/** Tells listings of requests and worktrees, and worktrees who runs in them. */
export function wireDaily({ listing, permissions, worktrees, tasks, tracker, windows }: Services): void {
  const { records } = worktrees;
  listing.requestOf = (key) => permissions.requestOf(key);
  listing.worktrees = records;
  permissions.changes.on(() => windows.announce("sessions"));

  const tasksIn = (id: string) => [...tasks.records.all.values()].filter(({ task }) => task.worktree === id);
  worktrees.occupantOf = async (id) => {
    await tracker.refresh({ fresh: true });
    const unfinished = tasksIn(id).find(({ task }) => !hasEnded(task.state));
    if (unfinished) return { description: `The task ${unfinished.task.id}`, isWorking: true };
    const open = [...tracker.live.values()].filter(({ cwd }) => records.openIdAt(cwd) === id);
    const session = open.find(({ state }) => state !== "ready") ?? open[0];
    return session && { description: `"${listing.describe(session).title}"`, isWorking: session.state !== "ready" };
  };
  worktrees.removals.on((id) => {
    for (const record of tasksIn(id)) {
      record.task.worktree = undefined;
      tasks.records.save(record);
    }
    tasks.changes.fire();
    windows.announce("sessions");
  });
}

export function dailyHandlers(services: Services, caller: Caller): Handlers<typeof dailyRequests> {
  const { tracker, listing, marks, permissions, worktrees, tasks, windows, authority } = services;
  const requirePerson = async (deed: string) => authority.requirePerson(await delegatorOf(services, caller), deed);

  const worktreeFor = async (id: string): Promise<string> => {
    const { records } = worktrees;
    const known = records.get(id) ?? records.holding(tasks.records.all.get(id)?.task.cwd);
    if (known) return known.id;
    await tracker.refresh();
    const session = [...tracker.live.values(), ...tracker.catalog.topLevel].find(
      (one) => one.id === id && records.holding(one.cwd),
    );
    const itsOwn = records.holding(session?.cwd);
    if (itsOwn) return itsOwn.id;
    throw new HandbellError(
      "usage",
      `"${oneLine(id)}" is no worktree, nor a task or session in one. "handbell worktree list" lists them.`,
    );
  };

  return {
    mark: async ({ id, agent, ...changes }) => {
      await requirePerson("pin, rename, archive or mute a session");
      await tracker.refresh();
      const name = listing.find({ id, agent });
      if (name.id === listing.describe(name).owner?.keeper)
        throw new HandbellError("usage", "This session has no id until its first prompt, so it cannot be marked yet.");
      marks.change(keyOf(name), changes);
      windows.announce("sessions");
      return listing.describe(name);
    },

    offerPermission: ({ agent, payload }) => {
      const mayWait = permissions.offer(agentNamed(agent), parseRecord(payload) ?? {});
      return { output: mayWait && windows.lastUsed ? "wait" : "" };
    },
    awaitPermission: async ({ agent, payload }) => ({
      output: await permissions.wait(agentNamed(agent), parseRecord(payload) ?? {}, caller.peer),
    }),
    permission: ({ id }) => permissions.get(id),
    answerPermission: async ({ id, allow }) => {
      await requirePerson("answer a permission prompt");
      return permissions.answer(id, allow);
    },

    worktrees: () => worktrees.records.open.map(summaryOf),
    worktreeChanges: async ({ id }) => worktrees.changes(await worktreeFor(id), caller.env),
    worktreeDiff: async ({ id }) => ({ diff: await worktrees.diff(await worktreeFor(id), caller.env) }),
    applyWorktree: async ({ id, ...wish }) => {
      await requirePerson("apply a worktree");
      return worktrees.apply(await worktreeFor(id), caller.env, wish);
    },
    discardWorktree: async ({ id, ...wish }) => {
      await requirePerson("discard a worktree");
      return worktrees.discard(await worktreeFor(id), caller.env, wish);
    },
  };
}
