import { poll } from "../../platform/scheduling";
import type { Question } from "../../protocol/question";
import type { questionRequests } from "../../protocol/requests/questions";
import type { Caller } from "../caller";
import type { HubHandlers } from "../dispatcher";
import type { Services } from "../services";

const LOOK_EVERY_MS = 200;

type Dependencies = Pick<
  Services,
  "questions" | "permissions" | "grants" | "announcements" | "tracker" | "directory" | "windows"
>;

export function questionHandlers(services: Dependencies, caller: Caller): HubHandlers<typeof questionRequests> {
  const { questions, permissions, grants, announcements, tracker, directory, windows } = services;

  /** What agents ask in their own terminals, where the queue does not have it as a permission. */
  const prompts = (): Question[] =>
    [...tracker.live].flatMap(([key, { id, state, detail, terminal }]) => {
      if (state !== "needs-input" || permissions.requestOf(key) || tracker.catalog.withKey(key)?.parentId) return [];
      const { turn, updatedAt = Date.now() } = tracker.catalog.withKey(key) ?? {};
      const [summary, options] = [detail ?? "See its terminal", terminal?.reading.dialog?.options ?? []];
      const askedAt = new Date(turn?.at ?? updatedAt).toISOString();
      return { id, kind: "prompt", summary, options, askedAt, ...directory.askerOf(key) };
    });
  const open = () =>
    permissions.inOrderOfCalls([...prompts(), ...questions.open].sort((a, b) => a.askedAt.localeCompare(b.askedAt)));

  return {
    questions: async ({ wait }) => {
      if (wait) windows.addWatcher(caller.peer);
      if (!windows.has(caller.peer)) await permissions.catchUp();
      if (wait) await poll(() => caller.peer.isClosed || open().length > 0, Number.POSITIVE_INFINITY, LOOK_EVERY_MS);
      return { open: open(), ended: questions.ended };
    },
    question: ({ id }) => {
      const prompt = prompts().find((one) => one.id === id);
      return prompt ? { ...prompt, detail: "" } : questions.describe(id);
    },
    answerQuestion: async ({ id, option, note }) => {
      if (permissions.get(id)) await permissions.catchUp();
      return option === undefined ? undefined : questions.answer(id, option, note);
    },
    grants: () => grants.all,
    revokeGrant: ({ id }) => grants.revoke(id),
    taskAnnounced: ({ id }) => announcements.settle(id),
  };
}
