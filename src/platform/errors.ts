import type { ExecFileException } from "node:child_process";

/** Why something could not be done; the command line turns each kind into its exit code. */
export type ErrorKind = "failed" | "usage" | "refused";

/** An error whose message is written for the user. `details` lets a client offer a way out. */
export class HandbellError extends Error {
  constructor(
    readonly kind: ErrorKind,
    message: string,
    readonly details?: unknown,
  ) {
    super(message);
  }
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** What `action` gives, or nothing if it throws. */
export function unlessItFails<Result>(action: () => Result): Result | undefined {
  try {
    return action();
  } catch {
    return undefined;
  }
}

export function hasCode(error: unknown, ...codes: string[]): boolean {
  return error instanceof Error && "code" in error && codes.includes(String(error.code));
}

/** Of a program that failed and said nothing. */
export function howItEnded({ name, signal, code }: ExecFileException): string {
  return name === "AbortError" ? "no answer in time" : String(signal ?? code);
}
