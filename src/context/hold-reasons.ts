import { HOLD_NOTICE, REJECTION_NOTICE, UNREVIEWED_NOTICE } from "../protocol/context";
import type { UnseenChange } from "./seen-files";

// What a model is told when its write is stopped for anything but rules.

const CAUSES = {
  "no-window": "no VS Code window is open to review it in",
  "no-answer": "no answer came in time",
  "not-running":
    "Handbell is not running or does not answer (opening VS Code starts it, and its setting context.mode ends reviews)",
  unchecked: "Handbell could not check the file's rules",
};

/** For all the files of one write together. */
export const MAX_DIFF_CHARACTERS = 6000;

export function changedBySession(file: string, other: string): string {
  return `${other} is also at work here, and has changed ${file} since you last read or wrote it. Read the file again, and keep that change.`;
}

export function changedOnDisk(file: string, { isDeleted, diff }: UnseenChange, room: number): string {
  if (isDeleted)
    return `${file} has been deleted or moved since you last saw it. Make it again only if that is wanted.`;
  const warning = `${file} has changed on disk, and you have not seen the change. It may be the user's. Read the file again, and keep that change.`;
  const whole = diff?.join("\n");
  if (!whole) return warning;
  const shown =
    whole.length > room ? `${whole.slice(0, room).toWellFormed()}\n[The rest of the change is left out.]` : whole;
  return `${warning} This is what changed:\n${shown}`;
}

/** `isRepeated`: the model has been told of these very changes before. */
export function unsavedChanges(file: string, isRepeated: boolean): string {
  const advice = isRepeated
    ? "Stop now: do not try again, and do not change the file in another way. Tell the user that your change waits for them to save it."
    : "Do not change it in another way. Go on with other work, or ask them to save it. Then read it again.";
  return `The user has unsaved changes in ${file}, which you cannot see. No write to it will go through until they save or revert it. ${advice}`;
}

export function outdated(files: string[], warnings: string[]): string {
  const cause = `${HOLD_NOTICE} because ${files.join(", ")} changed while it waited for the user's review. Nothing was written.`;
  return [cause, ...warnings, "Read it again, keep that change, and apply yours to what it holds now."].join("\n\n");
}

export function rejection(note: string | undefined, rules: string): string {
  const verdict = `${REJECTION_NOTICE}. Nothing was changed.`;
  const advice = note?.trim() ? `Their note: ${note.trim()}` : "They left no note. Do not send the same change again.";
  return [verdict, advice, rules].filter(Boolean).join("\n\n");
}

/** `times` counts this one. */
export function unreviewed(cause: keyof typeof CAUSES, times: number): string {
  const advice =
    times > 1
      ? "Stop now: do not try again, and do not change the file in another way. Tell the user which change waits for their review."
      : "You may try once more.";
  return `${UNREVIEWED_NOTICE}: the user must review it, and ${CAUSES[cause]}. Nothing was changed.\n\n${advice}`;
}
