import { isMainThread } from "node:worker_threads";
import { type Fields, fieldsOf, stringOf } from "../../../platform/json";
import { errorIn } from "../messages";
import type { Line } from "./line";

/** It exits as its turn ends, before another could begin. */
export const IS_SINGLE_RUN = isMainThread && process.argv.slice(2).includes("run");
/** A prompt that OpenCode has accepted may still fail before it runs. */
const BEGINS_WITHIN_MS = 10_000;

export function beginTurn({ activity }: Line, id: string): void {
  if (activity.topOf(id) === id)
    activity.change(id, (session) => Object.assign(session, { since: Date.now(), isPrompted: true }));
}

export function noteError({ activity }: Line, { sessionID, error }: Fields): void {
  const id = stringOf(sessionID);
  if (!id || activity.topOf(id) !== id) return;
  const { isAbort, message } = errorIn(error);
  activity.change(id, (session) =>
    Object.assign(session, { ending: isAbort ? { isInterrupted: true } : { error: message } }),
  );
}

/** Once OpenCode rests, the session works on for as long as the hub checks its work, and may be sent back. */
export async function noteStatus(line: Line, { sessionID, status }: Fields): Promise<void> {
  const [id, { activity }] = [String(sessionID), line];
  const isTop = activity.topOf(id) === id;
  if (fieldsOf(status).type !== "idle")
    return activity.change(id, (session) => {
      // OpenCode says that it is busy before each request, so it has got over any error.
      if (isTop) Object.assign(session, { turn: session.turn + 1, isEnding: false, ending: undefined });
      session.busy.add(id);
    });

  const ended = activity.change(id, (session) => {
    if (!session.busy.delete(id) || !isTop) return undefined;
    if (session.busy.size === 0) session.dialogs.clear();
    // A command of the user's own keeps it busy too, and is no turn.
    if (!session.isPrompted) return undefined;
    Object.assign(session, { isEnding: true, isPrompted: false });
    return { ...session };
  });
  if (!ended) return;
  const isLatest = () => activity.change(id, ({ turn }) => turn === ended.turn);
  const rest = () => isLatest() && activity.change(id, (session) => Object.assign(session, { isEnding: false }));
  let isSentBack = false;
  try {
    const answer = await line.ask(id, "idle", { ...ended.ending, canGoOn: !ended.ending && !IS_SINGLE_RUN });
    const text = stringOf(answer?.text);
    isSentBack = Boolean(text && isLatest() && (await line.prompt(id, text)));
  } finally {
    if (isSentBack) setTimeout(rest, BEGINS_WITHIN_MS).unref();
    else rest();
  }
}
