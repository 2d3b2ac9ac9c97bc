import { batched } from "../platform/scheduling";
import { type Session, sessionKey } from "../protocol/session";
import { Bell, type Due, SETTLE_MS } from "../sessions/bell";
import type { Services } from "./services";

/** Rings this close together reach the user as one. */
const BURST_MS = 400;

/** Turns changes of state into rings and unread marks, except where the user is already looking. */
export function startRinging({
  tracker,
  listing,
  marks,
  questions,
  windows,
  turnLog,
}: Pick<Services, "turnLog" | "tracker" | "listing" | "marks" | "questions" | "windows">): void {
  const bell = new Bell(Date.now());
  const seen = new Set<string>();
  const due = new Map<string, Due["event"]>();
  const belated = new Set<string>();
  /** The sessions that have rung for input and still need it, as they were then. */
  const rungForInput = new Map<string, Session>();

  const ring = batched(BURST_MS, () => {
    const rings = [...due].flatMap(([key, event]) => {
      const live = tracker.live.get(key);
      const session = live && listing.describe(live);
      const stillHolds = session?.state === (event === "finished" ? "ready" : "needs-input");
      if (!session || !stillHolds || session.parentId || windows.isWatched(key, { trustsRemote: session.muted }))
        return [];
      marks.unread.add(key);
      seen.add(key);
      const earlier = rungForInput.get(key);
      if (event === "needs-input") rungForInput.set(key, session);
      const turn = event === "finished" ? turnLog.of(key).at(-1) : undefined;
      const changingTurn = turn?.changes.length ? turn.id : undefined;
      return session.muted
        ? []
        : [{ event, session, changingTurn, ...(earlier && !earlier.request && { isRepeat: true }) }];
    });
    due.clear();
    windows.ring(rings, belated);
    belated.clear();
    windows.announce("sessions");
  });

  const observe = () => {
    for (const key of rungForInput.keys()) if (tracker.live.get(key)?.state !== "needs-input") rungForInput.delete(key);
    for (const key of windows.unheard.keys()) if (!tracker.live.has(key)) windows.unheard.delete(key);
    for (const { key, event } of bell.observe(tracker.live, Date.now())) due.set(key, event);
    if (due.size > 0) ring();
    for (const [key, since] of marks.unread.all) {
      const live = tracker.live.get(key);
      if (live) seen.add(key);
      // A new hub has yet to find the sessions that the last one knew, and to read their screens.
      const isPast = live ? (live.state === "working" && !live.quiet) || live.startedAt > since : seen.delete(key);
      if ((isPast || windows.isWatched(key)) && marks.unread.delete(key)) windows.announce("sessions");
    }
  };

  // Time alone settles a state, so the bell listens again after the last change.
  const afterLastChange = setTimeout(observe, SETTLE_MS + 50).unref();
  tracker.changes.on(() => {
    observe();
    afterLastChange.refresh();
  });
  windows.changes.on(observe);
  windows.remoteLooks.on((key) => marks.unread.delete(key) && windows.announce("sessions"));
  windows.remoteArrivals.on(() => {
    for (const [key, event] of windows.unheard) {
      rungForInput.delete(key);
      if (!marks.unread.has(key) || due.has(key)) continue;
      due.set(key, event);
      belated.add(key);
    }
    windows.unheard.clear();
    if (due.size > 0) ring();
  });
  // On a busy machine a prompt's hook can come after its ring, which then had no answers to offer.
  questions.arrivals.on(({ kind, session }) => {
    const key = kind === "permission" && session ? sessionKey(session) : "";
    const earlier = rungForInput.get(key);
    if (!earlier || questions.open.some(({ id }) => id === earlier.request?.id)) return;
    due.set(key, "needs-input");
    ring();
  });
}
