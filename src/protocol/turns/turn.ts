import { count, oneLine } from "../../platform/text";
import { listFiles } from "../worktrees/worktree";

export const MAX_PROMPT_OF_A_TURN = 500;
export const NOT_SEEN = "Handbell was not running, or the agent was not connected to it.";

/** How far the time of a prompt in a transcript may be from that of its hook. */
const SAME_PROMPT_MS = { withSameText: 60_000, otherwise: 3000 };

export interface ChangedFile {
  /** From the top of the checkout, with forward slashes. */
  path: string;
  /** Absent for a plain edit. */
  kind?: "new" | "deleted" | "moved here" | "moved away" | "mode only";
  /** In lines. Both are absent for a binary file, and for one that was only moved. */
  added?: number;
  removed?: number;
  /** Some of it changed during the turn, and Handbell does not know by whom. */
  isAuthorUnknown?: boolean;
  isUndone?: boolean;
}

export interface Turn {
  /** Counts from 1. */
  turn: number;
  /** Absent for a turn that only the transcript tells of. */
  id?: string;
  prompt: string;
  startedAt: string;
  endedAt?: string;
  /** When some of it was last undone, unless that has been taken back. */
  undoneAt?: string;
  checkout?: string;
  files: string[];
  changes: ChangedFile[];
  /** Why it has no checkpoint. */
  noCheckpoint?: string;
  /** What its checkpoint lacks, and what undo will not do. */
  notes: string[];
}

export interface TurnDiff {
  diff: string;
  notes: string[];
}

/** What an undo or a redo does, or would do. */
export interface Undoing {
  turn: number;
  /** The turn's id. */
  id: string;
  prompt: string;
  checkout: string;
  files: string[];
  actions: { path: string; action: "change" | "delete" | "restore" }[];
  /** Left as they are, since their author is not known. */
  unknown: string[];
  conflicts: string[];
  unsaved: string[];
  notes: string[];
  /** Names all of the above, so that nothing else is done than what was shown. */
  digest: string;
  /** What went wrong once the files had been written. */
  warning?: string;
}

export function describeActions({ actions }: Undoing): string {
  const verbs = { change: "Change", delete: "Delete", restore: "Bring back" };
  return listFiles(actions.map(({ path, action }) => `${verbs[action]} ${path}`));
}

export function describeUnknown({ unknown }: Undoing): string | undefined {
  return unknown.length > 0
    ? `Handbell does not know who made a change to ${count(unknown.length, "file")}, which stays:\n${listFiles(unknown)}`
    : undefined;
}

export function describeObstacles({ conflicts, unsaved }: Undoing): string | undefined {
  const obstacles = [
    conflicts.length > 0 && `The same places have been changed again in:\n${listFiles(conflicts)}`,
    unsaved.length > 0 && `Save or revert these in the editor first:\n${listFiles(unsaved)}`,
  ].filter(Boolean);
  return obstacles.length > 0 ? `Nothing was changed. ${obstacles.join("\n")}` : undefined;
}

/** For each recorded turn, the prompt of a transcript that began it, if one did. */
export function promptsOfTurns<
  Recorded extends Pick<Turn, "prompt" | "startedAt">,
  Prompt extends { text: string; at?: number },
>(turns: Recorded[], prompts: Prompt[]): Map<Recorded, Prompt> {
  const gist = (text: string) => oneLine(text, 60);
  const pairs = new Map<Recorded, Prompt>();
  const free = new Map(prompts.map((prompt) => [prompt, gist(prompt.text)]));
  for (const isByText of [true, false]) {
    for (const turn of turns.filter((one) => !pairs.has(one))) {
      const [time, text] = [Date.parse(turn.startedAt), gist(turn.prompt)];
      let nearest = isByText ? SAME_PROMPT_MS.withSameText : SAME_PROMPT_MS.otherwise;
      for (const [prompt, its] of free) {
        const distance = Math.abs((prompt.at ?? 0) - time);
        if (distance >= nearest || (isByText && its !== text)) continue;
        nearest = distance;
        pairs.set(turn, prompt);
      }
      free.delete(pairs.get(turn) as Prompt);
    }
  }
  return pairs;
}
