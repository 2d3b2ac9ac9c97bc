// The entries under `checks` in an AGENTS.yaml, and the set-up under `worktree`.
import * as z from "zod";
import {
  FILES_PLACEHOLDER,
  MAX_CHECK_SECONDS,
  PROBLEM_LEVELS,
  type ProjectCheck,
  SETUP_NAME,
  USUAL_CHECK_SECONDS,
} from "../../protocol/turns/check";
import { list, requiredText, text } from "./entry-fields";

const MAX_COMMAND_CHARACTERS = 4000;

const word = <const Choice extends string>(values: readonly Choice[]) =>
  z.preprocess(
    (value) => (typeof value === "string" ? value.trim().toLowerCase().replace(/s$/, "") : value),
    z.enum(values, { error: `must be ${values.join(" or ")}` }).nullish(),
  );

const command = requiredText.refine((run) => run.length <= MAX_COMMAND_CHARACTERS, "may be 4,000 characters at most");
const seconds = text
  .refine(
    (value) => Number(value) > 0 && Number(value) <= MAX_CHECK_SECONDS,
    `must be a number from 1 to ${MAX_CHECK_SECONDS}`,
  )
  .nullish();

export const worktreeSchema = z.object(
  { setup: z.preprocess((value) => (isListOfTexts(value) ? value.join("\n") : value), command), seconds },
  { error: 'must be a map with "setup"' },
);

function isListOfTexts(value: unknown): value is string[] {
  return Array.isArray(value) && value.every((line) => typeof line === "string");
}

/** It is listed and approved with the checks, and never runs as one. */
export function setupOf({ setup, seconds }: z.output<typeof worktreeSchema>): Omit<ProjectCheck, "folder"> {
  return {
    name: SETUP_NAME,
    run: setup.trim(),
    match: [],
    when: "setup",
    seconds: Number(seconds ?? MAX_CHECK_SECONDS),
  };
}

export const checkSchema = z
  .object(
    {
      name: requiredText.refine((name) => name.length <= 100, "may be 100 characters at most"),
      run: command
        .refine(
          (run) => !hasFilesInQuotedText(run),
          "has {files} inside a quoted text, where names would be lost or taken for shell text. Let it stand by itself",
        )
        .optional(),
      problems: word(PROBLEM_LEVELS),
      match: list(text),
      when: word(["end", "write"]),
      seconds,
    },
    { error: 'must be a map with "name" and "run"' },
  )
  .refine(({ run, problems }) => Boolean(run) !== Boolean(problems), 'must have either "run" or "problems"');

function hasFilesInQuotedText(run: string): boolean {
  const pieces = run.match(/\\.|"(?:\\.|[^"\\])*"|'[^']*'/gs) ?? [];
  return pieces.some((piece) => piece.match(FILES_PLACEHOLDER)?.some((found) => found !== piece));
}

export function checkOf({ name, run, problems, match, when, seconds }: z.output<typeof checkSchema>) {
  return {
    name: name.trim(),
    ...(run && { run: run.trim() }),
    ...(problems && { problems }),
    match,
    when: when ?? "end",
    seconds: Number(seconds ?? USUAL_CHECK_SECONDS),
  };
}
