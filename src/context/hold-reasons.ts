import { HOLD_NOTICE, REJECTION_NOTICE, UNREVIEWED_NOTICE } from "../protocol/context";

// What a model is told when its write is stopped for anything but rules.

const CAUSES = {
  "no-window": "no VS Code window is open to review it in",
  "no-answer": "no answer came in time",
  "not-running":
    "Handbell is not running or does not answer (opening VS Code starts it, and its setting context.mode ends reviews)",
  unchecked: "Handbell could not check the file's rules",
};

/** `other` names the session that changed the file; without one, it is the user. */
export function warningOf(file: string, other: string | undefined): string {
  return other
    ? `${other} is also at work here, and has changed ${file} since you last read or wrote it. Read the file again, and keep that change.`
    : `The user has unsaved changes in ${file}, which you cannot see. If you write it now, they will have to merge the two. Consider asking them to save it first.`;
}

export function outdated(files: string[]): string {
  return `${HOLD_NOTICE} because ${files.join(", ")} changed while it waited for the user's review. Nothing was written.\n\nRead it again, keep that change, and apply yours to what it holds now.`;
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
