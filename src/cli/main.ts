import { CommanderError } from "commander";
import { HandbellError, messageOf } from "../platform/errors";
import { shellQuote } from "../platform/text";
import type { Alternative, Refusal } from "../protocol/session";
import { EXIT_CODES, exitForLostOutput, tell, tellOnce } from "./output";
import { createProgram } from "./program";

const WAYS_OUT: Record<Alternative, (id: string, cwd?: string) => string> = {
  show: (id) => `Show its terminal here:      handbell attach ${id}`,
  attach: (id) => `Attach to it:                handbell attach ${id}`,
  fork: (id, cwd) =>
    `Continue a copy:             handbell adopt ${id} --fork${cwd ? ` --cwd ${shellQuote(cwd)}` : ""}`,
  wait: (id) => `Adopt it when it closes:     handbell adopt ${id} --wait`,
  force: (id) => `If you know that it is free: handbell adopt ${id} --force`,
  "choose-folder": (id) => `Choose a folder:             handbell adopt ${id} --cwd FOLDER`,
};

process.stdout.on("error", exitForLostOutput);
// With nowhere to put a message, the exit code still tells.
process.stderr.on("error", () => {});

// Left to guess, commander takes Electron for an application that has no script among its arguments.
createProgram()
  .parseAsync(process.argv, { from: "node" })
  .catch((error: unknown) => {
    if (error instanceof CommanderError) {
      process.exitCode = error.exitCode === 0 ? EXIT_CODES.done : EXIT_CODES.usage;
      return;
    }
    tellOnce(messageOf(error));
    const refusal = error instanceof HandbellError ? (error.details as Refusal | undefined) : undefined;
    for (const alternative of refusal?.alternatives ?? [])
      tell(`  ${WAYS_OUT[alternative](refusal?.session.id ?? "", refusal?.cwd)}`);
    process.exitCode = EXIT_CODES[error instanceof HandbellError ? error.kind : "failed"];
  });
