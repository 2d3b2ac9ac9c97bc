import { findAgent } from "../agents";
import type { Hook } from "../context/exchange";
import { rootOf } from "../context/rulebook";
import { isInside, realPath } from "../platform/files";
import type { HookCall } from "../platform/hook-call";
import { parseRecord } from "../platform/json";
import type { HubRequests } from "../protocol/messages";
import type { Handlers } from "../protocol/peer";
import { sessionKey } from "../protocol/session";
import type { Caller, Services } from "./services";

function read(call: HookCall) {
  const [agent, payload] = [findAgent(call.agent), parseRecord(call.payload) ?? {}];
  const event = agent?.hooks.read(payload);
  return agent && event && { agent, event, payload };
}

function placed({ listing, windows }: Services, heard: NonNullable<ReturnType<typeof read>>): Hook | undefined {
  const { agent, event, payload } = heard;
  const cwd = listing.describe({ agent, id: event.sessionId }).cwd || event.cwd;
  if (!cwd) return undefined;
  const session = sessionKey({ agent: agent.id, id: event.sessionId });
  return { event, payload, writer: { agent, session, folder: realPath(cwd), root: rootOf(cwd, windows.folders) } };
}

export function answerHook(services: Services, call: HookCall): { output: string; waitMs?: number } {
  const { tracker, holds, log } = services;
  const heard = read(call);
  if (!heard) return { output: "" };
  // The agent waits for the answer, so nothing that asks the system about processes comes before it.
  tracker.noteHook(heard.agent, heard.event, call.pid, call.at).catch((error) => log("Could not note a hook", error));
  const hook = placed(services, heard);
  return hook ? holds.answer(hook) : { output: "" };
}

export function contextHandlers(services: Services, { peer }: Caller) {
  const { rulebook, holds, windows } = services;
  const { collisions, reviews, ledger } = holds;
  let hasReportedUnsaved = false;

  return {
    context: ({ path, folder }) => {
      const root = rootOf(folder, windows.folders);
      return { context: rulebook.contextOf(path, root), problems: rulebook.problemsIn(path, root) };
    },

    writeActivity: ({ folders }) => {
      const holdsAny = (some: string[], paths: string[]) =>
        some.map(realPath).some((folder) => paths.some((path) => isInside(folder, path)));
      // A review goes to the windows that hold its files, or else to the one that was last used.
      const mine = reviews.waiting.filter(({ paths }) =>
        holdsAny(windows.folders, paths) ? holdsAny(folders, paths) : windows.lastUsed === peer,
      );
      return { upcoming: holds.upcoming.all, ...collisions.activity, reviews: mine.map(({ id }) => id) };
    },

    unsavedFiles: ({ paths }) => {
      if (!hasReportedUnsaved) peer.onClose(() => collisions.setUnsaved(peer, []));
      hasReportedUnsaved = true;
      if (!peer.isClosed) collisions.setUnsaved(peer, paths.map(realPath));
    },

    review: ({ id }) => reviews.describe(id),
    answerReview: ({ id, approved, note }) => reviews.answer(id, { outcome: approved ? "approved" : "rejected", note }),
    givenRules: (session) => ledger.givenTo(sessionKey(session)),
    pauseHolds: ({ paused, ...session }) => {
      ledger.setPaused(sessionKey(session), paused);
      windows.announce("sessions");
    },

    reviewedHook: async (call) => {
      const heard = read(call);
      const hook = heard && placed(services, heard);
      const gone = new AbortController();
      peer.onClose(() => gone.abort());
      return { output: hook ? await holds.review(hook, gone.signal) : "" };
    },
  } satisfies Partial<Handlers<HubRequests>>;
}
