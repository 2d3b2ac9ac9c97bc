import { join } from "node:path";
import { standsFor } from "../../checkout/turns/undoing";
import { HandbellError } from "../../platform/errors";
import { realPath } from "../../platform/files";
import type { turnRequests } from "../../protocol/requests/turns";
import type { Turn } from "../../protocol/turns/turn";
import type { HubHandlers } from "../dispatcher";
import type { Services } from "../services";
import { diffOfTurns } from "../turns/shown-changes";
import { type ListedTurn, turnAmong, whyNoCheckpoint } from "../turns/turn-directory";

type Dependencies = Pick<Services, "turnDirectory" | "recorder" | "undoing" | "checkBoard" | "overview">;

export function turnHandlers({
  turnDirectory,
  recorder,
  undoing,
  checkBoard,
  overview,
}: Dependencies): HubHandlers<typeof turnRequests> {
  return {
    turns: async ({ onlyRecorded, ...owner }) => {
      const turns: Turn[] = [];
      for (const listed of await turnDirectory.list(owner, { onlyRecorded }))
        turns.push(await turnDirectory.describe(listed));
      return turns;
    },
    turnDiff: async ({ turn, ...owner }) => diffOfTurns(recorder, await turnDirectory.list(owner), turn),
    undo: async (wish) => {
      const turns = await turnDirectory.list(wish);
      const refuseIfWorking = turnDirectory.guardFor(wish);
      refuseIfWorking();
      const chosen = turnAmong(turns, wish.turn ?? lastToUndo(turns, wish));
      // One that was interrupted a moment ago is still open.
      if (!chosen.record.endedAt) await recorder.end(chosen.record.owner);
      const done = await undoing.undo(chosen, wish, refuseIfWorking);
      const paths = wish.isDryRun ? [] : done.files.map((path) => join(done.checkout, path));
      if (paths.length > 0) checkBoard.noteUndone(chosen.record.owner, paths);
      return done;
    },
    redo: async (wish) => {
      const turns = await turnDirectory.list(wish);
      const undoneAt = ({ record }: ListedTurn) => record?.undos.at(-1)?.at ?? 0;
      const [last] = turns.filter(undoneAt).sort((a, b) => undoneAt(b) - undoneAt(a));
      if (!last) throw new HandbellError("refused", "No turn of it is undone, so there is nothing to redo.");
      return undoing.redo(turnAmong(turns, wish.turn ?? last.turn), wish, turnDirectory.guardFor(wish));
    },
    userWrites: ({ paths, isDone, modifiedAt }) => {
      const real = paths.map(realPath);
      if (isDone) overview.noteChanged(real);
      return recorder.noteUserWrites(real, isDone, modifiedAt);
    },
  };
}

/** A turn with no checkpoint may have changed files too, so it is not passed over. */
function lastToUndo(turns: ListedTurn[], { withUnknown, files }: { withUnknown?: boolean; files?: string[] }): number {
  const isLeft = ({ record }: ListedTurn) =>
    record?.changes.some(({ path, undo, isAuthorUnknown }) => {
      const isNamed = files?.some((file) => standsFor(file, record, path)) ?? true;
      const wasPassedOver = isAuthorUnknown && !withUnknown && record.undos.length > 0;
      return isNamed && !undo && !wasPassedOver;
    });
  const last = turns.findLast((listed) => whyNoCheckpoint(listed) || isLeft(listed));
  if (!last)
    throw new HandbellError("refused", `No turn of it has a change ${files ? "to that file " : ""}left to undo.`);
  const missing = whyNoCheckpoint(last);
  if (!missing) return last.turn;
  const way = turns.some(isLeft) ? " To undo an earlier one, give its number." : "";
  throw new HandbellError("refused", `Turn ${last.turn} has no checkpoint. ${missing}${way}`);
}
