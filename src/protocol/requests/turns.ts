import * as z from "zod";
import { ALL_BUT_TASKS, openTo, personWhoMay } from "../access";
import { name, path, sessionTarget } from "../fields";
import type { Turn, TurnDiff, Undoing } from "../turns/turn";

/** With `task`, that task's turns, and `id` is of no account. */
const owner = sessionTarget.extend({ task: name.optional() });
export type TurnOwner = z.output<typeof owner>;
/** A turn's number, or its id. */
const turn = z.union([z.int().min(1), name]).optional();

const consent = z.object({
  /** Only says what it would do. */
  isDryRun: z.boolean().optional(),
  /** That of a dry run. If it would now do anything else, it does nothing. */
  digest: name.optional(),
});
const undoWish = z.object({ turn, files: z.array(path).optional(), withUnknown: z.boolean().optional() });
export type UndoWish = z.output<typeof undoWish>;
export type Consent = z.output<typeof consent>;

export const turnRequests = {
  /** With `onlyRecorded`, the transcript is not read, and so the numbers mean nothing. */
  turns: openTo(ALL_BUT_TASKS)
    .returning<Turn[]>()
    .takes(owner.extend({ onlyRecorded: z.boolean().optional() })),
  turnDiff: openTo(ALL_BUT_TASKS).returning<TurnDiff>().takes(owner.extend({ turn })),
  undo: openTo(personWhoMay("undo a turn"))
    .returning<Undoing>()
    .takes(owner.extend(undoWish.shape).extend(consent.shape)),
  redo: openTo(personWhoMay("redo a turn")).returning<Undoing>().takes(owner.extend({ turn }).extend(consent.shape)),
  /** The user is about to change these files or folders through the editor, or has. */
  userWrites: openTo(personWhoMay("report saved files"))
    .returning()
    .takes(z.object({ paths: z.array(path), isDone: z.boolean(), modifiedAt: z.number().optional() })),
};
